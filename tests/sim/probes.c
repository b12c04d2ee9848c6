// SPDX-License-Identifier: MIT
/* Linked in place of the library's probes: each is a place to interrupt. */
#include "rig.h"

union prof_probe_gate prof_probe_gate;

void prof_probe_fire_look(void)
{
	rig_interrupt();
}

void prof_probe_fire_peek(uint64_t stream, uint32_t shard, uint32_t queue,
			  uint64_t pos, uint64_t publish_ns)
{
	rig_interrupt();
}

void prof_probe_fire_step(enum prof_point point, uint64_t stream,
			  uint32_t queue, uint64_t pos)
{
	rig_interrupt();
}

/* A cut's answer is judged as of the instant at which it was settled. */
void prof_probe_fire_cut(enum prof_point point, uint64_t stream, uint64_t cut)
{
	if (point != PROF_POINT_CUT_STAGE2)
		rig_interrupt();
}

void prof_probe_fire_event(enum prof_point point, uint64_t stream,
			   uint32_t where)
{
	if (point == PROF_POINT_QUARANTINE && rig.hooks->quarantine)
		rig.hooks->quarantine(where);
	rig_interrupt();
}
