// SPDX-License-Identifier: MIT
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "analysis/advice.h"
#include "analysis/summary.h"
#include "cli.h"
#include "output/ledger.h"
#include "output/text.h"

#define STREAM_ENDS (PROF_CAPTURE_CLOSED | PROF_CAPTURE_SALVAGED)

static const char *plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}

void summary_judge(struct summary *summary, const struct prof_reader *reader)
{
	const struct prof_capture_info *info = prof_reader_info(reader);
	const struct prof_outcome *outcome = prof_reader_outcome(reader);
	uint64_t delivered = outcome->delivered, lost = outcome->lost;
	size_t i;

	*summary = (struct summary){ .reader = reader,
				     .verdict = outcome->verdict };
	i = snprintf(summary->headline, sizeof(summary->headline),
		     "%" PRIu64 " of %zu run%s complete; %" PRIu64
		     " record%s delivered",
		     outcome->runs[PROF_VERDICT_COMPLETE], info->runs,
		     plural(info->runs), delivered, plural(delivered));
	if (lost || summary->verdict != PROF_VERDICT_UNKNOWN)
		i += snprintf(summary->headline + i,
			      sizeof(summary->headline) - i,
			      ", %s%" PRIu64 " lost",
			      summary->verdict == PROF_VERDICT_UNKNOWN ?
				      "at least " :
				      "",
			      lost);
	snprintf(summary->headline + i, sizeof(summary->headline) - i, "%s",
		 info->intact ? "" : "; the capture is not whole");
}

int summary_make(struct summary *summary, struct input *input)
{
	summary_judge(summary, input->reader);
	summary->losses = json_array();
	if (!summary->losses)
		return cli_errno(ENOMEM, "cannot list losses");
	return advice_gather(input, summary->losses);
}

void summary_free(struct summary *summary)
{
	json_decref(summary->losses);
}

static void print_text(const char *before, const char *text)
{
	fputs(before, stdout);
	text_print(stdout, text, SIZE_MAX);
}

/* The analyses name any stream but the first by its @index. */
static void print_origin(const struct prof_capture_stream *stream, size_t index)
{
	const char *gap = "Records: ";
	uint32_t i;

	printf("\nStream %" PRIu64, stream->id);
	if (index)
		printf(" (stream %zu below)", index);
	print_text(" of ", stream->program);
	printf(" (pid %" PRIu64, stream->pid);
	print_text(" on ", stream->host);
	print_text("): device ", stream->device);
	printf(", link %s, wait %s\n",
	       prof_link_name(stream->link) ?: "unknown",
	       prof_wait_name(stream->wait) ?: "unknown");
	for (i = 0; i < stream->nr_kinds; i++) {
		if (!stream->records[i])
			continue;
		print_text(gap, stream->kinds[i].name);
		printf(" %" PRIu64, stream->records[i]);
		gap = ", ";
	}
	if (*gap == ',')
		putchar('\n');
}

static void print_remarks(const struct prof_capture_stream *stream)
{
	char text[COUNT_SIZE];

	if (stream->unattributed_buffers)
		printf("Unattributed buffers: %s\n",
		       count_text(text, stream->unattributed_buffers));
	if (stream->missing_runs && stream->missing_runs != PROF_UNKNOWN)
		printf("Runs that were begun, but are not here: %" PRIu64 "\n",
		       stream->missing_runs);
	if (stream->duplicate_buffers)
		printf("Buffers found twice, and counted once: %" PRIu64 "\n",
		       stream->duplicate_buffers);
	if ((stream->flags & STREAM_ENDS) == PROF_CAPTURE_SALVAGED)
		puts("Its program did not close it, and what was left in memory was salvaged.");
	if (!(stream->flags & STREAM_ENDS))
		printf("It has no end: it is still being written, or was cut off.%s\n",
		       strcmp(stream->device, "embedded") != 0 ?
			       " If its program died, try 'profring salvage'." :
			       "");
	if (stream->flags & PROF_CAPTURE_UNPAIRED)
		puts("Its clock was never paired with the host's, so its times have no known origin.");
}

static void print_losses(const json_t *losses, size_t stream)
{
	const char *kind, *cause, *advice;
	json_int_t index, records, lane;
	json_t *loss;
	size_t i;

	json_array_foreach(losses, i, loss) {
		if (json_unpack(loss, "{s:I, s:s, s:s, s:I, s:I, s:s}",
				"stream_index", &index, "kind", &kind, "cause",
				&cause, "records", &records, "worst_lane",
				&lane, "advice", &advice) ||
		    (size_t)index != stream)
			continue;
		print_text("\nKind ", kind);
		printf(" lost %lld record%s as %s, most in lane %lld.\n  %s\n",
		       records, plural(records), cause, lane, advice);
	}
}

