// SPDX-License-Identifier: MIT
/* How long each stage took, by the journeys that "record --stages" saved. */
#include <string.h>

#include "analysis/analysis.h"
#include "analysis/array.h"
#include "analysis/timing.h"

struct durations {
	const struct prof_reader *reader;
	DECLARE_ARRAY(stage[PROF_JOURNEY_POINTS], uint64_t);
};

static bool has_journeys(const struct prof_capture_stream *stream)
{
	return stream->flags & PROF_CAPTURE_AUXILIARY && stream->nr_kinds &&
	       !strcmp(stream->kinds[0].name, "stages");
}

static int take_buffer(void *context, uint32_t index,
		       const struct prof_buffer *buffer)
{
	struct durations *all = context;
	const struct prof_capture_stream *stream =
		prof_reader_stream(all->reader, index);
	const char *record = buffer->records;
	struct prof_records records;
	struct prof_roles roles;

	if (!has_journeys(stream) || buffer->kind)
		return 0;
	prof_roles_find(&roles, &stream->kinds[0]);
	if (!roles.name || !prof_field_is_named(roles.name))
		return 0;
	prof_records_start(&records, all->reader, index, buffer);
	for (uint32_t i = 0; i < buffer->count; i++) {
		uint64_t stage = prof_field_value(roles.name, record, 0).u;
		struct prof_interval span = prof_records_time(&records, i);

		if (stage < PROF_JOURNEY_POINTS && prof_stage_name(stage) &&
		    !span.flaw &&
		    array_push(&all->stage[stage], span.end_ns - span.start_ns))
			return -ENOMEM;
		record += buffer->record_size;
	}
	return 0;
}

int stage_times(const struct prof_reader *reader, json_t **stages)
{
	struct durations all = { .reader = reader };
	const struct prof_walk walk = { .size = sizeof(walk),
					.buffer = take_buffer,
					.context = &all };
	const struct prof_capture_stream *stream;
	bool any = false;
	int err;

	for (size_t i = 0; (stream = prof_reader_stream(reader, i)); i++)
		any |= has_journeys(stream);
	*stages = json_object();
	err = any ? prof_reader_walk(reader, &walk) : 0;
	for (unsigned int i = 0; i < PROF_JOURNEY_POINTS; i++) {
		struct prof_timing timing;

		timing_from_values(&timing, all.stage[i].at,
				   all.stage[i].count);
		if (timing.count)
			object_set(stages, prof_stage_name(i),
				   timing_json(&timing));
		free(all.stage[i].at);
	}
	return err || *stages ? err : no_memory();
}
