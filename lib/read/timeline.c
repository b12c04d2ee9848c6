// SPDX-License-Identifier: MIT
/* Puts all streams on one timeline, and says what is odd about their clocks. */
#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/scale.h"
#include "read/reader.h"

/* Real time and monotonic time are slewed alike, so only a step parts them. */
#define LEAST_STEP_NS 10000000LL

int prof_timeline_note(struct prof_reader *reader, uint32_t index,
		       const struct prof_buffer *buffer, struct reader_run *run)
{
	const struct prof_kind *kinds =
		reader->streams[index].description.stream.kinds;
	struct prof_roles roles;
	uint64_t *slot;

	if (buffer->flags & PROF_BUFFER_SALVAGED || !buffer->published)
		return 0;
	if (run) {
		run->first_published = MIN(run->first_published ?: UINT64_MAX,
					   buffer->published);
		run->last_published =
			MAX(run->last_published, buffer->published);
	}
	prof_roles_find(&roles, &kinds[buffer->kind]);
	if (!prof_roles_narrow(&roles))
		return 0;
	slot = prof_map_insert(&reader->published, prof_lane_key(index, buffer),
			       buffer->seq);
	if (!slot)
		return -ENOMEM;
	*slot = buffer->published;
	return 0;
}

static int64_t offset_of(const struct prof_point *point)
{
	return (int64_t)(point->ns - point->ticks);
}

static int compare_offsets(const void *a, const void *b)
{
	int64_t left = offset_of(a), right = offset_of(b);

	return (left > right) - (left < right);
}

static void sort_offsets(struct prof_curve *real)
{
	if (real->count)
		qsort(real->points, real->count, sizeof(*real->points),
		      compare_offsets);
}

static uint64_t distance(uint64_t a, uint64_t b)
{
	return MIN(a - b, b - a);
}

/* Whether any pair of @own puts real time where one of @other might. */
static bool offsets_meet(const struct prof_curve *own,
			 const struct prof_curve *other)
{
	const struct prof_point *a = own->points, *b = other->points;

	if (offset_of(a) > offset_of(b))
		return offset_of(a) <= offset_of(b + other->count - 1) ||
		       distance(offset_of(a), offset_of(b + other->count -
							1)) <= LEAST_STEP_NS;
	return offset_of(b) <= offset_of(a + own->count - 1) ||
	       distance(offset_of(b), offset_of(a + own->count - 1)) <=
		       LEAST_STEP_NS;
}

/* One boot has several monotonic clocks, if it has time namespaces. */
static bool share_clock(const struct reader_stream *own,
			const struct reader_stream *other)
{
	return prof_boot_key(&own->description.stream) ==
		       prof_boot_key(&other->description.stream) &&
	       (!own->real.count || !other->real.count ||
		offsets_meet(&own->real, &other->real));
}

/* Streams on one monotonic clock share a curve, so that they stay in step. */
static int join_clocks(struct prof_reader *reader)
{
	struct reader_stream *streams = reader->streams;
	size_t count = 0,
	       *firsts = calloc(reader->info.streams, sizeof(size_t));

	if (!firsts)
		return -ENOMEM;
	/* Those with no real time go last, or they would join what is apart. */
	for (size_t n = 0; n < 2 * reader->info.streams; n++) {
		size_t index = n % reader->info.streams, at = 0;
		struct reader_stream *own = &streams[index];

		if (!own->real.count == (n == index))
			continue;
		sort_offsets(&own->real);
		while (at < count && !share_clock(own, &streams[firsts[at]]))
			at++;
		if (at == count)
			firsts[count++] = index;
		own->boot = firsts[at];
	}
	free(firsts);
	reader->info.real_time = count > 1;
	for (size_t index = 0; index < reader->info.streams; index++) {
		const struct reader_stream *own = &streams[index];

		for (size_t i = 0; own->boot != index && i < own->real.count;
		     i++)
			if (!prof_curve_add(&streams[own->boot].real,
					    own->real.points[i].ticks,
					    own->real.points[i].ns))
				return -ENOMEM;
	}
	return 0;
}

/* A step must not stretch what spans it. Returns how many pairs it left out. */
static size_t drop_steps(struct prof_curve *real)
{
	size_t count = real->count;
	struct prof_point usual;

	if (!count)
		return 0;
	sort_offsets(real);
	usual = real->points[count / 2];
	real->count = 0;
	for (size_t i = 0; i < count; i++)
		if (distance(offset_of(&real->points[i]), offset_of(&usual)) <=
		    LEAST_STEP_NS)
			real->points[real->count++] = real->points[i];
	return count - real->count;
}

static void judge_clock(const struct prof_reader *reader,
			struct reader_stream *own)
{
	struct prof_capture_stream *about = &own->description.stream;
	const struct prof_counter *counter = &own->counter;

