// SPDX-License-Identifier: MIT
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/error.h"
#include "analysis/join.h"

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

static unsigned int stamp_point(const struct prof_latrec_record *stamp)
{
	return prof_latrec_stage(stamp) - (unsigned int)PROF_POINT_STAMP_BASE;
}

static bool is_transport(const struct prof_latrec_record *stamp)
{
	unsigned int point = stamp_point(stamp);
	uint64_t seq = prof_latrec_seq(stamp);

	if (point < PROF_POINT_CUT_BEGIN)
		return seq & PROF_SEQ_BUFFER;
	if (point < PROF_JOURNEY_POINTS)
		return seq >> 32 == PROF_SEQ_CUT >> 32;
	return point < PROF_POINTS && !seq;
}

/* The ring ended, or changed, before the stamp that gives its position. */
static bool lacks_peek(const struct prof_latrec_record *stamp)
{
	return prof_latrec_stage(stamp) -
			       (unsigned int)PROF_POINT_EARLIER_BASE <
		       PROF_POINT_PEEK &&
	       prof_latrec_seq(stamp) & PROF_SEQ_BUFFER;
}

static int cannot_join(void)
{
	return prof_fail(-ENOMEM, "out of memory joining the stamps");
}

int prof_join_open(struct prof_join **out)
{
	*out = calloc(1, sizeof(**out));
	return *out ? 0 : cannot_join();
}

static int make_room(struct stamp_array *array, size_t more)
{
	struct prof_latrec_record *stamps =
		reallocarray(array->stamps, array->count + more + 1,
			     sizeof(*stamps));

	if (!stamps)
		return -ENOMEM;
	array->stamps = stamps;
	return 0;
}

int prof_join_add(struct prof_join *join, const struct prof_latrec_ring *ring)
{
	size_t i;

	if (make_room(&join->transport, ring->count) ||
	    make_room(&join->other, ring->count))
		return cannot_join();
	join->partial |= !ring->overwritten_known || ring->overwritten;
	for (i = 0; i < ring->count; i++) {
		const struct prof_latrec_record *stamp = &ring->stamps[i];

		if (is_transport(stamp))
			join->transport.stamps[join->transport.count++] =
				*stamp;
		else if (prof_latrec_seq(stamp) &&
			 prof_latrec_stage(stamp) != PROF_STAMP_LOAD &&
			 !lacks_peek(stamp))
			join->other.stamps[join->other.count++] = *stamp;
	}
	return 0;
}

int prof_join_leg(struct prof_join *join, uint8_t from, uint8_t to,
		  const char *name)
{
	struct hop *leg = &join->legs[join->nr_legs];

	if (from == to)
		return prof_fail(-EINVAL, "a leg joins two different stages");
	if (join->nr_legs == JOIN_MAX_LEGS)
		return prof_fail(-E2BIG, "there can be at most %d legs",
				 JOIN_MAX_LEGS);
	*leg = (struct hop){ .from = from,
			     .to = to,
			     .name = name ? strdup(name) : NULL };
	if (name && !leg->name)
		return cannot_join();
	join->nr_legs++;
	return 0;
}

void prof_join_close(struct prof_join *join)
{
	if (!join)
		return;
	for (size_t i = 0; i < join->nr_legs; i++)
		free(join->legs[i].name);
	free(join->transport.stamps);
	free(join->other.stamps);
	free(join);
}

/* Ties in time go by stage id, which programs give out in order. */
static int compare_times(const void *a, const void *b)
{
	const struct prof_latrec_record *left = a, *right = b;
	int order = COMPARE(left->ns, right->ns);

	return order ?:
		       COMPARE(prof_latrec_stage(left),
			       prof_latrec_stage(right));
}

static int compare_journeys(const struct prof_latrec_record *left,
			    const struct prof_latrec_record *right)
{
	int order = COMPARE(left->aux, right->aux);

	order = order ?:
			COMPARE(prof_latrec_seq(left) >> 32,
				prof_latrec_seq(right) >> 32);
	return order ?: COMPARE(left->aux2, right->aux2);
}

static int compare_transport(const void *a, const void *b)
{
	return compare_journeys(a, b) ?: compare_times(a, b);
}

static int compare_other(const void *a, const void *b)
{
	return COMPARE(prof_latrec_seq(a), prof_latrec_seq(b)) ?:
		       compare_times(a, b);
}