void summary_print(const struct summary *summary)
{
	const struct prof_reader *reader = summary->reader;
	const struct prof_capture_stream *stream;
	const struct prof_capture_run *run;
	size_t i, next = 0;

	printf("Verdict: %s (%s)\n", prof_verdict_name(summary->verdict),
	       summary->headline);
	for (i = 0; (stream = prof_reader_stream(reader, i)); i++) {
		size_t first = next;

		if (stream->flags & PROF_CAPTURE_AUXILIARY)
			continue;
		print_origin(stream, i);
		print_remarks(stream);
		for (;
		     (run = prof_reader_run(reader, next)) && run->stream <= i;
		     next++) {
			if (next == first) {
				putchar('\n');
				ledger_print_heading();
			}
			ledger_print(&run->ledger);
		}
		print_losses(summary->losses, i);
	}
}

static json_t *kind_json(const void *context, size_t index)
{
	const struct prof_capture_stream *stream = context;
	const struct prof_kind *kind = &stream->kinds[index];

	return json_pack("{s:o, s:o, s:I, s:o}", "name",
			 cli_json_text(kind->name, SIZE_MAX), "collector",
			 cli_json_text(kind->collector, SIZE_MAX), "lanes",
			 (json_int_t)kind->lanes, "records",
			 count_json(stream->records[index]));
}

static json_t *list_json(json_t *(*item)(const void *, size_t),
			 const void *context, size_t count)
{
	json_t *list = json_array();
	size_t i;

	for (i = 0; i < count; i++) {
		if (json_array_append_new(list, item(context, i))) {
			json_decref(list);
			return NULL;
		}
	}
	return list;
}

static json_t *stream_json(const void *reader, size_t index)
{
	const struct prof_capture_stream *stream =
		prof_reader_stream(reader, index);

	return json_pack("{s:o, s:o, s:s?, s:s?, s:o, s:o, s:o, s:b, s:b, s:b, s:b, s:o, s:o, s:o, s:o}",
			 "id", count_json(stream->id), "device",
			 cli_json_text(stream->device, SIZE_MAX), "link",
			 prof_link_name(stream->link), "wait",
			 prof_wait_name(stream->wait), "host",
			 cli_json_text(stream->host, SIZE_MAX), "program",
			 cli_json_text(stream->program, SIZE_MAX), "pid",
			 count_json(stream->pid), "auxiliary",
			 stream->flags & PROF_CAPTURE_AUXILIARY, "closed",
			 stream->flags & PROF_CAPTURE_CLOSED, "salvaged",
			 stream->flags & PROF_CAPTURE_SALVAGED, "clock_paired",
			 !(stream->flags & PROF_CAPTURE_UNPAIRED),
			 "unattributed_buffers",
			 count_json(stream->unattributed_buffers),
			 "missing_runs", count_json(stream->missing_runs),
			 "duplicate_buffers",
			 count_json(stream->duplicate_buffers), "kinds",
			 list_json(kind_json, stream, stream->nr_kinds));
}

/* Takes both, and lets @more win. */
static json_t *merge(json_t *object, json_t *more)
{
	if (!json_object_update_new(object, more))
		return object;
	json_decref(object);
	return NULL;
}

static json_t *run_json(const void *reader, size_t index)
{
	const struct prof_capture_run *run = prof_reader_run(reader, index);

	return merge(ledger_json(&run->ledger),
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
	const struct prof_flaw *flaw = prof_reader_flaw(reader, index);

	return json_pack("{s:o, s:s, s:o, s:o}", "file",
			 cli_json_text(flaw->path, SIZE_MAX), "type",
			 flaw_name(flaw->type), "offset",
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
	return ledger_document(all.device, all.link, all.wait,
			       all.unattributed_buffers);
}

json_t *summary_json(const struct summary *summary)
{
	const struct prof_reader *reader = summary->reader;
	const struct prof_capture_info *info = prof_reader_info(reader);
	size_t flaws = info->flaws < PROF_MAX_FLAWS ? info->flaws :
						      PROF_MAX_FLAWS;

	return merge(common_json(reader),
		     json_pack("{s:o, s:s, s:s, s:b, s:s, s:o, s:O, s:o}",
			       "runs", list_json(run_json, reader, info->runs),
			       "verdict", prof_verdict_name(summary->verdict),
			       "headline", summary->headline, "intact",
			       info->intact, "clock",
			       info->real_time ? "realtime" : "monotonic",
			       "streams",
			       list_json(stream_json, reader, info->streams),
			       "losses", summary->losses, "flaws",
			       list_json(flaw_json, reader, flaws)));
}
