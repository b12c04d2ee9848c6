/* SPDX-License-Identifier: MIT */
#ifndef PROF_BASE_SCALE_H
#define PROF_BASE_SCALE_H

#include <stdint.h>

#define PROF_NS_PER_S 1000000000ULL

/* @value * @mul / @div. It saturates just short of PROF_UNKNOWN. */
static inline uint64_t prof_scale(uint64_t value, uint64_t mul, uint64_t div)
{
	__uint128_t result = (__uint128_t)value * mul / div;

	return result < UINT64_MAX ? (uint64_t)result : UINT64_MAX - 1;
}

#endif /* PROF_BASE_SCALE_H */
