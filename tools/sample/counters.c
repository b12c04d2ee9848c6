// SPDX-License-Identifier: MIT
#include <errno.h>
#include <linux/perf_event.h>
#include <stdbool.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "counters.h"

#define HARDWARE(name, id)                                   \
	{                                                    \
		name, PERF_TYPE_HARDWARE, PERF_COUNT_HW_##id \
	}
#define SOFTWARE(name, id)                                   \
	{                                                    \
		name, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##id \
	}

static const struct event_set hardware = {
	.first = 1,
	.count = 4,
	.event = { HARDWARE("cycles", CPU_CYCLES),
		   HARDWARE("instructions", INSTRUCTIONS),
		   HARDWARE("cache-misses", CACHE_MISSES),
		   HARDWARE("branch-misses", BRANCH_MISSES) },
};

static const struct event_set software = {
	.count = 2,
	.event = { SOFTWARE("software:task-clock-ns", TASK_CLOCK),
		   SOFTWARE("software:page-faults", PAGE_FAULTS) },
};

int counters_open(struct counters *counters, const struct event_set *set)
{
	counters->set = set;
	for (unsigned int i = 0; i < MAX_EVENTS; i++)
		counters->fd[i] = -1;

	for (unsigned int i = 0; i < set->count; i++) {
		/* A pinned group counts all of the time, or fails to read. */
		struct perf_event_attr attr = {
			.size = sizeof(attr),
			.type = set->event[i].type,
			.config = set->event[i].config,
			.read_format = PERF_FORMAT_GROUP,
			.pinned = !i,
			.exclude_kernel = 1,
			.exclude_hv = 1,
		};

		counters->last[i] = 0;
		counters->fd[i] = syscall(SYS_perf_event_open, &attr, 0, -1,
					  counters->fd[0],
					  PERF_FLAG_FD_CLOEXEC);
		if (counters->fd[i] < 0) {
			int err = -errno;

			counters_close(counters);
			return err;
		}
	}
	return 0;
}

void counters_close(struct counters *counters)
{
	for (unsigned int i = 0; i < MAX_EVENTS; i++) {
		if (counters->fd[i] >= 0)
			close(counters->fd[i]);
		counters->fd[i] = -1;
	}
}

void counters_read(struct counters *counters, __u64 *delta)
{
	unsigned int count = counters->set->count;
	ssize_t size = (1 + count) * sizeof(__u64);
	__u64 group[1 + MAX_EVENTS];

	if (counters->fd[0] < 0 || read(counters->fd[0], group, size) != size) {
		counters_close(counters);
		for (unsigned int i = 0; i < MAX_EVENTS; i++)
			delta[i] = PROF_NO_VALUE;
		return;
	}
	for (unsigned int i = 0; i < count; i++) {
		delta[i] = group[1 + i] - counters->last[i];
		counters->last[i] = group[1 + i];
	}
}

/* An emulator may grant a counter that never moves. */
static bool works(const struct event_set *set)
{
	__u64 delta[MAX_EVENTS] = { 0 };
	struct counters counters;
	int err = counters_open(&counters, set);

	if (!err) {
		counters_read(&counters, delta);
		counters_close(&counters);
	}
	errno = err ? -err : ENODATA;
	return delta[0] && delta[0] != PROF_NO_VALUE;
}

const struct event_set *counters_probe(void)
{
	if (works(&hardware))
		return &hardware;
	return works(&software) ? &software : NULL;
}
