/* SPDX-License-Identifier: MIT */
#ifndef PROFRING_STRESS_CLOCK_H
#define PROFRING_STRESS_CLOCK_H

#include <time.h>

#include <profring/profring.h>

#define MS 1000000ULL
#define SECOND (1000 * MS)

/* The time on CLOCK_MONOTONIC that lies @ns from now. */
static inline struct timespec after(uint64_t ns)
{
	uint64_t at = prof_deadline(ns);

	return (struct timespec){ at / SECOND, at % SECOND };
}

#endif
