/* SPDX-License-Identifier: MIT */
/* Plays a device's memory for an embedded copy link, through a faulty link. */
#ifndef PROFRING_STRESS_MEMORY_H
#define PROFRING_STRESS_MEMORY_H

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

#include "kmod/sim/link.h"

struct stress_memory {
	uint8_t *base; /* null unless the stream is in this memory */
	bool faulty; /* will be armed, so operations take the lock */
	pthread_mutex_t lock;
	struct prof_faulty_link link;
};

/* Their context is the struct stress_memory. */
extern const struct prof_memory_ops stress_memory_ops;

void stress_memory_init(struct stress_memory *memory, bool faulty);
void stress_memory_arm(struct stress_memory *memory,
		       const struct prof_stress_plan *plan);
uint64_t stress_memory_strikes(struct stress_memory *memory);

#endif
