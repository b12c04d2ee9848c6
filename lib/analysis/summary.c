// SPDX-License-Identifier: MIT
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "analysis/ledger.h"
#include "analysis/summary.h"

const char *summary_headline(char buf[HEADLINE_SIZE],
			     const struct prof_reader *reader)
{
	const struct prof_capture_info *info = prof_reader_info(reader);
	const struct prof_outcome *outcome = prof_reader_outcome(reader);
	uint64_t delivered = outcome->delivered, lost = outcome->lost;
	size_t runs = info->runs + outcome->unlisted, i;

	i = snprintf(buf, HEADLINE_SIZE,
		     "%" PRIu64 " of %zu run%s complete; %" PRIu64
		     " record%s delivered",
		     outcome->runs[PROF_VERDICT_COMPLETE], runs, plural(runs),
		     delivered, plural(delivered));
	if (lost || outcome->verdict != PROF_VERDICT_UNKNOWN)
		i += snprintf(buf + i, HEADLINE_SIZE - i,
			      ", %s%" PRIu64 " lost",
			      outcome->verdict == PROF_VERDICT_UNKNOWN ?
				      "at least " :
				      "",
			      lost);
	snprintf(buf + i, HEADLINE_SIZE - i, "%s",
		 info->intact ? "" : "; the capture is not whole");
	return buf;
}

static json_t *kind_json(const void *context, size_t index)
{
	const struct prof_capture_stream *stream = context;
	const struct prof_kind *kind = &stream->kinds[index];

	return json_pack("{s:o, s:o, s:I, s:o}", "name", text_json(kind->name),
			 "collector", text_json(kind->collector), "lanes",
			 (json_int_t)kind->lanes, "records",
			 count_json(stream->records[index]));
}

static json_t *list_json(json_t *(*item)(const void *, size_t),
			 const void *context, size_t count)
{
	json_t *list = json_array();
	size_t i;

	for (i = 0; i < count; i++)
		list_add(&list, item(context, i));
	return list;
}

static json_t *stream_json(const void *reader, size_t index)
{
	const struct prof_capture_stream *stream =
		prof_reader_stream(reader, index);

	return json_pack("{s:o, s:o, s:s?, s:s?, s:o, s:o, s:o, s:b, s:b, s:b, s:b, s:o, s:o, s:o, s:o, s:b, s:o, s:o, s:o}",
			 "id", count_json(stream->id), "device",
			 text_json(stream->device), "link",
			 prof_link_name(stream->link), "wait",
			 prof_wait_name(stream->wait), "host",
			 text_json(stream->host), "program",
			 text_json(stream->program), "pid",
			 count_json(stream->pid), "auxiliary",
			 stream->flags & PROF_CAPTURE_AUXILIARY, "closed",
			 stream->flags & PROF_CAPTURE_CLOSED, "salvaged",
			 stream->flags & PROF_CAPTURE_SALVAGED, "clock_paired",
			 !(stream->flags & PROF_CAPTURE_UNPAIRED),
			 "unattributed_buffers",
			 count_json(stream->unattributed_buffers),
			 "missing_runs", count_json(stream->missing_runs),
			 "dropped_runs", count_json(stream->dropped_runs),
			 "dropped_segments",
			 count_json(stream->dropped_segments), "truncated",
			 stream->flags & PROF_CAPTURE_TRUNCATED,
			 "duplicate_buffers",
			 count_json(stream->duplicate_buffers), "kinds",
			 list_json(kind_json, stream, stream->nr_kinds), "file",
			 text_json(stream->path));
}

/* Takes both, and lets @more win. */
static json_t *merge(json_t *object, json_t *more)
{
	object_merge(&object, more);
	return object;
}

const char *run_name(char buf[RUN_NAME_SIZE],
		     const struct prof_capture_run *run)
{
	int length = sprintf(buf, "%" PRIu64, run->ledger.run);

	if (run->stream)
		sprintf(buf + length, " of stream %u", run->stream);
	return buf;
}

json_t *run_key_json(const struct prof_capture_run *run)
{
	return json_pack("{sosIso}", "run", id_json(run->ledger.run),
			 "stream_index", (json_int_t)run->stream, "serial",
			 count_json(run->ledger.serial));
}

size_t run_index_of(const struct prof_reader *reader, const json_t *key)
{
	const json_t *stream = json_object_get(key, "stream_index");
	const json_t *serial = json_object_get(key, "serial");

	return prof_reader_run_index(reader, json_integer_value(stream),
				     json_integer_value(serial));
}

json_t *run_json(const struct prof_reader *reader, size_t index)
{
	const struct prof_capture_run *run = prof_reader_run(reader, index);

	return merge(prof_ledger_json(&run->ledger),
		     json_pack("{s:I, s:o, s:o, s:o, s:b, s:b}", "stream_index",
			       (json_int_t)run->stream, "serial",
			       count_json(run->ledger.serial), "begin_ns",
			       count_json(run->begin_ns), "end_ns",
			       count_json(run->end_ns), "salvaged",
			       run->flags & PROF_RUN_SALVAGED, "damaged",
			       run->flags & PROF_RUN_DAMAGED));
}

static json_t *flaw_json(const void *reader, size_t index)
{
	static const char *const types[] = { "damaged", "torn", "stray" };
	const struct prof_flaw *flaw = prof_reader_flaw(reader, index);

	return json_pack("{s:o, s:s, s:o, s:o}", "file", text_json(flaw->path),
			 "type", types[flaw->type], "offset",
			 count_json(flaw->offset), "size",
			 count_json(flaw->size));
}

/* What all streams have in common. Where they differ, it is null. */
static json_t *common_json(const struct prof_reader *reader)
{
	struct prof_capture_stream all = { .link = UINT32_MAX,
					   .wait = UINT32_MAX };
	const struct prof_capture_stream *stream;
	size_t i;

	for (i = 0; (stream = prof_reader_stream(reader, i)); i++) {
		if (stream->flags & PROF_CAPTURE_AUXILIARY)
			continue;
		if (!all.size) {
			all = *stream;
			continue;
		}
		if (all.device && strcmp(all.device, stream->device) != 0)
			all.device = NULL;
		if (all.link != stream->link)
			all.link = UINT32_MAX;
		if (all.wait != stream->wait)
			all.wait = UINT32_MAX;
		if (stream->unattributed_buffers == PROF_UNKNOWN)
			all.unattributed_buffers = PROF_UNKNOWN;
		else if (all.unattributed_buffers != PROF_UNKNOWN)
			all.unattributed_buffers +=
				stream->unattributed_buffers;
	}
	return prof_ledger_document(all.device, all.link, all.wait,
				    all.unattributed_buffers);
}

json_t *summary_json(const struct prof_reader *reader, json_t *losses)
{
	const struct prof_capture_info *info = prof_reader_info(reader);
	size_t flaws = info->flaws < PROF_MAX_FLAWS ? info->flaws :
						      PROF_MAX_FLAWS;
	char headline[HEADLINE_SIZE];

	return merge(common_json(reader),
		     json_pack("{s:o, s:o, s:s, s:s, s:b, s:s, s:o, s:o, s:o}",
			       "runs", json_array(), "unlisted_runs",
			       count_json(prof_reader_outcome(reader)->unlisted),
			       "verdict",
			       prof_verdict_name(prof_reader_outcome(reader)
							 ->verdict),
			       "headline", summary_headline(headline, reader),
			       "intact", info->intact, "clock",
			       info->real_time ? "realtime" : "monotonic",
			       "streams",
			       list_json(stream_json, reader, info->streams),
			       "losses", losses, "flaws",
			       list_json(flaw_json, reader, flaws)));
}
