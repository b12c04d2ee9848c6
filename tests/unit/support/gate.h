/* SPDX-License-Identifier: MIT */
/* Forcing an order on threads, with no sleep that a slow machine could outlast. */
#ifndef TEST_GATE_H
#define TEST_GATE_H

#include <pthread.h>
#include <stdbool.h>
#include <unistd.h>

/* An assertion for any thread, since cmocka's work in one only. */
#define must(condition) \
	((condition) ? (void)0 : must_fail(#condition, __FILE__, __LINE__))
_Noreturn void must_fail(const char *condition, const char *file, int line);

/* For a state that no gate can tell of. The test's alarm bounds it. */
#define eventually(condition)  \
	do {                   \
		if (condition) \
			break; \
		usleep(200);   \
	} while (1)

/* Starts zeroed, and so open. */
struct gate {
	pthread_mutex_t lock;
	pthread_cond_t changed;
	unsigned int waiting;
	bool shut;
};

void gate_shut(struct gate *gate);
void gate_open(struct gate *gate);
/* Waits while the gate is shut. */
void gate_pass(struct gate *gate);
/* Waits until a thread stands at the gate. */
void gate_await(struct gate *gate);

#endif
