// SPDX-License-Identifier: MIT
/* Where did each lane stand in a run that was not seen to end? */
#include <string.h>
#include <sys/param.h>

#include "analysis/analysis.h"
#include "read/nest.h"

/* The newest are followed. A broken link can leave any number. */
#define MAX_RUNS 256U

struct lane {
	uint32_t kind, core;
	bool heard;
	bool salvaged; /* its last buffer: nothing came after that */
	uint32_t dropped;
	uint64_t last_ns; /* of its last record, or unknown */
	uint64_t known_ns; /* until when it is known to have had no other */
	const char *last_name; /* or null */
	struct prof_nest *nest; /* of a lane of scopes */
	json_t *whole_names; /* of its open scopes, where they were cut */
};

struct run {
	const struct prof_capture_run *about;
	struct source source;
	struct prof_records times; /* of its last buffer */
	uint64_t until_ns;
	struct lane *lanes;
};

struct finder {
	const struct prof_reader *reader;
	uint32_t count;
	struct run runs[MAX_RUNS];
};

static void ignore_scope(void *context, const struct prof_scope_record *begin,
			 __u64 end, bool finished)
{
}

/* Keeps the name of the scope that has just begun. */
static int keep_name(struct lane *lane)
{
	const struct prof_nest *nest = lane->nest;

	while (json_array_size(lane->whole_names) >= nest->nr_open)
		json_array_remove(lane->whole_names,
				  json_array_size(lane->whole_names) - 1);
	list_add(&lane->whole_names,
		 nest->whole_name ? text_json(nest->whole_name) : json_null());
	return lane->whole_names ? 0 : no_memory();
}

static int follow_scopes(struct run *run, struct lane *lane,
			 const struct prof_buffer *buffer)
{
	struct prof_scope_record record;
	int err = 0;

	if (!lane->nest) {
		lane->nest = calloc(1, sizeof(*lane->nest));
		if (!lane->nest)
			return no_memory();
		lane->nest->closed = ignore_scope;
		lane->whole_names = json_array();
	}
	for (size_t i = 0; !err && i < buffer->count; i++) {
		memcpy(&record,
		       (const char *)buffer->records + i * buffer->record_size,
		       sizeof(record));
		if (!prof_nest_time(lane->nest, &run->times, &record))
			continue;
		err = prof_nest_feed(lane->nest, &record);
		if (!err && record.event == PROF_SCOPE_BEGIN)
			err = keep_name(lane);
	}
	return err;
}

static void note_last_record(struct run *run, struct lane *lane,
			     const struct prof_buffer *buffer)
{
	const struct source *source = &run->source;
	struct prof_interval time;
	struct prof_roles roles;

	prof_roles_find(&roles, &source->stream->kinds[buffer->kind]);
	prof_records_start(&run->times, source->reader, source->index, buffer);
	time = prof_records_time(&run->times, buffer->count - 1);
	lane->last_name = roles.name ?
				  prof_records_name(&run->times, roles.name,
						    buffer->count - 1) :
				  NULL;
	lane->last_ns = PROF_UNKNOWN;
	lane->known_ns = 0;
	if (roles.time && !time.estimated) {
		lane->last_ns = time.end_ns;
		lane->known_ns = lane->last_ns;
	}
	if (buffer->published)
		lane->known_ns =
			MAX(lane->known_ns, prof_records_nearby(&run->times));
	run->until_ns = MAX(run->until_ns, lane->known_ns);
}

static int take_buffer(void *context, uint32_t stream,
		       const struct prof_buffer *buffer)
{
	struct finder *finder = context;
	struct run *run = finder->runs, *end = run + finder->count;
	struct lane *lane;

	while (run < end && (run->about->stream != stream ||
			     run->about->ledger.serial != buffer->serial))
		run++;
	if (run == end || !buffer->count)
		return 0;
	if (!run->lanes)
		run->lanes = calloc(run->source.stream->lanes, sizeof(*lane));
	if (!run->lanes)
		return no_memory();
	lane = &run->lanes[buffer->lane];
	lane->kind = buffer->kind;
	lane->core = buffer->core;
	lane->heard = true;
	lane->dropped = buffer->dropped;
	lane->salvaged = buffer->flags & PROF_BUFFER_SALVAGED &&
			 !(buffer->flags & PROF_BUFFER_PARTIAL);
	note_last_record(run, lane, buffer);
	if (source_collector(&run->source, buffer->kind) == PROF_KIND_SCOPE)
		return follow_scopes(run, lane, buffer);
	return 0;
}

static json_t *fixed_text_json(const char *text)
{
	return prof_text_json(text, PROF_SCOPE_TEXT);
}

