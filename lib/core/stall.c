// SPDX-License-Identifier: MIT
/* A queue that cannot go on backs off, and gives up when its budget is spent. */
#include "core/internal.h"

#define MIN_BACKOFF_NS 20000ULL
#define MAX_BACKOFF_NS 20000000ULL

void prof_set_health(struct prof_queue_state *queue, uint32_t health)
{
	prof_set_release(&queue->health, health);
	prof_set(&queue->stats->health, health);
}

/* Notes one more failure. True if @cause has now lasted for the whole budget. */
bool prof_stall(struct prof_queue_state *queue, enum prof_stall cause)
{
	struct prof_core *core = queue->core;
	uint64_t now = core->ops->now(core);
	uint64_t lasted, backoff;

	if (!(queue->stalls >> cause & 1)) {
		queue->stalls |= 1U << cause;
		queue->since[cause] = now;
		prof_set_health(queue, PROF_QUEUE_STALLED);
	}
	lasted = now - queue->since[cause];
	if (lasted >= core->stall_ns)
		return true;

	backoff = lasted < MIN_BACKOFF_NS ? MIN_BACKOFF_NS : lasted;
	if (backoff > MAX_BACKOFF_NS)
		backoff = MAX_BACKOFF_NS;
	queue->retry_at = now + backoff;
	return false;
}

void prof_stall_end(struct prof_queue_state *queue, uint32_t causes)
{
	queue->stalls &= ~causes;
	if (!queue->stalls)
		prof_set_health(queue, PROF_QUEUE_HEALTHY);
}
