/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * How points make stages. The library, the BPF programs and the stamp reader
 * share these rules, so that a stage means the same whichever way it was timed.
 */
#ifndef PROF_BPF_JOURNEY_H
#define PROF_BPF_JOURNEY_H

#include <linux/types.h>

#include <profring/stage.h>

#define PROF_JOURNEY_POINTS PROF_POINT_READBACK_OLD

/* The library is told to sample one buffer in N through this many probes. */
#define PROF_SAMPLE_BITS 16

/*
 * A stage runs from the last point passed to the next. @ns holds the
 * CLOCK_MONOTONIC time of each point, or 0 for one that was not passed.
 * Returns when the stage that ends at @point began, or 0 if that is unknown:
 * a stage reaches back only over points that a journey can do without.
 *
 * The stage that ends at PROF_POINT_LOOK is the wait in the ready ring, and
 * is shown as "publish".
 */
static inline __u64 prof_stage_start(const __u64 *ns, unsigned int point)
{
	const __u32 optional = 1 << PROF_POINT_DOORBELL |
			       1 << PROF_POINT_WAKEUP | 1 << PROF_POINT_COPY |
			       1 << PROF_POINT_REFILL;
	__u64 start = 0;
	unsigned int i;

	for (i = 0; i < PROF_JOURNEY_POINTS; i++)
		if (i < point && (ns[i] || !(optional >> i & 1)))
			start = ns[i];
	return start;
}

#define PROF_DOORBELLS_KEPT 4

/* The times of one shard's latest doorbells, in any order. */
struct prof_doorbells {
	__u64 ns[PROF_DOORBELLS_KEPT];
};

/*
 * The doorbell that woke the drain for a buffer: the first one between its
 * publication and the wakeup. Returns 0 if there was none, or if an earlier
 * one may have been forgotten.
 */
static inline __u64 prof_doorbell_of(const struct prof_doorbells *bells,
				     __u64 publish_ns, __u64 wakeup_ns)
{
	unsigned int i, older = 0;
	__u64 first = 0;

	for (i = 0; i < PROF_DOORBELLS_KEPT; i++) {
		__u64 ns = bells->ns[i];

		if (ns < publish_ns)
			older++;
		else if (ns <= wakeup_ns && (!first || ns < first))
			first = ns;
	}
	return older ? first : 0;
}

#endif /* PROF_BPF_JOURNEY_H */
