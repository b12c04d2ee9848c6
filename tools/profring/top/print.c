// SPDX-License-Identifier: MIT
/* Draws top's picture, for a terminal or a log. */
#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <string.h>
#include <time.h>

#include "cli.h"
#include "top/view.h"

#define INDENT 2

enum column {
	QUEUE,
	RECORDS,
	BUFFERS,
	BYTES,
	FILL,
	FREE,
	STARVED,
	WAKEUPS,
	LOSS_RATE,
	LOST,
	COLUMNS
};

/* A narrow terminal keeps the columns of the lowest @rank. */
static const struct {
	const char *title;
	int width, rank;
} columns[COLUMNS] = {
	[QUEUE] = { "QUEUE", 5, 0 },	  [RECORDS] = { "REC/s", 8, 1 },
	[BUFFERS] = { "BUF/s", 8, 7 },	  [BYTES] = { "BYTES/s", 9, 9 },
	[FILL] = { "FILL", 10, 3 },	  [FREE] = { "FREE", 6, 4 },
	[STARVED] = { "STARVE/s", 9, 6 }, [WAKEUPS] = { "WAKE/s", 7, 5 },
	[LOSS_RATE] = { "LOST/s", 8, 8 }, [LOST] = { "LOST", 8, 2 },
};

struct page {
	FILE *out;
	int width;
	int ranks; /* of the columns that fit */
	int used; /* of the line that is being filled with phrases */
};

/* A queue and the shard that drains it, or the sums of all. */
struct reading {
	const struct prof_queue_stats *queue;
	const struct prof_shard_stats *shard;
	uint64_t ns;
};

static int ranks_that_fit(int width)
{
	int rank, i;

	for (width -= INDENT, rank = 0; rank < COLUMNS; rank++) {
		for (i = 0; i < COLUMNS; i++)
			width -= columns[i].rank == rank ? columns[i].width : 0;
		if (width < 0)
			break;
	}
	return rank;
}

/* Adds to a paragraph, which breaks between phrases. */
static __printf(2, 3) void phrase(struct page *page, const char *fmt, ...)
{
	char text[160];
	va_list args;
	int length;

	va_start(args, fmt);
	length = vsnprintf(text, sizeof(text), fmt, args);
	va_end(args);
	if (!page->used) {
		page->used = fprintf(page->out, "%*s%s", INDENT, "", text);
	} else if (page->used + length + 2 > page->width) {
		page->used =
			fprintf(page->out, "\n%*s%s", 2 * INDENT, "", text);
		page->used--;
	} else {
		page->used += fprintf(page->out, "  %s", text);
	}
}

static void end_paragraph(struct page *page)
{
	if (page->used)
		fputc('\n', page->out);
	page->used = 0;
}

static void print_cells(struct page *page, char cells[][2 * FIGURE_SIZE])
{
	int i;

	fprintf(page->out, "%*s%-*s", INDENT, "", columns[QUEUE].width,
		cells[QUEUE]);
	for (i = QUEUE + 1; i < COLUMNS; i++)
		if (columns[i].rank < page->ranks)
			fprintf(page->out, " %*s", columns[i].width - 1,
				cells[i]);
	fputc('\n', page->out);
}

/* Anything that happened at all shows as at least one a second. */
static uint64_t rate(uint64_t now, uint64_t before, uint64_t ns)
{
	double value = (double)(now - before) * 1e9 / (double)ns;

	if (!prof_count_known(now) || now < before || value >= 0x1p63)
		return PROF_UNKNOWN;
	return value > 0 && value < 1 ? 1 : (uint64_t)(value + 0.5);
}

static void format_rates(char cells[][2 * FIGURE_SIZE],
			 const struct reading *now, const struct reading *old)
{
	const struct prof_queue_stats *a = now->queue, *b = old->queue;
	uint64_t ns = now->ns - old->ns;

	format_count(cells[RECORDS], rate(a->delivered, b->delivered, ns));
	format_count(cells[BUFFERS],
		     rate(a->delivered_buffers, b->delivered_buffers, ns));
	format_bytes(cells[BYTES], rate(a->bytes, b->bytes, ns));
	format_count(cells[STARVED], rate(a->starved, b->starved, ns));
	format_count(cells[LOSS_RATE], rate(total_lost(a), total_lost(b), ns));
	format_count(cells[WAKEUPS],
		     rate(now->shard->wakeups, old->shard->wakeups, ns));
}

