// SPDX-License-Identifier: MIT
/* When a record happened. Every output takes its times from here. */
#include <sys/param.h>

#include "base/scale.h"
#include "read/field.h"
#include "read/time.h"

/* How far outside its run a stamp may lie, and how long before its stream. */
#define RUN_SLACK_NS 100000000ULL
#define STREAM_SLACK_NS (10 * PROF_NS_PER_S)
/* A run across more jumps than this has no times. */
#define MAX_EPOCHS 64

static const char flaw_jump[] = "lies at a jump of its clock";
static const char flaw_outside[] = "lies outside its run";

static uint64_t minus(uint64_t a, uint64_t b)
{
	return a - MIN(a, b);
}

static uint64_t plus(uint64_t a, uint64_t b)
{
	return a + MIN(b, UINT64_MAX - a);
}

static bool within(uint64_t ns, uint64_t from, uint64_t to, uint64_t slack)
{
	return ns >= minus(from, slack) && ns <= plus(to, slack);
}

static uint64_t epoch_ns(struct prof_timer *timer, size_t epoch, uint64_t ticks)
{
	if (timer->monotonic)
		return MIN(ticks, (uint64_t)INT64_MAX);
	if (timer->counter->nr_epochs > 1)
		return prof_curve_ns(&timer->counter->epochs[epoch], ticks);
	return prof_line_ns(&timer->line, timer->counter->epochs, ticks);
}

/* The ticks must fit one epoch alone. One that puts them in the run is better. */
static const char *across_jumps(struct prof_timer *timer, uint64_t ticks,
				uint64_t *ns)
{
	const struct prof_counter *counter = timer->counter;
	unsigned int best = 0, rivals = 0;

	for (size_t i = timer->first_epoch; i <= timer->last_epoch; i++) {
		const struct prof_curve *epoch = &counter->epochs[i];
		uint64_t at = epoch_ns(timer, i, ticks);
		uint64_t error = 2 * PROF_PAIR_ERROR_NS +
				 PROF_DRIFT(prof_curve_beyond(epoch, at));
		unsigned int fit;

		if (!within(at, i ? epoch->points[-1].ns : 0,
			    i + 1 < counter->nr_epochs ? epoch[1].points->ns :
							 UINT64_MAX,
			    error))
			continue;
		fit = 1 + within(at, timer->begin_ns, timer->end_ns, error);
		rivals = fit > best ? 0 : rivals + (fit == best);
		if (fit > best)
			*ns = at;
		best = MAX(best, fit);
	}
	return best && !rivals ? NULL : flaw_jump;
}

/* Takes the last lap that the run allows, which must also be the first. */
static const char *count_laps(struct prof_timer *timer, uint64_t *ticks)
{
	const struct prof_curve *pairs = &timer->counter->pairs;
	uint64_t wrap = timer->counter->wrap;
	uint64_t end_ns = plus(timer->end_ns, RUN_SLACK_NS);
	uint64_t latest = prof_curve_ticks(pairs, end_ns);

	if (*ticks >= wrap)
		return flaw_outside;
	if (end_ns == UINT64_MAX || latest < wrap)
		return PROF_FLAW_LAPS;
	*ticks = latest - ((latest - *ticks) & (wrap - 1));
	if (*ticks >= wrap && epoch_ns(timer, 0, *ticks - wrap) >=
				      minus(timer->begin_ns, RUN_SLACK_NS))
		return PROF_FLAW_LAPS;
	return NULL;
}

/* Of ticks that need no more laps. */
static inline const char *convert(struct prof_timer *timer, uint64_t ticks,
				  uint64_t *ns)
{
	if (timer->counter->nr_epochs > 1)
		return across_jumps(timer, ticks, ns);
	*ns = epoch_ns(timer, 0, ticks);
	return NULL;
}

static inline const char *check(struct prof_timer *timer, uint64_t ticks,
				uint64_t *ns)
{
	const char *flaw = timer->flaw ?: convert(timer, ticks, ns);

	if (!flaw && (*ns < timer->earliest_ns || *ns > timer->latest_ns))
		return flaw_outside;
	return flaw;
}

