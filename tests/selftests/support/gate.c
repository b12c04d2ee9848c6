// SPDX-License-Identifier: MIT
#include <errno.h>
#include <sched.h>
#include <stdio.h>
#include <unistd.h>

#include "gate.h"
#include "node.h"
#include "numbered.h"

static bool tired(uint64_t deadline)
{
	usleep(2000);
	return prof_deadline(0) > deadline;
}

static void *run_call(void *arg)
{
	struct call *call = arg;

	__atomic_store_n(&call->tid, gettid(), __ATOMIC_RELEASE);
	call->result = call->run(call->arg);
	__atomic_store_n(&call->ended, true, __ATOMIC_RELEASE);
	return NULL;
}

static bool has_ended(const struct call *call)
{
	return __atomic_load_n(&call->ended, __ATOMIC_ACQUIRE);
}

static bool is_blocked(const struct call *call)
{
	char path[64], state = 0;
	FILE *file;

	snprintf(path, sizeof(path), "/proc/self/task/%d/status",
		 __atomic_load_n(&call->tid, __ATOMIC_ACQUIRE));
	file = fopen(path, "re");
	if (!file)
		return false;
	if (fscanf(file, "Name: %*s Umask: %*s State: %c", &state) != 1)
		state = 0;
	fclose(file);
	return state == 'D';
}

int call_begin(struct call *call, int (*run)(void *arg), void *arg)
{
	const uint64_t deadline = numbered_deadline();
	int err;

	*call = (struct call){ .run = run, .arg = arg };
	err = -pthread_create(&call->thread, NULL, run_call, call);
	while (!err && !has_ended(call) && !is_blocked(call))
		err = tired(deadline) ? -ETIMEDOUT : 0;
	return err;
}

int call_end(struct call *call)
{
	const uint64_t deadline = numbered_deadline();

	while (!has_ended(call))
		if (tired(deadline))
			return -ETIMEDOUT;
	pthread_join(call->thread, NULL);
	return call->result;
}

int await_number(const char *path, long long least)
{
	const uint64_t deadline = numbered_deadline();

	while (read_number(path) < least)
		if (tired(deadline))
			return -ETIMEDOUT;
	return 0;
}

int share_one_cpu(void)
{
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(0, &cpus);
	return sched_setaffinity(0, sizeof(cpus), &cpus) ? -errno : 0;
}

int run_first(void)
{
	const struct sched_param first = { .sched_priority = 1 };

	return sched_setscheduler(0, SCHED_FIFO | SCHED_RESET_ON_FORK, &first) ?
		       -errno :
		       0;
}
