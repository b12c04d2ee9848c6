// SPDX-License-Identifier: MIT
#include "analysis/analysis.h"
#include "analysis/recording.h"

static const struct {
	const char *key;
	uint32_t kinds; /* its own */
	json_t *(*analyse)(struct recording *recording);
} collectors[] = {
	{ "timeline", PROF_TIMELINE_KINDS, timeline_json },
	{ "pmu", KIND_BIT(PMU), pmu_json },
	{ "deps", KIND_BIT(DEP), deps_json },
	{ "args", KIND_BIT(ARG) | KIND_BIT(PAYLOAD), args_json },
	{ "scopes", KIND_BIT(SCOPE), scopes_json },
};

static int analyse(void *runs, struct recording *recording)
{
	json_t *run = json_array_get(runs, recording->index);

	for (size_t i = 0; i < ARRAY_SIZE(collectors); i++) {
		json_t *result;

		if (!(recording->on & collectors[i].kinds))
			continue;
		result = collectors[i].analyse(recording);
		object_set(&result, "partial",
			   json_boolean(recording->partial &
					collectors[i].kinds));
		if (json_object_set_new(run, collectors[i].key, result))
			return no_memory();
	}
	return 0;
}

int analysis_attach(const struct prof_reader *reader, json_t *runs,
		    const struct choice *choice)
{
	const struct recording_walk walk = { .kinds = PROF_ALL_KINDS,
					     .choice = choice,
					     .visit = analyse,
					     .context = runs };

	return recordings_walk(reader, &walk);
}
