// SPDX-License-Identifier: MIT
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "analysis/array.h"
#include "analysis/source.h"
#include "output/value.h"
#include "output/text.h"

void origin_init(struct origin *origin, const struct prof_reader *reader,
		 uint32_t index)
{
	origin->reader = reader;
	origin->stream = prof_reader_stream(reader, index);
	origin->index = index;
	for (int id = 0; id < PROF_COLLECTOR_KINDS; id++)
		origin->kind[id] = -1;
	for (uint32_t kind = 0; kind < origin->stream->nr_kinds; kind++) {
		int id = prof_collector_kind_of(&origin->stream->kinds[kind]);

		if (id >= 0)
			origin->kind[id] = kind;
	}
}

int origin_collector(const struct origin *origin, uint32_t kind)
{
	for (int id = 0; id < PROF_COLLECTOR_KINDS; id++)
		if (origin->kind[id] == (int)kind)
			return id;
	return -1;
}

uint32_t origin_lanes(const struct origin *origin, uint32_t collector)
{
	int kind = origin->kind[collector];

	return kind < 0 ? 0 : origin->stream->kinds[kind].lanes;
}

uint64_t origin_ns(const struct origin *origin, uint64_t ticks)
{
	if (ticks == PROF_NO_VALUE)
		return PROF_UNKNOWN;
	return prof_reader_ns(origin->reader, origin->index, ticks);
}

const char *origin_name(const struct origin *origin, const char *table,
			uint64_t value, char buf[NAME_SIZE])
{
	const char *name =
		prof_value_name(origin->reader, origin->index, table, value);

	if (name)
		return name;
	snprintf(buf, NAME_SIZE, "%s %" PRIu64, table, value);
	return buf;
}

json_t *origin_name_json(const struct origin *origin, const char *table,
			 uint64_t value)
{
	char buf[NAME_SIZE];

	return cli_json_text(origin_name(origin, table, value, buf), SIZE_MAX);
}

const char *name_shown(char buf[SHOWN_SIZE], const char *name)
{
	char cut[PROF_MAX_NAME];

	return text_escape(buf, SHOWN_SIZE, cut,
			   prof_label_cut(cut, sizeof(cut), name,
					  strlen(name)));
}

const char *origin_core_type(const struct origin *origin, uint32_t core)
{
	const char *type = prof_reader_name(origin->reader, origin->index,
					    PROF_NAMES_CORE_TYPE, core);

	return type && *type ? type : NULL;
}

json_t *origin_core_type_json(const struct origin *origin, uint32_t core)
{
	const char *type = origin_core_type(origin, core);

	return type ? cli_json_text(type, SIZE_MAX) : json_null();
}

const char *origin_core(const struct origin *origin, uint32_t core,
			char buf[NAME_SIZE])
{
	const char *type = origin_core_type(origin, core);
	char *end = number_format(stpcpy(buf, "core "), value_uint(core));

	if (type) {
		end = stpcpy(end, " (");
		end += prof_label_cut(end, NAME_SIZE / 2, type, strlen(type));
		stpcpy(end, ")");
	}
	return buf;
}

const char *origin_thread(const struct origin *origin, uint32_t core,
			  char buf[NAME_SIZE])
{
	uint32_t cores = origin_lanes(origin, PROF_KIND_TASK);
	uint32_t schedulers = origin_lanes(origin, PROF_KIND_PHASE);

	if (core < cores)
		origin_core(origin, core, buf);
	else if (core - cores < schedulers)
		snprintf(buf, NAME_SIZE, "scheduler %u", core - cores);
	else
		snprintf(buf, NAME_SIZE, "orchestrator %u",
			 core - cores - schedulers);
	return buf;
}

json_t *id_json(uint64_t id)
{
	return id == PROF_UNKNOWN ? json_sprintf("%" PRIu64, id) :
				    count_json(id);
}

json_t *ratio_json(double part, double whole)
{
	return whole > 0 ? json_real(part / whole) : json_null();
}

struct ranked {
	double key;
	size_t index;
};

static int by_rank(const void *left, const void *right)
{
	const struct ranked *a = left, *b = right;

	return ORDER(b->key, a->key) ?: ORDER(a->index, b->index);
}

json_t *largest_first(json_t *array, const char *key, size_t most)
{
	DECLARE_ARRAY(ranks, struct ranked) = {};
	json_t *sorted = must(json_array()), *item;
	size_t i;

	json_array_foreach(array, i, item)
		*array_add(&ranks) = (struct ranked){
			json_number_value(json_object_get(item, key)), i
		};
	array_sort(&ranks, by_rank);
	for (i = 0; i < ranks.count && i < most; i++)
		json_array_append(sorted,
				  json_array_get(array, ranks.at[i].index));
	free(ranks.at);
	json_decref(array);
	return sorted;
}
