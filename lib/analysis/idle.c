// SPDX-License-Identifier: MIT
#include <sys/param.h>

#include "analysis/idle.h"

#define INSTANTS (1U << 18)

int idle_sample(struct idle *idle, uint64_t first, uint64_t length)
{
	idle->first = first;
	idle->step = length / INSTANTS + 1;
	idle->changes = calloc(INSTANTS + 1, sizeof(*idle->changes));
	return idle->changes ? 0 : no_memory();
}

/* Each step has its instant at another place, so that no rhythm hides from them. */
static size_t instants_before(const struct idle *idle, uint64_t ns)
{
	uint64_t step, place;

	if (ns <= idle->first)
		return 0;
	step = (ns - idle->first) / idle->step;
	if (step >= INSTANTS)
		return INSTANTS;
	place = (step + 1) * 0x9e3779b97f4a7c15ULL;
	place = (place ^ place >> 32) * 0x9e3779b97f4a7c15ULL >> 8;
	return step + (place % idle->step < (ns - idle->first) % idle->step);
}

int idle_add(struct idle *idle, enum period type, uint64_t from, uint64_t to)
{
	if (from >= to)
		return 0;
	if (!idle->changes)
		return array_push(&idle->bounds[type], 2 * from + 1) ?:
			       array_push(&idle->bounds[type], 2 * to);
	idle->changes[instants_before(idle, from)].of[type]++;
	idle->changes[instants_before(idle, to)].of[type]--;
	return 0;
}

static uint64_t count_instants(const struct idle *idle, uint32_t cores,
			       uint64_t since)
{
	size_t first = instants_before(idle, since);
	int64_t busy = 0, waiting = 0;
	uint64_t count = 0;

	for (size_t i = 0; i < INSTANTS; i++) {
		busy += idle->changes[i].of[PERIOD_WORK];
		waiting += idle->changes[i].of[PERIOD_WAIT];
		count += i >= first && busy < cores && waiting > 0;
	}
	return count;
}

static int by_time(const void *left, const void *right)
{
	const uint64_t *a = left, *b = right;

	return ORDER(*a, *b);
}

uint64_t idle_while_ready(struct idle *idle, uint32_t cores, uint64_t since)
{
	__typeof__(&idle->bounds[0]) work = &idle->bounds[PERIOD_WORK];
	__typeof__(&idle->bounds[0]) waits = &idle->bounds[PERIOD_WAIT];
	int64_t busy = 0, waiting = 0;
	uint64_t total = 0;
	size_t i = 0, n = 0;

	if (idle->changes)
		return count_instants(idle, cores, since) * idle->step;
	array_sort(work, by_time);
	array_sort(waits, by_time);
	while (n < waits->count) {
		bool of_work = i < work->count && work->at[i] < waits->at[n];
		uint64_t bound = of_work ? work->at[i++] : waits->at[n++];
		uint64_t now = MAX(bound / 2, since);

		if (busy < cores && waiting > 0)
			total += now - since;
		since = now;
		*(of_work ? &busy : &waiting) += bound % 2 ? 1 : -1;
	}
	return total;
}

void idle_free(struct idle *idle)
{
	for (int type = 0; type < PERIODS; type++)
		free(idle->bounds[type].at);
	free(idle->changes);
}