/* Of a stamp as it stands in a record. */
static inline const char *place(struct prof_timer *timer, uint64_t ticks,
				uint64_t *ns)
{
	const char *flaw = NULL;

	if (ticks == UINT64_MAX || (!ticks && timer->zero_is_unset))
		return PROF_FLAW_UNSET;
	if (timer->counter->wrap)
		flaw = count_laps(timer, &ticks);
	return flaw ?: check(timer, ticks, ns);
}

static bool is_paired(const struct prof_timer *timer)
{
	return timer->monotonic || timer->counter->pairs.count;
}

static void start_run(struct prof_timer *timer,
		      const struct prof_reader *reader, uint32_t stream,
		      const struct reader_run *run)
{
	const struct reader_stream *own = &reader->streams[stream];
	const struct prof_counter *counter = &own->counter;

	*timer = (struct prof_timer){
		.reader = reader,
		.stream = stream,
		.counter = counter,
		.real = reader->info.real_time ?
				prof_real_curve(reader, stream) :
				NULL,
		.monotonic = own->description.stream.clock ==
			     PROF_CLOCK_MONOTONIC,
		.end_ns = run ? run->end_ns : PROF_UNKNOWN,
		.latest_ns = INT64_MAX - 1,
	};
	if (run && run->begin_ns != PROF_UNKNOWN)
		timer->begin_ns = run->begin_ns;
	if (counter->nr_epochs == 1)
		return;
	/* An epoch may have begun at any time after the pair before its first. */
	timer->first_epoch =
		minus(prof_counter_begun(counter, timer->begin_ns), 1);
	timer->last_epoch = prof_counter_begun(counter, timer->end_ns);
	if (timer->last_epoch == counter->nr_epochs ||
	    (timer->last_epoch &&
	     counter->epochs[timer->last_epoch].points[-1].ns > timer->end_ns))
		timer->last_epoch--;
	timer->first_epoch = MIN(timer->first_epoch, timer->last_epoch);
	if (timer->last_epoch - timer->first_epoch >= MAX_EPOCHS) {
		timer->first_epoch = timer->last_epoch;
		timer->flaw = flaw_jump;
	}
}

static void place_published(struct prof_timer *timer, uint64_t ticks)
{
	timer->published = ticks;
	if (timer->counter->wrap)
		timer->published_flaw = count_laps(timer, &timer->published);
	timer->published_flaw =
		timer->published_flaw ?:
			check(timer, timer->published, &timer->published_ns);
}

static bool in_run(const struct prof_timer *timer, uint64_t ns)
{
	return within(ns, timer->begin_ns, timer->end_ns, RUN_SLACK_NS);
}

bool prof_run_adrift(const struct prof_reader *reader,
		     const struct reader_run *run, uint64_t published)
{
	struct prof_timer timer;

	start_run(&timer, reader, run->run.stream, run);
	place_published(&timer, published);
	return is_paired(&timer) && !timer.published_flaw &&
	       !in_run(&timer, timer.published_ns);
}

/*
 * Whether the host's times can be held against the counter's. A simulator's
 * counter keeps a time of its own, but even that never goes back.
 */
static bool can_check(const struct prof_timer *timer, bool published)
{
	const struct prof_curve *pairs = &timer->counter->pairs;

	if (!timer->begin_ns || !is_paired(timer))
		return false;
	if (timer->monotonic || timer->counter->nr_epochs > 1 ||
	    timer->counter->wrap)
		return true;
	if (!published)
		return pairs->count > 1 &&
		       !(prof_reader_stream(timer->reader, timer->stream)->flags &
			 PROF_CAPTURE_ADRIFT);
	if (in_run(timer, timer->published_ns))
		return true;
	if (pairs->count > 1 && prof_curve_beyond(pairs, timer->published_ns))
		return true;
	return pairs->points->ns <= timer->begin_ns &&
	       timer->published < MIN(prof_curve_ticks(pairs, timer->begin_ns),
				      pairs->points[pairs->count - 1].ticks);
}

