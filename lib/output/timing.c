// SPDX-License-Identifier: MIT
/* Stage timings as text. */
#include <inttypes.h>
#include <stdio.h>

#include "analysis/timing.h"
#include "output/text.h"

#define NAME_WIDTH 10
#define BAR_WIDTH 40

static const char *const meanings[PROF_JOURNEY_POINTS] = {
	[PROF_POINT_DOORBELL] = "from publishing to ringing the doorbell",
	[PROF_POINT_WAKEUP] = "waking the drain",
	[PROF_POINT_LOOK] = "waiting in the ready ring",
	[PROF_POINT_PEEK] = "reading the tail and the descriptor",
	[PROF_POINT_COPY] = "copying the payload",
	[PROF_POINT_ACK] = "writing the head",
	[PROF_POINT_REFILL] = "refilling the lane",
	[PROF_POINT_DELIVER] = "waiting for the collector",
	[PROF_POINT_DONE] = "inside the collector",
};

void timing_print_heading(FILE *out, const char *label, int width)
{
	fprintf(out, "  %-*s %12s %10s %10s %10s\n", width, label, "count",
		"p50", "p99", "max");
}

void timing_print_row(FILE *out, const char *name, int width,
		      const struct prof_timing *timing)
{
	char p50[PROF_DURATION_SIZE] = "-", p99[PROF_DURATION_SIZE] = "-";
	char max[PROF_DURATION_SIZE] = "-";

	if (timing->count) {
		prof_duration_text(p50, timing->p50_ns);
		prof_duration_text(p99, timing->p99_ns);
		prof_duration_text(max, timing->max_ns);
	}
	fprintf(out, "  %-*s %12" PRIu64 " %10s %10s %10s\n", width, name,
		timing->count, p50, p99, max);
}

static void print_histogram(FILE *out, const char *name,
			    const struct prof_timing *timing)
{
	static const char marks[BAR_WIDTH + 1] =
		"########################################";
	char limit[PROF_DURATION_SIZE];
	uint64_t tallest = 1;
	unsigned int bar;

	for (bar = 0; bar < PROF_TIMING_BARS; bar++)
		if (timing->bars[bar] > tallest)
			tallest = timing->bars[bar];

	fprintf(out, "\n  %s\n", name);
	for (bar = 0; bar < PROF_TIMING_BARS; bar++) {
		uint64_t count = timing->bars[bar];

		if (count)
			fprintf(out, "    < %8s %12" PRIu64 " %.*s\n",
				prof_duration_text(limit, bar_limit(bar)),
				count,
				(int)(1 + count * (BAR_WIDTH - 1) / tallest),
				marks);
	}
}

static void print_blame(FILE *out, const char *label,
			const struct prof_stream_timing *stream,
			unsigned int point)
{
	char p50[PROF_DURATION_SIZE];

	if (point)
		fprintf(out, "  %s: %s (%s), median %s\n", label,
			prof_stage_name(point), meanings[point],
			prof_duration_text(p50, stream->stages[point].p50_ns));
}

static void print_stream(FILE *out, const struct prof_stream_timing *stream,
			 bool histograms)
{
	unsigned int point, slowest = prof_timing_slowest(stream);

	fprintf(out, "Stream %" PRIu64, stream->id);
	if (stream->pid) {
		fprintf(out, ", pid %u, ", stream->pid);
		prof_text_print(out, stream->program, sizeof(stream->program));
	}
	putc('\n', out);

	for (point = 0; histograms && point < PROF_JOURNEY_POINTS; point++)
		if (stream->stages[point].count)
			print_histogram(out, prof_stage_name(point),
					&stream->stages[point]);
	if (histograms)
		putc('\n', out);

	timing_print_heading(out, "stage", NAME_WIDTH);
	for (point = 0; point < PROF_JOURNEY_POINTS; point++)
		if (prof_stage_name(point))
			timing_print_row(out, prof_stage_name(point),
					 NAME_WIDTH, &stream->stages[point]);

	fprintf(out,
		"  Read-backs: %" PRIu64 " old, %" PRIu64 " new, %" PRIu64
		" unknown\n",
		stream->readback_old, stream->readback_new,
		stream->readback_unknown);
	fprintf(out,
		"  Quarantines: %" PRIu64 "; starved lanes: %" PRIu64
		"; points not joined: %" PRIu64 "\n",
		stream->quarantines, stream->starved_lanes, stream->unjoined);
	print_blame(out, "Slowest stage", stream, slowest);
	if (prof_stage_is_wait(slowest))
		print_blame(out, "Slowest work", stream,
			    prof_timing_slowest_work(stream));
}

void prof_timings_print(FILE *out, const struct prof_timings *timings,
			bool histograms)
{
	size_t i;

	for (i = 0; i < timings->count; i++) {
		putc('\n', out);
		print_stream(out, &timings->streams[i], histograms);
	}
}