static void sort_stamps(struct stamp_array *array,
			int (*compare)(const void *, const void *))
{
	if (array->count)
		qsort(array->stamps, array->count, sizeof(*array->stamps),
		      compare);
}

bool journey_stage(const struct journey *journey, unsigned int point,
		   uint64_t *ns)
{
	uint64_t start = prof_stage_start(journey->ns, point);
	uint64_t end = journey->ns[point];

	*ns = end > start ? end - start : 0;
	return start && end && prof_stage_name(point);
}

/* Fills @journey from the sorted stamps at @first. Returns the next's first. */
static size_t take_journey(const struct stamp_array *array, size_t first,
			   struct journey *journey)
{
	const struct prof_latrec_record *stamps = array->stamps;
	size_t i;

	*journey = (struct journey){
		.stream = stamps[first].aux,
		.queue = prof_latrec_seq(&stamps[first]) >>
				 PROF_SEQ_QUEUE_SHIFT &
			 PROF_SEQ_QUEUE_MASK,
		.number = stamps[first].aux2,
	};
	for (i = first;
	     i < array->count && !compare_journeys(&stamps[first], &stamps[i]);
	     i++) {
		unsigned int point = stamp_point(&stamps[i]);

		/* A step that was tried again counts from the first try. */
		if (point < PROF_JOURNEY_POINTS && !journey->ns[point])
			journey->ns[point] = stamps[i].ns;
	}
	return i;
}

int join_journeys(struct prof_join *join,
		  int (*visit)(const struct journey *journey, void *arg),
		  void *arg)
{
	struct journey journey;
	size_t next = 0;
	int err = 0;

	sort_stamps(&join->transport, compare_transport);
	while (!err && next < join->transport.count) {
		bool is_event = !prof_latrec_seq(&join->transport.stamps[next]);

		next = take_journey(&join->transport, next, &journey);
		if (!is_event)
			err = visit(&journey, arg);
	}
	return err;
}

static void count_events(struct prof_stream_timing *stream,
			 const struct stamp_array *array)
{
	size_t i;

	for (i = 0; i < array->count; i++) {
		unsigned int point = stamp_point(&array->stamps[i]);

		stream->readback_old += point == PROF_POINT_READBACK_OLD;
		stream->readback_new += point == PROF_POINT_READBACK_NEW;
		stream->readback_unknown += point ==
					    PROF_POINT_READBACK_UNKNOWN;
		stream->quarantines += point == PROF_POINT_QUARANTINE;
		stream->starved_lanes += point == PROF_POINT_STARVED;
	}
}

/* @array holds one stream's sorted stamps, and @values has room for as many. */
static void time_stage(struct prof_stream_timing *stream, unsigned int point,
		       const struct stamp_array *array, uint64_t *values)
{
	size_t next = 0, count = 0;
	struct journey journey;

	while (next < array->count) {
		next = take_journey(array, next, &journey);
		if (journey_stage(&journey, point, &values[count]))
			count++;
		else if (journey.ns[point] && point > PROF_POINT_PEEK)
			stream->unjoined++;
	}
	timing_from_values(&stream->stages[point], values, count);
}

int join_timings(struct prof_join *join, struct prof_timings *timings)
{
	const struct stamp_array *all = &join->transport;
	uint64_t *values = calloc(all->count + 1, sizeof(*values));
	int err = values ? 0 : cannot_join();
	size_t first = 0;

	*timings = (struct prof_timings){ 0 };
	sort_stamps(&join->transport, compare_transport);
	while (!err && first < all->count) {
		struct stamp_array part = { all->stamps + first, 0 };
		struct prof_stream_timing *stream;
		unsigned int point;

		for (; first < all->count &&
		       all->stamps[first].aux == part.stamps->aux;
		     first++)
			part.count++;
		if (timings->count == JOIN_MAX_STREAMS) {
			err = prof_fail(-E2BIG,
					"the rings name over %d streams; read fewer",
					JOIN_MAX_STREAMS);
			break;
		}
		stream = prof_timings_add(timings, part.stamps->aux);
		if (!stream) {
			err = cannot_join();
			break;
		}
		count_events(stream, &part);
		for (point = 0; point < PROF_JOURNEY_POINTS; point++)
			if (prof_stage_name(point))
				time_stage(stream, point, &part, values);
	}
	free(values);
	if (err)
		prof_timings_free(timings);
	return err;
}

