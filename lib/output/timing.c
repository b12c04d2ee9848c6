// SPDX-License-Identifier: MIT
/* Stage timings as text and as JSON. */
#include <inttypes.h>
#include <stdio.h>

#include "cli.h"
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

const char *format_duration(char buf[DURATION_SIZE], uint64_t ns)
{
	static const char *const units[] = { "ns", "us", "ms", "s" };
	double value = (double)ns;
	size_t unit = 0;
	int decimals;

	for (; value >= 999.5 && unit < ARRAY_SIZE(units) - 1; unit++)
		value /= 1000;
	decimals = unit ? (value < 99.95) + (value < 9.995) : 0;
	snprintf(buf, DURATION_SIZE, "%.*f %s", decimals, value, units[unit]);
	return buf;
}

void timing_print_heading(const char *label, int width)
{
	printf("  %-*s %12s %10s %10s %10s\n", width, label, "count", "p50",
	       "p99", "max");
}

void timing_print_row(const char *name, int width, const struct timing *timing)
{
	char p50[DURATION_SIZE] = "-", p99[DURATION_SIZE] = "-";
	char max[DURATION_SIZE] = "-";

	if (timing->count) {
		format_duration(p50, timing->p50_ns);
		format_duration(p99, timing->p99_ns);
		format_duration(max, timing->max_ns);
	}
	printf("  %-*s %12" PRIu64 " %10s %10s %10s\n", width, name,
	       timing->count, p50, p99, max);
}

static uint64_t bar_limit(unsigned int bar)
{
	return bar < 63 ? UINT64_C(1) << bar : INT64_MAX;
}

static void print_histogram(const char *name, const struct timing *timing)
{
	static const char marks[BAR_WIDTH + 1] =
		"########################################";
	char limit[DURATION_SIZE];
	uint64_t tallest = 1;
	unsigned int bar;

	for (bar = 0; bar < TIMING_BARS; bar++)
		if (timing->bars[bar] > tallest)
			tallest = timing->bars[bar];

	printf("\n  %s\n", name);
	for (bar = 0; bar < TIMING_BARS; bar++) {
		uint64_t count = timing->bars[bar];

		if (count)
			printf("    < %8s %12" PRIu64 " %.*s\n",
			       format_duration(limit, bar_limit(bar)), count,
			       (int)(1 + count * (BAR_WIDTH - 1) / tallest),
			       marks);
	}
}

static void print_blame(const char *label, const struct stream_timing *stream,
			unsigned int point)
{
	char p50[DURATION_SIZE];

	if (point)
		printf("  %s: %s (%s), median %s\n", label, stage_name(point),
		       meanings[point],
		       format_duration(p50, stream->stages[point].p50_ns));
}

static void print_stream(const struct stream_timing *stream, bool histograms)
{
	const struct prof_stream_value *info = &stream->info;
	unsigned int point, slowest = timing_slowest(stream);

	printf("Stream %" PRIu64, stream->id);
	if (info->pid) {
		printf(", pid %u, ", info->pid);
		text_print(stdout, info->comm, sizeof(info->comm));
	}
	putchar('\n');

	for (point = 0; histograms && point < PROF_JOURNEY_POINTS; point++)
		if (stream->stages[point].count)
			print_histogram(stage_name(point),
					&stream->stages[point]);
	if (histograms)
		putchar('\n');

	timing_print_heading("stage", NAME_WIDTH);
	for (point = 0; point < PROF_JOURNEY_POINTS; point++)
		if (stage_name(point))
			timing_print_row(stage_name(point), NAME_WIDTH,
					 &stream->stages[point]);

	printf("  Read-backs: %llu old, %llu new, %llu unknown\n",
	       info->readback_old, info->readback_new, info->readback_unknown);
	printf("  Quarantines: %llu; starved lanes: %llu; points not joined: %llu\n",
	       info->quarantines, info->starved_lanes, info->unjoined);
	print_blame("Slowest stage", stream, slowest);
	if (stage_is_wait(slowest))
		print_blame("Slowest work", stream,
			    timing_slowest_work(stream));
}

void timings_print(const struct timings *timings, bool histograms)
{
	size_t i;

	for (i = 0; i < timings->count; i++) {
		putchar('\n');
		print_stream(&timings->streams[i], histograms);
	}
}

static json_t *duration_json(const struct timing *timing, uint64_t ns)
{
	if (!timing->count)
		return json_null();
	return json_integer(ns < INT64_MAX ? (json_int_t)ns : INT64_MAX);
}

json_t *timing_json(const struct timing *timing)
{
	json_t *bars = json_array();
	unsigned int bar;

	for (bar = 0; bar < TIMING_BARS; bar++)
		if (timing->bars[bar])
			json_array_append_new(bars,
					      json_pack("{sIsI}", "under_ns",
							(json_int_t)
								bar_limit(bar),
							"count",
							(json_int_t)timing
								->bars[bar]));
	return json_pack("{sIsosososo}", "count", (json_int_t)timing->count,
			 "p50_ns", duration_json(timing, timing->p50_ns),
			 "p99_ns", duration_json(timing, timing->p99_ns),
			 "max_ns", duration_json(timing, timing->max_ns),
			 "histogram", bars);
}

static json_t *stream_json(const struct stream_timing *stream)
{
	const struct prof_stream_value *info = &stream->info;
	json_t *stages = json_object(), *pid = NULL, *comm = NULL;
	unsigned int point;

	for (point = 0; point < PROF_JOURNEY_POINTS; point++)
		if (stage_name(point))
			json_object_set_new(stages, stage_name(point),
					    timing_json(&stream->stages[point]));
	if (info->pid) {
		pid = json_integer(info->pid);
		comm = cli_json_text(info->comm, sizeof(info->comm));
	}
	return json_pack("{sI so? so? ss? ss? so s{sIsIsI} sI sI sI}", "stream",
			 (json_int_t)stream->id, "pid", pid, "program", comm,
			 "slowest", stage_name(timing_slowest(stream)),
			 "slowest_work",
			 stage_name(timing_slowest_work(stream)), "stages",
			 stages, "readbacks", "old",
			 (json_int_t)info->readback_old, "new",
			 (json_int_t)info->readback_new, "unknown",
			 (json_int_t)info->readback_unknown, "quarantines",
			 (json_int_t)info->quarantines, "starved_lanes",
			 (json_int_t)info->starved_lanes, "unjoined",
			 (json_int_t)info->unjoined);
}

json_t *timings_json(const struct timings *timings)
{
	json_t *streams = json_array();
	size_t i;

	for (i = 0; i < timings->count; i++)
		json_array_append_new(streams,
				      stream_json(&timings->streams[i]));
	return streams;
}
