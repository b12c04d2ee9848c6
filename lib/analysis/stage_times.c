// SPDX-License-Identifier: MIT
/* The page's histograms, from the journeys that "record --stages" saved. */
#include <string.h>

#include "analysis/array.h"
#include "analysis/source.h"
#include "output/value.h"
#include "output/html/html.h"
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
	struct prof_roles roles;

	if (!has_journeys(stream) || buffer->kind)
		return CLI_OK;
	prof_roles_find(&roles, &stream->kinds[0]);
	if (!roles.name || !prof_field_is_named(roles.name))
		return CLI_OK;
	for (uint32_t i = 0; i < buffer->count; i++) {
		uint64_t stage = prof_field_value(roles.name, record, 0).u;
		struct prof_interval span =
			prof_record_time(all->reader, index, &roles, record, 0);

		if (stage < PROF_JOURNEY_POINTS && stage_name(stage) &&
		    !span.flaw)
			*array_add(&all->stage[stage]) =
				span.end_ns - span.start_ns;
		record += buffer->record_size;
	}
	return CLI_OK;
}

int html_write_stages(FILE *out, struct input *input)
{
	struct durations all = { .reader = input->reader };
	const struct prof_walk walk = { .size = sizeof(walk),
					.buffer = take_buffer,
					.context = &all };
	const struct prof_capture_stream *stream;
	json_t *stages = must(json_object());
	bool any = false;
	int status;

	for (size_t i = 0; (stream = prof_reader_stream(input->reader, i)); i++)
		any |= has_journeys(stream);
	status = any ? input_walk(input, &walk) : CLI_OK;
	for (unsigned int i = 0; i < PROF_JOURNEY_POINTS; i++) {
		struct timing timing;

		timing_from_values(&timing, all.stage[i].at,
				   all.stage[i].count);
		if (timing.count)
			json_object_set_new(stages, stage_name(i),
					    timing_json(&timing));
		free(all.stage[i].at);
	}
	html_put_data(out, "data-stages", stages);
	json_decref(stages);
	return status;
}
