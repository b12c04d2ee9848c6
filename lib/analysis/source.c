// SPDX-License-Identifier: MIT
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "analysis/source.h"

void source_init(struct source *source, const struct prof_reader *reader,
		 uint32_t index)
{
	source->reader = reader;
	source->stream = prof_reader_stream(reader, index);
	source->index = index;
	source->serial = 0;
	source->now_ns = PROF_UNKNOWN;
	for (int id = 0; id < PROF_COLLECTOR_KINDS; id++)
		source->kind[id] = -1;
	for (uint32_t kind = 0; kind < source->stream->nr_kinds; kind++) {
		int id = prof_collector_kind_of(&source->stream->kinds[kind]);

		if (id >= 0)
			source->kind[id] = kind;
	}
}

int source_collector(const struct source *source, uint32_t kind)
{
	for (int id = 0; id < PROF_COLLECTOR_KINDS; id++)
		if (source->kind[id] == (int)kind)
			return id;
	return -1;
}

uint32_t source_lanes(const struct source *source, uint32_t collector)
{
	int kind = source->kind[collector];

	return kind < 0 ? 0 : source->stream->kinds[kind].lanes;
}

bool next_clock_warning(const struct prof_reader *reader, size_t *at,
			char text[CLOCK_WARNING_SIZE])
{
	const struct prof_capture_stream *stream;
	const char *warning;
	size_t first = 0, others = 0;

	while (*at < 32) {
		uint32_t flag = 1U << (*at)++;

		warning = prof_clock_warning(flag);
		for (size_t i = 0;
		     warning && (stream = prof_reader_stream(reader, i)); i++)
			if (stream->flags & flag && !others++)
				first = i;
		if (others > 1)
			snprintf(text, CLOCK_WARNING_SIZE,
				 "stream %zu, like %zu more: %s", first,
				 others - 1, warning);
		else if (others)
			snprintf(text, CLOCK_WARNING_SIZE, "stream %zu: %s",
				 first, warning);
		if (others)
			return true;
	}
	return false;
}

const char *source_name(const struct source *source, const char *table,
			uint64_t value, char buf[NAME_SIZE])
{
	const char *name = prof_value_name(source->reader, source->index, table,
					   value, source->serial,
					   source->now_ns);

	if (name)
		return name;
	snprintf(buf, NAME_SIZE, "%s %" PRIu64, table, value);
	return buf;
}

json_t *source_name_json(const struct source *source, const char *table,
			 uint64_t value)
{
	char buf[NAME_SIZE];

	return text_json(source_name(source, table, value, buf));
}

const char *source_core_type(const struct source *source, uint32_t core)
{
	const char *type = prof_reader_name(source->reader, source->index,
					    PROF_NAMES_CORE_TYPE, core);

	return type && *type ? type : NULL;
}

json_t *source_core_type_json(const struct source *source, uint32_t core)
{
	const char *type = source_core_type(source, core);

	return type ? text_json(type) : json_null();
}

const char *source_core(const struct source *source, uint32_t core,
			char buf[NAME_SIZE])
{
	const char *type = source_core_type(source, core);
	char *end = buf + sprintf(buf, "core %u", core);

	if (type) {
		end = stpcpy(end, " (");
		end += prof_label_cut(end, NAME_SIZE / 2, type, strlen(type));
		stpcpy(end, ")");
	}
	return buf;
}

const char *source_thread(const struct source *source, uint32_t core,
			  char buf[NAME_SIZE])
{
	uint32_t cores = source_lanes(source, PROF_KIND_TASK);
	uint32_t schedulers = source_lanes(source, PROF_KIND_PHASE);

	if (core < cores)
		source_core(source, core, buf);
	else if (core - cores < schedulers)
		snprintf(buf, NAME_SIZE, "scheduler %u", core - cores);
	else
		snprintf(buf, NAME_SIZE, "orchestrator %u",
			 core - cores - schedulers);
	return buf;
}