struct hop_time {
	uint16_t stages; /* from, then to */
	uint64_t ns;
};

static int compare_hop_times(const void *a, const void *b)
{
	const struct hop_time *left = a, *right = b;

	return COMPARE(left->stages, right->stages);
}

size_t join_unpaired(const struct prof_join *join, bool unpaired[JOIN_STAGES])
{
	size_t count = 0;

	memset(unpaired, 0, JOIN_STAGES * sizeof(*unpaired));
	for (size_t i = 0; !join->nr_legs && i < join->other.count; i++) {
		uint8_t stage = prof_latrec_stage(&join->other.stamps[i]);

		if (stage >= PROF_STAMP_USER || unpaired[stage])
			continue;
		unpaired[stage] = true;
		count++;
	}
	return count > 2 ? count : 0;
}

/* Other programs' stages never join ours, and each other only if they are two. */
static size_t time_hops(struct prof_join *join, struct hop_time *times)
{
	const struct prof_latrec_record *last[2] = { NULL, NULL };
	bool unpaired[JOIN_STAGES], ours_only = join_unpaired(join, unpaired);
	size_t i, count = 0;

	for (i = 0; i < join->other.count; i++) {
		const struct prof_latrec_record *to = &join->other.stamps[i];
		bool ours = prof_latrec_stage(to) >= PROF_STAMP_USER;
		const struct prof_latrec_record *from = last[ours];

		last[ours] = to;
		if (from && (ours || !ours_only) &&
		    prof_latrec_seq(from) == prof_latrec_seq(to))
			times[count++] = (struct hop_time){
				prof_latrec_stage(from) << 8 |
					prof_latrec_stage(to),
				to->ns - from->ns,
			};
	}
	qsort(times, count, sizeof(*times), compare_hop_times);
	return count;
}

/* Each end goes with the last start before it that has its sequence, once. */
static void time_leg(const struct stamp_array *array, struct hop *leg,
		     uint64_t *values)
{
	const struct prof_latrec_record *from = NULL;
	size_t count = 0;

	for (size_t i = 0; i < array->count; i++) {
		const struct prof_latrec_record *stamp = &array->stamps[i];
		uint8_t stage = prof_latrec_stage(stamp);

		leg->unmatched += stage == leg->from || stage == leg->to;
		if (stage == leg->from)
			from = stamp;
		if (stage != leg->to || !from ||
		    prof_latrec_seq(from) != prof_latrec_seq(stamp))
			continue;
		values[count++] = stamp->ns - from->ns;
		from = NULL;
	}
	leg->unmatched -= 2 * count;
	timing_from_values(&leg->timing, values, count);
}

static int join_legs(struct prof_join *join, struct hop **hops, size_t *count)
{
	uint64_t *values = calloc(join->other.count + 1, sizeof(*values));

	*hops = values ? calloc(join->nr_legs, sizeof(**hops)) : NULL;
	for (*count = 0; *hops && *count < join->nr_legs; ++*count) {
		(*hops)[*count] = join->legs[*count];
		time_leg(&join->other, &(*hops)[*count], values);
	}
	free(values);
	return *hops ? 0 : cannot_join();
}

static int join_neighbours(struct prof_join *join, struct hop **hops,
			   size_t *count)
{
	struct hop_time *times = calloc(join->other.count + 1, sizeof(*times));
	uint64_t *values = calloc(join->other.count + 1, sizeof(*values));
	size_t i, total, kinds = 1;

	*hops = NULL;
	*count = 0;
	if (!times || !values)
		goto out;
	total = time_hops(join, times);
	for (i = 1; i < total; i++)
		kinds += times[i].stages != times[i - 1].stages;
	*hops = calloc(kinds, sizeof(**hops));

	for (i = 0; *hops && i < total;) {
		struct hop *hop = &(*hops)[(*count)++];
		uint16_t stages = times[i].stages;
		size_t n = 0;

		for (; i < total && times[i].stages == stages; i++)
			values[n++] = times[i].ns;
		hop->from = stages >> 8;
		hop->to = stages;
		timing_from_values(&hop->timing, values, n);
	}
out:
	free(values);
	free(times);
	return *hops ? 0 : cannot_join();
}

int join_hops(struct prof_join *join, struct hop **hops, size_t *count)
{
	sort_stamps(&join->other, compare_other);
	return join->nr_legs ? join_legs(join, hops, count) :
			       join_neighbours(join, hops, count);
}