static void list_scopes(json_t **inside, const struct run *run,
			const struct lane *lane)
{
	uint64_t known_ns = lane->salvaged ? run->until_ns : lane->known_ns;
	char thread[NAME_SIZE];

	source_thread(&run->source, lane->core, thread);
	for (size_t i = 0; i < lane->nest->nr_open; i++) {
		const struct prof_scope_record *scope = &lane->nest->open[i];
		json_t *whole = json_array_get(lane->whole_names, i);
		uint64_t start_ns = scope->time;

		list_add(inside,
			 json_pack("{so so so sI sI so so}", "thread",
				   text_json(thread), "name",
				   json_is_string(whole) ?
					   json_incref(whole) :
					   fixed_text_json(scope->name),
				   "file", fixed_text_json(scope->file), "line",
				   (json_int_t)scope->line, "depth",
				   (json_int_t)scope->depth, "at_least_ns",
				   count_json(time_between(start_ns, known_ns)),
				   "age_ns",
				   count_json(time_between(start_ns,
							   run->until_ns))));
	}
}

/* A task is recorded when it ends, so the last one is all that a core tells. */
static bool tells_of_progress(const struct run *run, const struct lane *lane)
{
	int collector = source_collector(&run->source, lane->kind);

	return !stream_has_spans(run->source.stream) &&
	       !stream_has_marks(run->source.stream) &&
	       (collector < 0 || collector == PROF_KIND_TASK);
}

static json_t *last_json(const struct run *run, const struct lane *lane)
{
	char core[NAME_SIZE];

	return json_pack("{sosososo}", "kind",
			 text_json(run->source.stream->kinds[lane->kind].name),
			 "core",
			 text_json(source_core(&run->source, lane->core, core)),
			 "name",
			 lane->last_name ? text_json(lane->last_name) :
					   json_null(),
			 "age_ns",
			 count_json(lane->last_ns == PROF_UNKNOWN ?
					    PROF_UNKNOWN :
					    time_between(lane->last_ns,
							 run->until_ns)));
}

/* An unpaired clock has nothing in common with the host's. */
static bool is_paired(const struct run *run)
{
	return !(run->source.stream->flags & PROF_CAPTURE_UNPAIRED);
}

static json_t *run_json(const struct run *run)
{
	const struct prof_capture_run *about = run->about;
	uint64_t until_ns = is_paired(run) ? run->until_ns : about->last_ns;
	json_t *inside = json_array(), *last = json_array();
	uint64_t dropped = 0;

	for (uint32_t i = 0; run->lanes && i < run->source.stream->lanes; i++) {
		const struct lane *lane = &run->lanes[i];

		dropped += lane->dropped;
		if (lane->nest)
			list_scopes(&inside, run, lane);
		else if (lane->heard && tells_of_progress(run, lane))
			list_add(&last, last_json(run, lane));
	}
	return json_pack("{sI so so so so so so}", "stream_index",
			 (json_int_t)about->stream, "run",
			 id_json(about->ledger.run), "serial",
			 count_json(about->ledger.serial), "at_least_ns",
			 count_json(about->begin_ns == PROF_UNKNOWN ||
						    until_ns == PROF_UNKNOWN ?
					    PROF_UNKNOWN :
					    time_between(about->begin_ns,
							 until_ns)),
			 "dropped_at_least", count_json(dropped), "inside",
			 inside, "last_records", largest_first(last, "age_ns"));
}

static void choose_runs(struct finder *finder, const struct choice *choice)
{
	size_t index = prof_reader_info(finder->reader)->runs;

	while (index-- && finder->count < MAX_RUNS) {
		const struct prof_capture_run *about =
			prof_reader_run(finder->reader, index);
		struct run *run = &finder->runs[finder->count];

		if (about->ledger.counts.produced != PROF_UNKNOWN ||
		    !choice_has_run(choice, about->ledger.run))
			continue;
		run->about = about;
		source_init(&run->source, finder->reader, about->stream);
		if (is_paired(run) && about->last_ns != PROF_UNKNOWN)
			run->until_ns = about->last_ns;
		finder->count++;
	}
}

static void free_run(struct run *run)
{
	for (uint32_t i = 0; run->lanes && i < run->source.stream->lanes; i++) {
		if (run->lanes[i].nest)
			prof_nest_finish(run->lanes[i].nest);
		free(run->lanes[i].nest);
		json_decref(run->lanes[i].whole_names);
	}
	free(run->lanes);
}

int unfinished_attach(const struct prof_reader *reader, json_t **report,
		      const struct choice *choice)
{
	struct finder *finder = calloc(1, sizeof(*finder));
	const struct prof_walk walk = { sizeof(walk), take_buffer, NULL,
					finder };
	json_t *list;
	int err;

	if (!finder)
		return no_memory();
	finder->reader = reader;
	choose_runs(finder, choice);
	err = finder->count ? prof_reader_walk(reader, &walk) : 0;
	list = json_array();
	while (finder->count--) {
		if (!err)
			list_add(&list, run_json(&finder->runs[finder->count]));
		free_run(&finder->runs[finder->count]);
	}
	free(finder);
	object_set(report, "unfinished", largest_first(list, "at_least_ns"));
	return err || *report ? err : no_memory();
}
