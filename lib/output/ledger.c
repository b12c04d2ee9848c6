// SPDX-License-Identifier: MIT
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "analysis/ledger.h"
#include "analysis/source.h"
#include "analysis/summary.h"
#include "output/ledger.h"

#define STREAM_ENDS (PROF_CAPTURE_CLOSED | PROF_CAPTURE_SALVAGED)
#define COUNT_SIZE 24
#define RUNS_APART 12U
#define GROUPS 32U
#define LISTED_RANGES 6U
#define ROW "%11s  %-8s %12s %12s %12s"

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

static void print_counts(FILE *out, const char *label,
			 const struct prof_ledger *ledger)
{
	const struct prof_counts *counts = &ledger->counts;
	const char *gap = "  ";
	char text[3][COUNT_SIZE];
	unsigned int i;

	fprintf(out, ROW, label, prof_verdict_name(ledger->verdict),
		count_text(text[0], counts->produced),
		count_text(text[1], counts->delivered),
		count_text(text[2], ledger_loss(counts)));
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
}

void prof_ledger_print(FILE *out, const struct prof_ledger *ledger)
{
	char label[COUNT_SIZE];

	snprintf(label, sizeof(label), "%" PRIu64, ledger->run);
	print_counts(out, label, ledger);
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

/* Runs of one stream that ended in the same way, added up. */
struct group {
	struct prof_ledger sum;
	uint64_t runs;
	struct prof_run_range ranges[LISTED_RANGES];
	size_t nr_ranges;
	uint64_t unlisted; /* runs in no range */
};

/* Both are unknown, or zero, or neither. */
static bool counts_alike(uint64_t a, uint64_t b)
{
	return (a == PROF_UNKNOWN) == (b == PROF_UNKNOWN) && !a == !b;
}

static bool ledgers_alike(const struct prof_ledger *a,
			  const struct prof_ledger *b)
{
	for (unsigned int i = 0; i < PROF_CAUSE_SLOTS; i++)
		if (!counts_alike(a->counts.lost[i], b->counts.lost[i]))
			return false;
	return a->verdict == b->verdict &&
	       a->failed_queues == b->failed_queues &&
	       !memcmp(a->failed, b->failed, sizeof(a->failed)) &&
	       counts_alike(a->counts.produced, b->counts.produced);
}

static void add_count(uint64_t *sum, uint64_t count)
{
	*sum = *sum == PROF_UNKNOWN || count == PROF_UNKNOWN ?
		       PROF_UNKNOWN :
		       add_capped(*sum, count);
}

static void join_group(struct group *group, const struct prof_ledger *ledger)
{
	struct prof_run_range *last = &group->ranges[group->nr_ranges - 1];
	struct prof_counts *sum = &group->sum.counts;

	group->runs++;
	add_count(&sum->produced, ledger->counts.produced);
	add_count(&sum->delivered, ledger->counts.delivered);
	add_count(&sum->waited_ns, ledger->counts.waited_ns);
	for (unsigned int i = 0; i < PROF_CAUSE_SLOTS; i++)
		add_count(&sum->lost[i], ledger->counts.lost[i]);
	if (ledger->run && ledger->run - 1 == last->last)
		last->last++;
	else if (group->nr_ranges < LISTED_RANGES)
		group->ranges[group->nr_ranges++] =
			(struct prof_run_range){ ledger->run, ledger->run };
	else
		group->unlisted++;
}

static void print_group(FILE *out, const struct group *group)
{
	char label[2 * COUNT_SIZE];

	if (group->runs == 1) {
		prof_ledger_print(out, &group->sum);
		return;
	}
	snprintf(label, sizeof(label), "%" PRIu64 " runs", group->runs);
	print_counts(out, label, &group->sum);
	for (size_t i = 0; i < group->nr_ranges; i++) {
		fprintf(out, "%s%" PRIu64, i ? ", " : "  (in all, of runs ",
			group->ranges[i].first);
		if (group->ranges[i].last != group->ranges[i].first)
			fprintf(out, "-%" PRIu64, group->ranges[i].last);
	}
	if (group->unlisted)
		fprintf(out, " and %" PRIu64 " more", group->unlisted);
	fputs(")\n", out);
}

/* A few runs have a line each, and so do a few that were chosen from many. */
static void print_runs(FILE *out, const struct prof_report *report,
		       size_t first, size_t end)
{
	size_t count = 0, chosen = 0, left_out = 0;
	struct group groups[GROUPS];

	for (size_t i = first; i < end; i++)
		chosen += choice_has_run(&report->choice,
					 prof_reader_run(report->reader, i)
						 ->ledger.run);
	putc('\n', out);
	prof_ledger_print_heading(out);
	for (size_t i = first; i < end; i++) {
		const struct prof_ledger *ledger =
			&prof_reader_run(report->reader, i)->ledger;
		size_t n = 0;

		if (end - first <= RUNS_APART ||
		    (chosen <= RUNS_APART &&
		     choice_has_run(&report->choice, ledger->run))) {
			prof_ledger_print(out, ledger);
			continue;
		}
		while (n < count && !ledgers_alike(&groups[n].sum, ledger))
			n++;
		if (n < count)
			join_group(&groups[n], ledger);
		else if (count < GROUPS)
			groups[count++] = (struct group){
				*ledger, 1, { { ledger->run, ledger->run } }, 1
			};
		else
			left_out++;
	}
	for (size_t n = 0; n < count; n++)
		print_group(out, &groups[n]);
	if (left_out)
		fprintf(out, "  and %zu more runs, which --json lists\n",
			left_out);
}

void print_ledgers(FILE *out, const struct prof_report *report)
{
	const struct prof_capture_stream *stream;
	const struct prof_capture_run *run;
	size_t end = 0;

	for (size_t i = 0; (stream = prof_reader_stream(report->reader, i));
	     i++) {
		size_t first = end;

		if (stream->flags & PROF_CAPTURE_AUXILIARY)
			continue;
		print_stream(out, stream, i);
		print_remarks(out, stream);
		while ((run = prof_reader_run(report->reader, end)) &&
		       run->stream <= i)
			end++;
		if (end > first)
			print_runs(out, report, first, end);
		print_losses(out, json_object_get(report->document, "losses"),
			     i);
	}
	if (prof_reader_outcome(report->reader)->unlisted)
		fprintf(out,
			"\nRuns that count in the verdict, but to save memory in no table or advice: %" PRIu64
			"\n",
			prof_reader_outcome(report->reader)->unlisted);
}