	if ((about->clock != PROF_CLOCK_MONOTONIC && !counter->pairs.count) ||
	    (reader->info.real_time && !reader->streams[own->boot].real.count))
		about->flags |= PROF_CAPTURE_UNPAIRED;
	if (reader->info.real_time && reader->streams[own->boot].stepped)
		about->flags |= PROF_CAPTURE_STEPPED;
	if (counter->nr_epochs > 1)
		about->flags |= PROF_CAPTURE_JUMPED;
	if (counter->wrap)
		about->flags |= PROF_CAPTURE_WRAPPED;
	if (counter->off_rate)
		about->flags |= PROF_CAPTURE_OFF_RATE;
}

static void judge_run(struct prof_reader *reader, const struct reader_run *run)
{
	struct reader_stream *own = &reader->streams[run->run.stream];

	if (run->first_published &&
	    (prof_run_adrift(reader, run, run->first_published) ||
	     prof_run_adrift(reader, run, run->last_published)))
		own->description.stream.flags |= PROF_CAPTURE_ADRIFT;
}

int prof_timeline_settle(struct prof_reader *reader)
{
	size_t i;

	if (join_clocks(reader))
		return -ENOMEM;
	for (i = 0; i < reader->info.streams; i++) {
		struct reader_stream *own = &reader->streams[i];
		struct prof_curve *pairs = &own->counter.pairs;
		uint64_t hz = own->description.stream.tick_hz;

		own->born_ns = PROF_UNKNOWN;
		for (size_t n = 0; n < pairs->count; n++)
			own->born_ns = MIN(own->born_ns, pairs->points[n].ns);
		if (own->description.stream.clock == PROF_CLOCK_MONOTONIC) {
			prof_curve_free(pairs);
			hz = PROF_NS_PER_S;
		}
		if (!prof_counter_finish(&own->counter, hz))
			return -ENOMEM;
		own->stepped = drop_steps(&own->real);
		prof_curve_finish(&own->real, PROF_NS_PER_S);
		/* The two keep one rate, and what the pairs say of that is error. */
		own->real.slope = (struct prof_point){ 1, 1 };
	}
	for (i = 0; i < reader->info.runs; i++) {
		struct reader_run *run = &reader->runs[i];
		uint64_t *born_ns = &reader->streams[run->run.stream].born_ns;

		run->begin_ns = run->run.begin_ns;
		run->end_ns = run->run.end_ns;
		*born_ns = MIN(*born_ns, run->begin_ns);
	}
	for (i = 0; i < reader->info.streams; i++)
		judge_clock(reader, &reader->streams[i]);
	for (i = 0; i < reader->info.runs; i++)
		judge_run(reader, &reader->runs[i]);
	return 0;
}

uint64_t prof_reader_time(const struct prof_reader *reader, uint32_t stream,
			  uint64_t monotonic_ns)
{
	if (!reader->info.real_time)
		return MIN(monotonic_ns, (uint64_t)INT64_MAX);
	return prof_curve_ns(prof_real_curve(reader, stream), monotonic_ns);
}

bool prof_reader_anchor(const struct prof_reader *reader,
			struct prof_clock_pair *pair)
{
	for (uint32_t i = 0; i < reader->info.streams; i++) {
		const struct prof_curve *real = prof_real_curve(reader, i);

		if (!real->count)
			continue;
		pair->monotonic_ns = real->points->ticks;
		pair->real_ns = real->points->ns;
		pair->ticks = pair->monotonic_ns +
			      reader->streams[reader->streams[i].boot]
				      .description.stream.suspended_ns;
		return true;
	}
	return false;
}

const char *prof_clock_warning(uint32_t flag)
{
	static const struct {
		uint32_t flag;
		const char *text;
	} warnings[] = {
		{ PROF_CAPTURE_UNPAIRED,
		  "its clock was never paired, so its times have no known origin" },
		{ PROF_CAPTURE_JUMPED,
		  "its clock restarted or jumped between two pairs; times that fit both sides, or neither, are flagged" },
		{ PROF_CAPTURE_WRAPPED,
		  "its clock wraps; times in a run that outlasts a lap are flagged" },
		{ PROF_CAPTURE_OFF_RATE,
		  "its clock does not keep the rate of tick_hz, so times between two pairs are estimates" },
		{ PROF_CAPTURE_ADRIFT,
		  "its clock pairs put records outside their runs: pair the clock after each restart, and at the end" },
		{ PROF_CAPTURE_STEPPED,
		  "its host's clock was set or suspended, so some of its times are shifted against other hosts'" },
	};

	for (size_t i = 0; i < sizeof(warnings) / sizeof(*warnings); i++)
		if (flag == warnings[i].flag)
			return warnings[i].text;
	return NULL;
}
