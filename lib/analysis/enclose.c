// SPDX-License-Identifier: MIT
#include <string.h>

#include "analysis/enclose.h"

#define REMEMBERED 1024U

static bool encloses(const struct slice *outer, const struct slice *inner)
{
	return outer->start <= inner->start && inner->end <= outer->end;
}

static struct slice *top_of(const struct enclosure *track)
{
	return track->stack.count ? &track->stack.at[track->stack.count - 1] :
				    NULL;
}

/* The older half becomes one slice, which a record can only enclose whole. */
static void forget(struct enclosure *track)
{
	struct slice *at = track->stack.at;

	for (size_t i = 1; i <= REMEMBERED / 2; i++) {
		if (at[i].inner)
			continue;
		at->covered += at[i].covered;
		if (at[i].start < at->start)
			at->start = at[i].start;
		if (at[i].end > at->end)
			at->end = at[i].end;
	}
	at->share = NULL;
	track->stack.count -= REMEMBERED / 2;
	memmove(at + 1, at + 1 + REMEMBERED / 2,
		(track->stack.count - 1) * sizeof(*at));
}

int enclose_add(struct tally *tally, struct enclosure *track,
		struct slice slice, uint64_t added_ns, uint32_t *seen)
{
	uint64_t ns = slice.end - slice.start, within = 0;
	struct slice *top;

	if (!ns || *seen & ENCLOSE_OVERLAP)
		return tally_add(tally, slice.share, ns, added_ns, ns);
	for (; (top = top_of(track)); track->stack.count--) {
		if (encloses(&slice, top) && !top->inner)
			within += top->covered;
		else if (!top->inner ||
			 (top->end > slice.start && !encloses(&slice, top)))
			break;
	}
	if (top && top->start < slice.end && slice.start < top->end) {
		slice.inner = top->share && encloses(top, &slice);
		if (slice.inner)
			tally_carve(tally, top->share, ns);
		else
			*seen |= top->share ? ENCLOSE_OVERLAP : ENCLOSE_UNKNOWN;
	}
	if (within || slice.inner)
		*seen |= ENCLOSE_NESTED;
	if (top && track->stack.count == REMEMBERED)
		forget(track);
	slice.covered = ns;
	return array_push(&track->stack, slice) ?:
		       tally_add(tally, slice.share, ns, added_ns,
				 time_between(within, ns));
}
