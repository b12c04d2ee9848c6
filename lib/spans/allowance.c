// SPDX-License-Identifier: MIT
/* Bounds how long a thread waits for us: a burst is kept, a stall is not shared. */
#include <sys/param.h>

#include "spans/internal.h"

#define SHARE 100 /* of which one part may be spent waiting */
#define BURSTS_A_SECOND 4

static uint64_t earned(const struct prof_allowance *allowance, uint64_t now,
		       uint64_t hz)
{
	uint64_t until = prof_get(&allowance->spent_until);
	uint64_t most = SHARE * (hz / BURSTS_A_SECOND);
	int64_t since = (int64_t)(now - until);

	if (!until)
		return most;
	return since < 0 ? 0 : MIN((uint64_t)since, most);
}

/* Less than a millisecond is not worth a wait. */
uint64_t prof_allowance_left(const struct prof_allowance *allowance,
			     uint64_t now, uint64_t hz)
{
	uint64_t left = earned(allowance, now, hz) / SHARE;

	return left < hz / 1000 ? 0 : left;
}

void prof_allowance_spend(struct prof_allowance *allowance, uint64_t now,
			  uint64_t hz, uint64_t waited)
{
	uint64_t had = earned(allowance, now, hz);

	if (waited)
		prof_set(&allowance->spent_until,
			 (now - had + MIN(SHARE * waited, had)) | 1);
}
