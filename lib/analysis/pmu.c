// SPDX-License-Identifier: MIT
/* What limits a function? */
#include "analysis/analysis.h"
#include "analysis/recording.h"

#define CYCLES PROF_PMU_COUNTERS

static uint64_t reading(const struct prof_pmu_record *record, uint32_t counter)
{
	if (counter == CYCLES)
		return record->cycles;
	return counter < record->counters ? record->counter[counter] :
					    PROF_NO_VALUE;
}

/* A total needs every reading; a ratio is over those that are there. */
static json_t *counter_json(const struct prof_pmu_record *at, size_t count,
			    uint32_t counter)
{
	double sum = 0, in_cycles = 0, cycles = 0;
	uint64_t total = 0, known = 0;
	json_t *result;

	for (size_t i = 0; i < count; i++) {
		uint64_t value = reading(&at[i], counter);

		if (value == PROF_NO_VALUE)
			continue;
		known++;
		total = add_capped(total, value);
		sum += (double)value;
		if (at[i].cycles == PROF_NO_VALUE)
			continue;
		in_cycles += (double)value;
		cycles += (double)at[i].cycles;
	}
	result = json_pack("{soso}", "total",
			   known < count     ? json_null() :
			   total > INT64_MAX ? json_real(sum) :
					       json_integer(total),
			   "per_task", ratio_json(sum, known));
	if (counter != CYCLES)
		object_set(&result, "per_cycle", ratio_json(in_cycles, cycles));
	return result;
}

static json_t *function_json(const struct source *source,
			     const struct prof_pmu_record *at, size_t count)
{
	json_t *counters = json_array();
	uint32_t used = 0;

	for (size_t i = 0; i < count; i++)
		if (at[i].counters > used)
			used = at[i].counters;
	for (uint32_t i = 0; i < used && i < PROF_PMU_COUNTERS; i++) {
		json_t *counter = counter_json(at, count, i);

		object_set(&counter, "name",
			   source_name_json(source, PROF_NAMES_COUNTER, i));
		list_add(&counters, counter);
	}
	return json_pack("{sosososo}", "name",
			 source_name_json(source, PROF_NAMES_FUNCTION,
					  at->function),
			 "tasks", count_json(count), "cycles",
			 counter_json(at, count, CYCLES), "counters", counters);
}

static int by_function(const void *left, const void *right)
{
	const struct prof_pmu_record *a = left, *b = right;

	return ORDER(a->function, b->function);
}

json_t *pmu_json(struct recording *recording)
{
	const struct prof_pmu_record *at = recording->pmu.at;
	size_t count = recording->pmu.count, first = 0;
	json_t *functions = json_array();

	array_sort(&recording->pmu, by_function);
	for (size_t i = 1; i <= count; i++) {
		if (i < count && at[i].function == at[first].function)
			continue;
		list_add(&functions, function_json(recording->source,
						   &at[first], i - first));
		first = i;
	}
	return json_pack("{so}", "functions", functions);
}