/* @index is -1 for the sums. */
static struct reading reading_of(const struct prof_stream_summary *stream,
				 int index)
{
	if (index < 0)
		return (struct reading){ &stream->queues, &stream->shards,
					 stream->sampled_ns };
	return (struct reading){ &stream->queue[index],
				 &stream->shard[index % stream->page.shards],
				 stream->sampled_ns };
}

/* The two words are written at different times, so they may cross. */
static uint64_t free_buffers(const struct prof_queue_stats *queue)
{
	if (!prof_count_known(queue->offered) || !prof_count_known(queue->fill))
		return PROF_UNKNOWN;
	return queue->offered > queue->fill ? queue->offered - queue->fill : 0;
}

static void print_row(struct page *page,
		      const struct prof_stream_summary *stream,
		      const struct prof_stream_summary *before, int index)
{
	char cells[COLUMNS][2 * FIGURE_SIZE], fill[FIGURE_SIZE];
	const struct reading now = reading_of(stream, index);
	const struct prof_queue_stats *queue = now.queue;
	uint64_t slots = stream->page.ready_slots;
	int i;

	for (i = 0; i < COLUMNS; i++)
		strcpy(cells[i], "-");
	if (before) {
		const struct reading old = reading_of(before, index);

		format_rates(cells, &now, &old);
	}
	snprintf(cells[QUEUE], sizeof(*cells), index < 0 ? "all" : "%d", index);
	slots *= index < 0 ? stream->page.queues : 1;
	snprintf(cells[FILL], sizeof(*cells), "%s/%" PRIu64,
		 format_count(fill, queue->fill), slots);
	format_count(cells[FREE], free_buffers(queue));
	format_count(cells[LOST], total_lost(queue));
	print_cells(page, cells);
}

static void print_troubles(struct page *page, uint32_t index,
			   const struct prof_queue_stats *queue)
{
	char count[FIGURE_SIZE];
	uint32_t cause;

	if (!queue->health && !queue->unattributed_buffers &&
	    !total_lost(queue) && !queue->drops_lag)
		return;
	phrase(page, "Queue %u:", index);
	if (queue->health)
		phrase(page, "%s",
		       prof_queue_health_name(queue->health) ?: "health ?");
	if (queue->losing)
		phrase(page, "losing records");
	for (cause = 0; cause < PROF_CAUSE_SLOTS; cause++)
		if (queue->lost[cause])
			phrase(page, "%s %s", prof_cause_name(cause) ?: "other",
			       format_count(count, queue->lost[cause]));
	if (queue->unattributed_buffers)
		phrase(page, "unattributed buffers %s",
		       format_count(count, queue->unattributed_buffers));
	if (queue->drops_lag)
		phrase(page, "drops may show late");
	end_paragraph(page);
}

static void print_latency(struct page *page, const struct latency *latency)
{
	char p50[PROF_DURATION_SIZE], p99[PROF_DURATION_SIZE];
	struct prof_stream_timing timed = { 0 };
	unsigned int point, slowest;

	memcpy(timed.stages, latency->stages, sizeof(timed.stages));
	slowest = prof_timing_slowest(&timed);
	phrase(page, "Stages, p50/p99:");
	for (point = 0; point < PROF_JOURNEY_POINTS; point++)
		if (timed.stages[point].count)
			phrase(page, "%s %s/%s", prof_stage_name(point),
			       prof_duration_text(p50,
						  timed.stages[point].p50_ns),
			       prof_duration_text(p99,
						  timed.stages[point].p99_ns));
	if (!slowest)
		phrase(page, "no buffer timed yet");
	else
		phrase(page, "slowest: %s", prof_stage_name(slowest));
	if (prof_stage_is_wait(slowest) && prof_timing_slowest_work(&timed))
		phrase(page, "slowest work: %s",
		       prof_stage_name(prof_timing_slowest_work(&timed)));
	end_paragraph(page);
}

