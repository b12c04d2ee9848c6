/* SPDX-License-Identifier: MIT */
/* Processes and threads, as /proc shows them. */
#ifndef PROFRING_AB_PROC_H
#define PROFRING_AB_PROC_H

#include <stdbool.h>
#include <stdint.h>

#include "cli.h"

/* Ids are reused, so only pid, tid and start together name a thread. */
struct proc_thread {
	int pid, tid, parent;
	uint64_t start; /* clock ticks after boot */
	uint64_t cpu_ns;
	char state;
	char name[64];
};

typedef void proc_visit(const struct proc_thread *thread, void *context);

/* Reads a small file into a string, less its final newline. */
__printf(3, 4) bool proc_read(char *buf, size_t size, const char *fmt, ...);

bool proc_parse_stat(const char *line, struct proc_thread *thread);
bool proc_read_thread(int pid, int tid, struct proc_thread *thread);

/* Visits every thread of every descendant of @pid, children first. */
void proc_walk(int pid, proc_visit *visit, void *context);

/* Kills a process, only if it is the one that started at @start. */
bool proc_kill(int pid, uint64_t start);

/* Kills the descendants of @pid, and returns how many were alive. */
unsigned int proc_kill_descendants(int pid);

#endif
