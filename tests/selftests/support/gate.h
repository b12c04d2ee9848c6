/* SPDX-License-Identifier: MIT */
/* Forces the order in which calls and a removal of the mock device meet. */
#ifndef SUPPORT_GATE_H
#define SUPPORT_GATE_H

#include <pthread.h>
#include <stdbool.h>
#include <sys/types.h>

/* A call on a thread of its own. */
struct call {
	int (*run)(void *arg);
	void *arg;
	pthread_t thread;
	pid_t tid;
	int result;
	bool ended;
};

/* Returns once the call has ended, or sleeps where no signal would wake it. */
int call_begin(struct call *call, int (*run)(void *arg), void *arg);
/* Its result, or -ETIMEDOUT. */
int call_end(struct call *call);

/* Until the number in @path is at least @least. Gives 0 or -ETIMEDOUT. */
int await_number(const char *path, long long least);

/* Keeps this thread, and those that it starts, on one CPU. */
int share_one_cpu(void);
/* From now on this thread runs whenever it can, ahead of ordinary ones. */
int run_first(void);

#endif /* SUPPORT_GATE_H */