static void print_summary(struct page *page,
			  const struct prof_stream_summary *stream)
{
	const struct prof_stats_page *stats = &stream->page;
	char a[FIGURE_SIZE], b[FIGURE_SIZE];
	uint32_t verdict;

	phrase(page, "%s link, %s, %s", or_unknown(prof_link_name(stats->link)),
	       or_unknown(prof_mode_name(stats->mode)),
	       or_unknown(prof_wait_name(stats->wait)));
	phrase(page, "buffers %s, spare %s",
	       format_count(a, stats->pool_buffers),
	       format_count(b, stream->shards.spares));
	phrase(page, "runs %s", format_count(a, stats->runs_begun));
	for (verdict = PROF_VERDICTS; verdict--;)
		if (stats->runs_ended[verdict])
			phrase(page, "%s %s", prof_verdict_name(verdict),
			       format_count(a, stats->runs_ended[verdict]));
	end_paragraph(page);
}

static void print_stream(struct page *page, const struct view *view,
			 const struct prof_stream_summary *stream)
{
	const struct prof_stream_summary *before = view_before(view, stream);
	const struct latency *latency = view_latency(view, stream->id);
	char titles[COLUMNS][2 * FIGURE_SIZE];
	int i, queues = (int)stream->page.queues;

	fprintf(page->out, "\nStream %" PRIu64 " on %s, ", stream->id,
		stream->device);
	if (stream->pid)
		fprintf(page->out, "pid %u, ", stream->pid);
	prof_text_print(page->out, stream->program, SIZE_MAX);
	fputc('\n', page->out);
	if (stream->flags & PROF_ENTRY_DETACHED)
		phrase(page, "Its device has gone.");
	if (stream->error) {
		phrase(page, "Unknown: %s.", prof_stream_trouble(stream));
		end_paragraph(page);
		return;
	}

	print_summary(page, stream);
	if (latency)
		print_latency(page, latency);
	for (i = 0; i < COLUMNS; i++)
		snprintf(titles[i], sizeof(*titles), "%s", columns[i].title);
	print_cells(page, titles);
	for (i = queues > 1 ? -1 : 0; i < queues; i++)
		print_row(page, stream, before, i);
	for (i = 0; i < queues; i++)
		print_troubles(page, i, &stream->queue[i]);
}

static void print_title(FILE *out, const struct view *view)
{
	char clock[16] = "", interval[PROF_DURATION_SIZE];
	const struct prof_stream_summary *stream;
	size_t i, live = 0, orphans = 0;
	time_t now = time(NULL);
	struct tm local;

	for (i = 0; (stream = prof_survey_stream(view->now, i)); i++) {
		live += stream->state == PROF_STATE_LIVE;
		orphans += stream->state == PROF_STATE_ORPHAN;
	}
	if (localtime_r(&now, &local))
		strftime(clock, sizeof(clock), "%T", &local);
	fprintf(out, "profring top  %s  %zu live, %zu orphaned  every %s\n",
		clock, live, orphans,
		prof_duration_text(interval, view->interval_ns));
}

static const char *probes_hint(int err)
{
	if (err == -ENOENT)
		return "run 'sudo profring stages start'";
	if (err == -EACCES || err == -EPERM)
		return "run 'profring stages start' and top as root";
	if (err == -ENOPKG)
		return "this command was built without the probes";
	if (err == -EPROTO)
		return "stop and start the probes";
	return strerror(-err);
}

void view_print(FILE *out, const struct view *view, int width)
{
	struct page page = { out, width, ranks_that_fit(width), 0 };
	const struct prof_device_summary *device;
	const struct prof_stream_summary *stream;
	size_t i, shown = 0;

	print_title(out, view);
	for (i = 0; (device = prof_survey_device(view->now, i)); i++)
		if (device->error)
			fprintf(out, "%s: %s\n", device->path,
				prof_device_trouble(device));
	for (i = 0; (stream = prof_survey_stream(view->now, i)); i++) {
		if (view_shows(view, stream)) {
			print_stream(&page, view, stream);
			shown++;
		}
	}

	fputc('\n', out);
	if (shown)
		fputs("A producer's drops are counted when their run is cut.\n",
		      out);
	else if (view->only)
		fprintf(out, "Stream %" PRIu64 " is not live.\n", view->only);
	else
		fputs("No live stream is in sight.\n", out);
	if (view->probes_error)
		fprintf(out, "For stage latency, %s.\n",
			probes_hint(view->probes_error));
}