static void set_limits(struct prof_timer *timer, bool published)
{
	uint64_t born_ns = timer->reader->streams[timer->stream].born_ns;
	uint64_t last_ns = timer->end_ns, drift = 0, ns = 0;

	published &= !timer->published_flaw;
	if (!can_check(timer, published)) {
		/* With no origin, it is still known how long the run took. */
		timer->zero_is_unset =
			published && timer->begin_ns && !is_paired(timer) &&
			timer->published_ns / 2 >
				plus(minus(last_ns, timer->begin_ns),
				     RUN_SLACK_NS);
		return;
	}
	if (published && !timer->monotonic)
		drift = PROF_DRIFT(prof_curve_beyond(&timer->counter->pairs,
						     timer->published_ns));
	if (published && !within(timer->published_ns, timer->begin_ns, last_ns,
				 RUN_SLACK_NS + drift))
		timer->flaw = flaw_outside;
	else if (published)
		last_ns = timer->published_ns;
	timer->earliest_ns = minus(born_ns, STREAM_SLACK_NS);
	timer->latest_ns =
		MIN(timer->latest_ns, plus(last_ns, RUN_SLACK_NS + drift));
	timer->zero_is_unset = place(timer, 0, &ns) || !in_run(timer, ns);
}

static uint64_t ticks_in(const struct prof_timer *timer, uint64_t ns)
{
	struct prof_point slope = timer->counter->pairs.slope;

	return prof_scale(ns, slope.ticks, slope.ns);
}

/* Finds when the buffer can have been filled, for stamps that are narrow. */
static void start_narrow(struct prof_timer *timer,
			 const struct prof_buffer *buffer)
{
	const uint64_t *before =
		prof_map_find(&timer->reader->published,
			      prof_lane_key(timer->stream, buffer),
			      buffer->seq - 1);
	bool salvaged = (buffer->flags & PROF_STORED_FLAGS) ==
			PROF_BUFFER_SALVAGED;
	uint64_t earliest = 0, latest = timer->published;
	uint64_t at_ns = timer->published_ns, end_ns = timer->end_ns;
	bool anchored = is_paired(timer) && !timer->published_flaw;

	if (salvaged && anchored && end_ns != PROF_UNKNOWN)
		latest = plus(latest, ticks_in(timer, minus(end_ns, at_ns)));
	else if (salvaged || !latest)
		latest = 0;

	if (timer->begin_ns && anchored && salvaged && at_ns < timer->begin_ns)
		earliest = plus(timer->published,
				ticks_in(timer, timer->begin_ns - at_ns));
	else if (timer->begin_ns && anchored && in_run(timer, at_ns))
		earliest =
			minus(timer->published,
			      ticks_in(timer, minus(at_ns, timer->begin_ns)));
	else if (timer->begin_ns && !is_paired(timer))
		earliest =
			minus(timer->published,
			      ticks_in(timer, minus(end_ns, timer->begin_ns)));
	if (before && !timer->counter->wrap && (salvaged || *before <= latest))
		earliest = MAX(earliest, *before);
	/* No counter is below 0, which stands for unknown. */
	if (timer->begin_ns || !latest)
		earliest = earliest ?: 1;
	prof_narrow_start(timer, buffer->count, earliest, latest);
	if (timer->first_epoch != timer->last_epoch)
		timer->lap_flaw = flaw_jump;
	else if (timer->counter->wrap)
		timer->lap_flaw = timer->lap_flaw ?: timer->published_flaw;
}

void prof_records_start(struct prof_records *records,
			const struct prof_reader *reader, uint32_t stream,
			const struct prof_buffer *buffer)
{
	const uint64_t *run =
		prof_map_find(&reader->run_ids, stream, buffer->serial);
	struct prof_timer *timer = prof_timer_of(records);
	struct prof_roles *roles = &timer->roles;

	start_run(timer, reader, stream, run ? &reader->runs[*run] : NULL);
	timer->records = buffer->records;
	timer->record_size = buffer->record_size;
	timer->serial = buffer->serial;
	prof_roles_find(roles, &prof_reader_stream(reader, stream)
					->kinds[buffer->kind]);
	place_published(timer, buffer->published);
	set_limits(timer, buffer->published &&
				  !(buffer->flags & PROF_BUFFER_SALVAGED));
	if (prof_roles_narrow(roles))
		start_narrow(timer, buffer);
	timer->published_flaw =
		timer->published_flaw ?:
			place(timer, buffer->published, &timer->published_ns);
	if (timer->published_flaw)
		timer->published_ns = MIN(timer->begin_ns, (uint64_t)INT64_MAX);
	timer->plain = !timer->flaw && !timer->counter->wrap &&
		       timer->counter->nr_epochs == 1;
	timer->plain_records = timer->plain && !timer->range && roles->time;
}

