// SPDX-License-Identifier: MIT
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "analysis/ledger.h"
#include "analysis/summary.h"
#include "output/ledger.h"

#define STREAM_ENDS (PROF_CAPTURE_CLOSED | PROF_CAPTURE_SALVAGED)
#define COUNT_SIZE 24
#define ROW "%8s  %-8s %12s %12s %12s"

static const char *count_text(char buf[COUNT_SIZE], uint64_t count)
{
	if (count == PROF_UNKNOWN)
		return "unknown";
	snprintf(buf, COUNT_SIZE, "%" PRIu64, count);
	return buf;
}

/* The numbers come before the word "failed", where none passes for a count. */
static void print_failed(FILE *out, const struct prof_ledger *ledger,
			 const char *gap)
{
	unsigned int i, count = 0;

	for (i = 0; i < PROF_MAX_QUEUES; i++)
		count += queue_failed(ledger, i);
	if (!count)
		return;
	fprintf(out, "%squeue%s", gap, count > 1 ? "s" : "");
	for (i = 0; i < PROF_MAX_QUEUES; i++)
		if (queue_failed(ledger, i))
			fprintf(out, " %u", i);
	fprintf(out, " failed%s",
		ledger->failed_queues == PROF_UNKNOWN ? ", and perhaps others" :
							"");
}

void prof_ledger_print_heading(FILE *out)
{
	fprintf(out, ROW "\n", "run", "verdict", "produced", "delivered",
		"lost");
}

void prof_ledger_print(FILE *out, const struct prof_ledger *ledger)
{
	const struct prof_counts *counts = &ledger->counts;
	const char *gap = "  ";
	char text[4][COUNT_SIZE];
	unsigned int i;

	snprintf(text[0], COUNT_SIZE, "%" PRIu64, ledger->run);
	fprintf(out, ROW, text[0], prof_verdict_name(ledger->verdict),
		count_text(text[1], counts->produced),
		count_text(text[2], counts->delivered),
		count_text(text[3], ledger_loss(counts)));
	for (i = 0; i < PROF_CAUSES; i++) {
		if (!counts->lost[i] || counts->lost[i] == PROF_UNKNOWN)
			continue;
		fprintf(out, "%s%s %" PRIu64, gap, prof_cause_name(i),
			counts->lost[i]);
		gap = ", ";
	}
	if (counts->waited_ns && counts->waited_ns != PROF_UNKNOWN) {
		fprintf(out, "%sproducers waited %.3f ms", gap,
			(double)counts->waited_ns / 1e6);
		gap = ", ";
	}
	print_failed(out, ledger, gap);
	putc('\n', out);
}

static void print_text(FILE *out, const char *before, const char *text)
{
	fputs(before, out);
	prof_text_print(out, text, SIZE_MAX);
}

/* The analyses name any stream but the first by its @index. */
static void print_stream(FILE *out, const struct prof_capture_stream *stream,
			 size_t index)
{
	const char *gap = "Records: ";
	uint32_t i;

	fprintf(out, "\nStream %" PRIu64, stream->id);
	if (index)
		fprintf(out, " (stream %zu below)", index);
	print_text(out, " of ", stream->program);
	fprintf(out, " (pid %" PRIu64, stream->pid);
	print_text(out, " on ", stream->host);
	print_text(out, "): device ", stream->device);
	fprintf(out, ", link %s, wait %s\n",
		prof_link_name(stream->link) ?: "unknown",
		prof_wait_name(stream->wait) ?: "unknown");
	for (i = 0; i < stream->nr_kinds; i++) {
		if (!stream->records[i])
			continue;
		print_text(out, gap, stream->kinds[i].name);
		fprintf(out, " %" PRIu64, stream->records[i]);
		gap = ", ";
	}
	if (*gap == ',')
		putc('\n', out);
}

static void print_remarks(FILE *out, const struct prof_capture_stream *stream)
{
	char text[COUNT_SIZE];

	if (stream->unattributed_buffers)
		fprintf(out, "Unattributed buffers: %s\n",
			count_text(text, stream->unattributed_buffers));
	if (stream->missing_runs && stream->missing_runs != PROF_UNKNOWN)
		fprintf(out,
			"Runs that were begun, but are not here: %" PRIu64 "\n",
			stream->missing_runs);
	if (stream->flags & PROF_CAPTURE_TRUNCATED)
		fprintf(out,
			"Its file was truncated while it was written. Earlier runs that are not here: %" PRIu64
			"\n",
			stream->dropped_runs);
	else if (stream->dropped_segments)
		fprintf(out,
			"Earlier segments, dropped by the cap or not named: %" PRIu64
			", with %" PRIu64
			" whole runs. What later runs had in them counts as overwritten.\n",
			stream->dropped_segments, stream->dropped_runs);
	if (stream->duplicate_buffers)
		fprintf(out,
			"Buffers found twice, and counted once: %" PRIu64 "\n",
			stream->duplicate_buffers);
	if ((stream->flags & STREAM_ENDS) == PROF_CAPTURE_SALVAGED)
		fputs("Its program did not close it, and what was left in memory was salvaged.\n",
		      out);
	if (!(stream->flags & STREAM_ENDS))
		fprintf(out,
			"It has no end: it is still being written, or was cut off.%s\n",
			strcmp(stream->device, "embedded") != 0 ?
				" If its program died, try 'profring salvage'." :
				"");
	if (stream->flags & PROF_CAPTURE_UNPAIRED)
		fputs("Its clock was never paired with the host's, so its times have no known origin.\n",
		      out);
}

static void print_losses(FILE *out, const json_t *losses, size_t stream)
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
		print_text(out, "\nKind ", kind);
		fprintf(out,
			" lost %lld record%s as %s, most in lane %lld.\n  %s\n",
			records, plural(records), cause, lane, advice);
	}
}

void print_ledgers(FILE *out, const struct prof_reader *reader,
		   const json_t *report)
{
	const struct prof_capture_stream *stream;
	const struct prof_capture_run *run;
	size_t i, next = 0;

	for (i = 0; (stream = prof_reader_stream(reader, i)); i++) {
		size_t first = next;

		if (stream->flags & PROF_CAPTURE_AUXILIARY)
			continue;
		print_stream(out, stream, i);
		print_remarks(out, stream);
		for (;
		     (run = prof_reader_run(reader, next)) && run->stream <= i;
		     next++) {
			if (next == first) {
				putc('\n', out);
				prof_ledger_print_heading(out);
			}
			prof_ledger_print(out, &run->ledger);
		}
		print_losses(out, json_object_get(report, "losses"), i);
	}
}
