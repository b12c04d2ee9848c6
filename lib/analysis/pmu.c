// SPDX-License-Identifier: MIT
/* What limits a function? */
#include <sys/param.h>

#include "analysis/analysis.h"
#include "analysis/recording.h"

#define CYCLES PROF_PMU_COUNTERS

struct counter_sums {
	uint64_t known, total;
	double sum;
	double in_cycles, cycles; /* of the readings that have both */
};

struct pmu_sums {
	uint64_t function, tasks;
	uint32_t used;
	struct counter_sums counters[CYCLES + 1];
};

static void add_reading(struct counter_sums *sums, uint64_t value,
			uint64_t cycles)
{
	if (value == PROF_NO_VALUE)
		return;
	sums->known++;
	sums->total = add_capped(sums->total, value);
	sums->sum += (double)value;
	if (cycles == PROF_NO_VALUE)
		return;
	sums->in_cycles += (double)value;
	sums->cycles += (double)cycles;
}

int pmu_add(struct recording *recording, const struct prof_pmu_record *record)
{
	struct pmu_sums *sums =
		keyed_get(&recording->pmu, record->function, sizeof(*sums));
	uint32_t used = MIN(record->counters, PROF_PMU_COUNTERS);

	if (!sums)
		return no_memory();
	sums->tasks++;
	sums->used = MAX(sums->used, used);
	add_reading(&sums->counters[CYCLES], record->cycles, record->cycles);
	for (uint32_t i = 0; i < used; i++)
		add_reading(&sums->counters[i], record->counter[i],
			    record->cycles);
	return 0;
}

/* A total needs every reading; a ratio is over those that are there. */
static json_t *counter_json(const struct pmu_sums *function, uint32_t counter)
{
	const struct counter_sums *sums = &function->counters[counter];
	json_t *result =
		json_pack("{soso}", "total",
			  sums->known < function->tasks ? json_null() :
			  sums->total > INT64_MAX	? json_real(sums->sum) :
						    json_integer(sums->total),
			  "per_task", ratio_json(sums->sum, sums->known));

	if (counter != CYCLES)
		object_set(&result, "per_cycle",
			   ratio_json(sums->in_cycles, sums->cycles));
	return result;
}

static json_t *function_json(const struct source *source,
			     const struct pmu_sums *sums)
{
	json_t *counters = json_array();

	for (uint32_t i = 0; i < sums->used; i++) {
		json_t *counter = counter_json(sums, i);

		object_set(&counter, "name",
			   source_name_json(source, PROF_NAMES_COUNTER, i));
		list_add(&counters, counter);
	}
	return json_pack("{sosososo}", "name",
			 source_name_json(source, PROF_NAMES_FUNCTION,
					  sums->function),
			 "tasks", count_json(sums->tasks), "cycles",
			 counter_json(sums, CYCLES), "counters", counters);
}

json_t *pmu_json(struct recording *recording)
{
	json_t *functions = json_array();

	keyed_sort(&recording->pmu);
	array_for_each(sums, &recording->pmu.all)
		list_add(&functions, function_json(recording->source, *sums));
	return json_pack("{so}", "functions", functions);
}