uint64_t prof_records_ns(struct prof_records *records, uint64_t ticks)
{
	struct prof_timer *timer = prof_timer_of(records);
	uint64_t ns = 0;

	return place(timer, ticks, &ns) ? PROF_UNKNOWN :
					  prof_timer_show(timer, ns);
}

uint64_t prof_records_nearby(struct prof_records *records)
{
	struct prof_timer *timer = prof_timer_of(records);

	return prof_timer_show(timer, timer->published_ns);
}

/* A time in a record, and why it is not to be used. */
struct stamp {
	uint64_t ticks, ns;
	const char *flaw;
};

/* The other end of a record that has only one, and a length. */
static struct stamp shifted(struct prof_timer *timer, struct stamp from,
			    uint64_t length, bool back)
{
	struct prof_point slope = timer->counter->pairs.slope;
	struct stamp to = { .flaw = from.flaw };
	uint64_t ns = prof_scale(length, slope.ns, slope.ticks);

	to.ticks = back ? minus(from.ticks, length) : plus(from.ticks, length);
	to.ns = back ? minus(from.ns, ns) : plus(from.ns, ns);
	/* A start that stopped at 0 would cut the length. */
	if (!to.flaw && back && ns > from.ns)
		to.flaw = flaw_outside;
	if (!to.flaw && timer->counter->nr_epochs == 1 && !timer->counter->wrap)
		to.flaw = back && length > from.ticks ?
				  flaw_outside :
				  check(timer, to.ticks, &to.ns);
	if (!to.flaw &&
	    (to.ns < timer->earliest_ns || to.ns > timer->latest_ns))
		to.flaw = flaw_outside;
	return to;
}

static inline void find_stamps(struct prof_timer *timer, uint32_t index,
			       struct stamp *start, struct stamp *end)
{
	const char *record =
		timer->records + (size_t)index * timer->record_size;
	const struct prof_roles *roles = &timer->roles;
	const char *flaw;
	uint64_t length;

	if (timer->range) {
		flaw = prof_narrow_ticks(timer, index, &start->ticks,
					 &end->ticks);
		if (timer->zero_is_unset && !(start->ticks && end->ticks))
			flaw = PROF_FLAW_UNSET;
		start->flaw = flaw ?: check(timer, start->ticks, &start->ns);
		end->flaw = flaw ?: check(timer, end->ticks, &end->ns);
		return;
	}
	if (roles->time) {
		start->ticks = prof_field_bits(roles->time, record);
		start->flaw = place(timer, start->ticks, &start->ns);
	}
	if (roles->end) {
		end->ticks = prof_field_bits(roles->end, record);
		end->flaw = place(timer, end->ticks, &end->ns);
	} else if (!roles->time) {
		*end = (struct stamp){ timer->published, timer->published_ns,
				       timer->published_flaw };
	}
	if (roles->time && roles->end)
		return;
	length = roles->duration ? prof_field_bits(roles->duration, record) : 0;
	if (roles->time)
		*end = length ? shifted(timer, *start, length, false) : *start;
	else
		*start = length ? shifted(timer, *end, length, true) : *end;
}

