/* SPDX-License-Identifier: MIT */
/* A thread's performance counters, standing in for those of a device's core. */
#ifndef SAMPLE_COUNTERS_H
#define SAMPLE_COUNTERS_H

#include <profring/records.h>

#define MAX_EVENTS 4

struct event {
	const char *name;
	__u32 type;
	__u64 config;
};

struct event_set {
	unsigned int first; /* 1 if event 0 counts cycles, else 0 */
	unsigned int count;
	struct event event[MAX_EVENTS];
};

struct counters {
	const struct event_set *set;
	int fd[MAX_EVENTS];
	__u64 last[MAX_EVENTS];
};

/* The best that this machine has, or null with errno set. */
const struct event_set *counters_probe(void);

/* For the calling thread. After a failure, every count is PROF_NO_VALUE. */
int counters_open(struct counters *counters, const struct event_set *set);
void counters_close(struct counters *counters);

/* How far each event has counted since the last call. */
void counters_read(struct counters *counters, __u64 *delta);

#endif
