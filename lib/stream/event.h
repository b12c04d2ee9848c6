/* SPDX-License-Identifier: MIT */
/* Waiting between threads, always with a deadline. Zero is a valid start. */
#ifndef PROF_STREAM_EVENT_H
#define PROF_STREAM_EVENT_H

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

#include "base/atomic.h"

uint64_t prof_monotonic(void);
struct timespec prof_timespec(uint64_t ns);

/* A futex that counts signals. Its low bit says that a thread may be asleep. */
struct prof_event {
	uint32_t word;
};

/* Call it after the change. It makes a system call only for a sleeper. */
void prof_event_signal(struct prof_event *event);

/* False if @deadline came before a signal that followed the making of @key. */
bool prof_event_sleep(struct prof_event *event, uint32_t key,
		      uint64_t deadline);

static inline uint32_t prof_event_key(struct prof_event *event)
{
	return prof_or(&event->word, 1) | 1;
}

/* Yields whether @condition came true by @deadline. */
#define prof_wait_event(event, condition, deadline)                      \
	({                                                               \
		struct prof_event *event_ = (event);                     \
		bool met_, timely_ = true, keyed_ = false;               \
		uint32_t key_ = 0;                                       \
                                                                         \
		for (;; keyed_ = !keyed_) {                              \
			met_ = (condition);                              \
			if (met_ || !timely_)                            \
				break;                                   \
			if (keyed_)                                      \
				timely_ = prof_event_sleep(event_, key_, \
							   deadline);    \
			else                                             \
				key_ = prof_event_key(event_);           \
		}                                                        \
		met_;                                                    \
	})

/*
 * The right to play a role. A thread that holds it for long, as a drain does
 * while it is awake, watches for contenders and lets them go first.
 */
struct prof_lock {
	uint32_t taken;
	uint32_t contenders;
	struct prof_event event;
};

bool prof_lock_try(struct prof_lock *lock);
bool prof_lock_take(struct prof_lock *lock, uint64_t deadline);
void prof_lock_take_last(struct prof_lock *lock);
void prof_lock_give(struct prof_lock *lock);

#endif /* PROF_STREAM_EVENT_H */
