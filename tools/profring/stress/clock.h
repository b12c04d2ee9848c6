/* SPDX-License-Identifier: MIT */
#ifndef PROFRING_STRESS_CLOCK_H
#define PROFRING_STRESS_CLOCK_H

#include <stdint.h>
#include <time.h>

#define MS 1000000ULL
#define SECOND (1000 * MS)

static inline struct timespec timespec_at(uint64_t ns)
{
	return (struct timespec){ ns / SECOND, ns % SECOND };
}

#endif
