// SPDX-License-Identifier: MIT
#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "ab/proc.h"

/* Fields of /proc/PID/stat, counted as proc(5) does. */
enum {
	STAT_PARENT = 4,
	STAT_USER_TIME = 14,
	STAT_SYSTEM_TIME = 15,
	STAT_START = 22,
};

bool proc_read(char *buf, size_t size, const char *fmt, ...)
{
	char path[PATH_MAX];
	va_list args;
	ssize_t got;
	int fd;

	va_start(args, fmt);
	vsnprintf(path, sizeof(path), fmt, args);
	va_end(args);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return false;
	got = read(fd, buf, size - 1);
	close(fd);
	if (got <= 0)
		return false;
	buf[got - (buf[got - 1] == '\n')] = '\0';
	return true;
}

/* A name may hold anything, so it ends at the line's last parenthesis. */
bool proc_parse_stat(const char *line, struct proc_thread *thread)
{
	const char *open = strchr(line, '('), *next = strrchr(line, ')');
	uint64_t field[STAT_START + 1];
	char *end;
	int i;

	if (!open || !next || next < open || strlen(next) < 3)
		return false;
	snprintf(thread->name, sizeof(thread->name), "%.*s",
		 (int)(next - open - 1), open + 1);
	thread->state = next[2];
	next += 3;
	for (i = STAT_PARENT; i <= STAT_START; i++) {
		field[i] = strtoull(next, &end, 10);
		if (end == next)
			return false;
		next = end;
	}
	thread->parent = (int)field[STAT_PARENT];
	thread->start = field[STAT_START];
	thread->cpu_ns = (field[STAT_USER_TIME] + field[STAT_SYSTEM_TIME]) *
			 (1000000000 / sysconf(_SC_CLK_TCK));
	return true;
}

bool proc_read_thread(int pid, int tid, struct proc_thread *thread)
{
	char line[1024];

	if (!proc_read(line, sizeof(line), "/proc/%d/task/%d/stat", pid, tid) ||
	    !proc_parse_stat(line, thread))
		return false;
	thread->pid = pid;
	thread->tid = tid;
	/* The scheduler's own count is finer than ticks, where it is kept. */
	if (proc_read(line, sizeof(line), "/proc/%d/task/%d/schedstat", pid,
		      tid) &&
	    line[0] != '0')
		thread->cpu_ns = strtoull(line, NULL, 10);
	return true;
}

static void walk_process(int pid, bool visit_self, proc_visit *visit,
			 void *context);

/* NOLINTNEXTLINE(misc-no-recursion): as deep as the process tree */
static void walk_children(int pid, int tid, proc_visit *visit, void *context)
{
	struct proc_thread child;
	char path[64], word[16];
	FILE *list;

	snprintf(path, sizeof(path), "/proc/%d/task/%d/children", pid, tid);
	list = fopen(path, "re");
	if (!list)
		return;
	while (fscanf(list, "%15s", word) == 1) {
		int id = (int)strtol(word, NULL, 10);

		/* The id may have gone to a stranger since it was listed. */
		if (proc_read_thread(id, id, &child) && child.parent == pid)
			walk_process(id, true, visit, context);
	}
	fclose(list);
}

/* NOLINTNEXTLINE(misc-no-recursion): as deep as the process tree */
static void walk_process(int pid, bool visit_self, proc_visit *visit,
			 void *context)
{
	struct proc_thread thread;
	struct dirent *entry;
	char path[64];
	DIR *tasks;

	snprintf(path, sizeof(path), "/proc/%d/task", pid);
	tasks = opendir(path);
	if (!tasks)
		return;
	while ((entry = readdir(tasks))) {
		int tid = (int)strtol(entry->d_name, NULL, 10);

		if (tid <= 0)
			continue;
		walk_children(pid, tid, visit, context);
		if (visit_self && proc_read_thread(pid, tid, &thread))
			visit(&thread, context);
	}
	closedir(tasks);
}

void proc_walk(int pid, proc_visit *visit, void *context)
{
	walk_process(pid, false, visit, context);
}

/* The descriptor pins the id's meaning between the check and the signal. */
bool proc_kill(int pid, uint64_t start)
{
	int fd = (int)syscall(SYS_pidfd_open, pid, 0);
	struct proc_thread now;
	bool killed;

	if (fd < 0)
		return false;
	killed = proc_read_thread(pid, pid, &now) && now.start == start &&
		 !syscall(SYS_pidfd_send_signal, fd, SIGKILL, NULL, 0) &&
		 now.state != 'Z';
	close(fd);
	return killed;
}

static void kill_process(const struct proc_thread *thread, void *context)
{
	unsigned int *count = context;

	if (thread->tid == thread->pid)
		*count += proc_kill(thread->pid, thread->start);
}

unsigned int proc_kill_descendants(int pid)
{
	unsigned int count = 0;

	proc_walk(pid, kill_process, &count);
	return count;
}