uint32_t prof_timer_try_records(struct prof_timer *timer, uint32_t index,
				uint32_t count, uint64_t *starts,
				uint64_t *ends)
{
	const struct prof_line line = timer->line;
	const uint64_t earliest = timer->earliest_ns, latest = timer->latest_ns;
	const size_t size = timer->record_size;
	const char *first = timer->records + index * size, *last = first;
	const struct prof_field *length =
		timer->roles.end ? NULL : timer->roles.duration;
	const bool monotonic = timer->monotonic;
	uint32_t done = 0;

	if (!timer->plain_records)
		return 0;
	first += timer->roles.time->offset;
	last += (timer->roles.end ?: timer->roles.time)->offset;
	for (; done < count; done++, first += size, last += size) {
		uint64_t start = PROF_LOAD(uint64_t, first);
		uint64_t end = PROF_LOAD(uint64_t, last);

		if (length)
			end += prof_field_bits(length,
					       first - timer->roles.time
							       ->offset);
		if (!start || end < start)
			break;
		if (!monotonic) {
			if (start < line.from.ticks ||
			    end - line.from.ticks >= line.span)
				break;
			start = prof_line_along(&line, start - line.from.ticks);
			end = first == last && !length ?
				      start :
				      prof_line_along(&line,
						      end - line.from.ticks);
		}
		if (start < earliest || end > latest)
			break;
		starts[done] = start;
		ends[done] = end;
	}
	for (uint32_t i = 0; timer->real && i < done; i++) {
		starts[i] = prof_timer_show(timer, starts[i]);
		ends[i] = prof_timer_show(timer, ends[i]);
	}
	return done;
}

struct prof_interval prof_records_time(struct prof_records *records,
				       uint32_t index)
{
	struct prof_timer *timer = prof_timer_of(records);
	struct stamp start = { 0 }, end = { 0 };
	struct prof_interval time = { 0 };

	if (prof_timer_try_records(timer, index, 1, &time.start_ns,
				   &time.end_ns))
		return time;
	find_stamps(timer, index, &start, &end);
	time.estimated = start.flaw;
	time.flaw = start.flaw ?: end.flaw;
	if (start.flaw)
		start.ns = end.flaw ? timer->published_ns : end.ns;
	else if (end.ticks == UINT64_MAX)
		time.flaw = "never ended";
	else if (!end.flaw && (end.ns < start.ns ||
			       (end.ns == start.ns && end.ticks < start.ticks)))
		time.flaw = "ends before its start";
	time.start_ns = prof_timer_show(timer, start.ns);
	time.end_ns = time.flaw ? time.start_ns :
				  prof_timer_show(timer, end.ns);
	return time;
}

struct prof_interval prof_buffer_extent(const struct prof_reader *reader,
					uint32_t stream,
					const struct prof_buffer *buffer)
{
	struct prof_records records;
	struct prof_interval all = { .estimated = true };
	uint32_t first = 0, last = buffer->count;

	prof_records_start(&records, reader, stream, buffer);
	while (all.estimated && first < last)
		all = prof_records_time(&records, first++);
	if (all.estimated) {
		all.start_ns = prof_records_nearby(&records);
		all.end_ns = all.start_ns;
		return all;
	}
	all.flaw = NULL;
	while (first < last) {
		struct prof_interval time = prof_records_time(&records, --last);

		if (time.estimated)
			continue;
		all.start_ns = MIN(all.start_ns, time.start_ns);
		all.end_ns = MAX(all.end_ns, time.end_ns);
		break;
	}
	return all;
}

/* With nothing else to go by, the last epoch whose pairs are nearest. */
static const struct prof_curve *
nearest_epoch(const struct prof_counter *counter, uint64_t ticks)
{
	const struct prof_curve *best = counter->epochs, *epoch = best;
	uint64_t least = UINT64_MAX;

	for (; counter->nr_epochs > 1 &&
	       epoch < counter->epochs + counter->nr_epochs;
	     epoch++) {
		uint64_t away =
			minus(epoch->points->ticks, ticks) +
			minus(ticks, epoch->points[epoch->count - 1].ticks);

		if (away <= least)
			best = epoch;
		least = MIN(least, away);
	}
	return best;
}

uint64_t prof_reader_ns(const struct prof_reader *reader, uint32_t stream,
			uint64_t ticks)
{
	const struct prof_counter *counter;

	if (stream >= reader->info.streams)
		return 0;
	counter = &reader->streams[stream].counter;
	return prof_reader_time(reader, stream,
				prof_curve_ns(nearest_epoch(counter, ticks),
					      plus(ticks, counter->wrap)));
}
