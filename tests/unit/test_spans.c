// SPDX-License-Identifier: MIT
/* Spans keep a true ledger, whatever the threads that record them are doing. */
#include <errno.h>
#include <glob.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include <profring/span_reader.h>

#include "base/scale.h"
#include "spans/internal.h"
#include "stream/stream.h"
#include "support/gate.h"

#define PATIENCE_NS 120000000000ULL
#define MAX_NAMES 16
#define WRITERS 6

static char folder[32] = "/tmp/test_spans.XXXXXX";
static char path[64];
static struct gate gate;

/* What the capture holds. */
static struct seen {
	struct prof_reader *reader;
	struct tally {
		const char *name;
		uint64_t whole, unfinished, ends_lost, instants, self_unknown;
		uint64_t total_ns, self_ns, shortest_ns, first_run, last_run;
	} names[MAX_NAMES];
	uint64_t unmatched;
	uint64_t runs[PROF_VERDICTS];
	uint64_t lost;
} seen;

static struct tally *tally(const char *name)
{
	struct tally *at = seen.names;

	while (at->name && strcmp(at->name, name) != 0)
		assert_true(++at < seen.names + MAX_NAMES);
	at->name = name;
	return at;
}

static int count_item(void *context, const struct prof_span_item *item)
{
	struct tally *at;

	if (item->flags & PROF_SPAN_UNMATCHED) {
		seen.unmatched++;
		return 0;
	}
	at = tally(prof_reader_name(seen.reader, 0, PROF_NAMES_SPAN,
				    item->name));
	at->instants += item->type == PROF_SPAN_INSTANT;
	at->first_run = at->first_run ?: item->run;
	at->last_run = item->run;
	if (item->type != PROF_SPAN_END && item->type != PROF_SPAN_ASYNC_END)
		return 0;
	if (!item->flags && (!at->whole++ || item->added_ns < at->shortest_ns))
		at->shortest_ns = item->added_ns;
	at->unfinished += item->flags == PROF_SPAN_UNFINISHED;
	at->ends_lost += !!(item->flags & PROF_SPAN_END_LOST);
	at->total_ns += item->added_ns;
	if (item->self_ns == PROF_UNKNOWN)
		at->self_unknown++;
	else
		at->self_ns += item->self_ns;
	return 0;
}

static void read_captures(const char *const *paths, size_t count)
{
	const struct prof_capture_run *run;
	struct prof_span_reader *spans;

	prof_reader_close(seen.reader);
	memset(&seen, 0, sizeof(seen));
	assert_int_equal(prof_reader_open(paths, count, NULL, &seen.reader), 0);
	for (size_t i = 0; (run = prof_reader_run(seen.reader, i)); i++) {
		seen.runs[run->ledger.verdict]++;
		if (run->ledger.verdict == PROF_VERDICT_LOSSY)
			seen.lost += run->ledger.counts.produced -
				     run->ledger.counts.delivered;
	}
	assert_int_equal(prof_span_reader_open(seen.reader, &spans), 0);
	assert_int_equal(prof_span_reader_walk(spans, count_item, NULL), 0);
	prof_span_reader_close(spans);
}

static void read_capture(void)
{
	read_captures((const char *[]){ path }, 1);
}

static void start(uint32_t threads, uint64_t keep_bytes)
{
	const struct prof_spans_config config = {
		.size = sizeof(config),
		.output = keep_bytes ? NULL : path,
		.keep_bytes = keep_bytes,
		.device = "embedded",
		.flags = PROF_SPANS_OVERWRITE,
		.threads = threads,
	};

	alarm(240);
	assert_int_equal(prof_spans_start_with(&config), 0);
}

static void stop_and_read(void)
{
	int err;

	do
		err = prof_spans_stop();
	while (err == -ETIMEDOUT);
	assert_int_equal(err, 0);
	read_capture();
	assert_int_equal(seen.runs[PROF_VERDICT_UNKNOWN], 0);
}

static uint64_t runs_ended(void)
{
	struct prof_info info = { .size = sizeof(info) };

	must(!prof_stream_info(prof_spans.stream, &info));
	return info.runs_ended[PROF_VERDICT_COMPLETE] +
	       info.runs_ended[PROF_VERDICT_LOSSY];
}

static pthread_t spawn(void *(*main)(void *), void *arg)
{
	pthread_t thread;

	assert_int_equal(pthread_create(&thread, NULL, main, arg), 0);
	return thread;
}

static void *park_in_a_span(void *unused)
{
	PROF_SPAN("parked");

	gate_pass(&gate);
	return NULL;
}

static void no_run_waits_for_a_parked_thread(void **state)
{
	pthread_t thread;

	start(2, 0);
	gate_shut(&gate);
	thread = spawn(park_in_a_span, NULL);
	gate_await(&gate);
	prof_step();
	prof_step();
	eventually(runs_ended() == 2);
	gate_open(&gate);
	pthread_join(thread, NULL);
	stop_and_read();
	assert_int_equal(seen.runs[PROF_VERDICT_COMPLETE], 3);
	assert_int_equal(tally("parked")->whole, 1);
	assert_int_equal(tally("parked")->first_run, 1);
	assert_int_equal(tally("parked")->self_unknown, 0);
}

static void a_step_parts_what_came_before_from_what_follows(void **state)
{
	start(2, 0);
	prof_instant("before");
	prof_step();
	prof_instant("after");
	stop_and_read();
	assert_int_equal(tally("before")->last_run, 1);
	assert_int_equal(tally("after")->first_run, 2);
}

static void *take_a_step(void *unused)
{
	prof_step();
	return NULL;
}

/* Marking the seat busy is all that a record does before a signal can come. */
static void a_handler_in_mid_record_uses_the_shared_lane(void **state)
{
	uint64_t epoch;
	uint32_t count;

	start(2, 0);
	prof_span_begin("interrupted");
	count = prof_priv_seat->lane[PROF_SPAN_KIND_MARK].count;
	epoch = prof_get(&prof_priv_seat->epoch);
	prof_set(&prof_priv_seat->busy, 1);
	{
		PROF_SPAN("handler");
	}
	pthread_join(spawn(take_a_step, NULL), NULL);
	assert_false(prof_seats_advance(epoch, true));
	assert_int_equal(prof_get(&prof_priv_seat->epoch), epoch);
	assert_int_equal(prof_priv_seat->lane[PROF_SPAN_KIND_MARK].count,
			 count);
	prof_set_release(&prof_priv_seat->busy, 0);
	prof_span_end();
	stop_and_read();
	assert_int_equal(seen.runs[PROF_VERDICT_COMPLETE], 2);
	assert_int_equal(tally("handler")->whole, 1);
	assert_int_equal(tally("interrupted")->whole, 1);
}

static void recurse(int depth)
{
	PROF_SPAN("recursive");

	if (depth % 50 == 0)
		for (int i = 0; i < 1500; i++)
			prof_instant("filler");
	if (depth)
		recurse(depth - 1);
}

static void recursion_is_counted_once_at_any_depth(void **state)
{
	start(2, 0);
	prof_span_begin("outer");
	recurse(4 * PROF_SPAN_RESTATED);
	prof_span_end();
	stop_and_read();
	assert_int_equal(tally("recursive")->whole, 4 * PROF_SPAN_RESTATED + 1);
	assert_int_equal(tally("recursive")->total_ns,
			 tally("recursive")->self_ns);
	assert_int_equal(tally("outer")->total_ns,
			 tally("outer")->self_ns +
				 tally("recursive")->total_ns);
}

static void emit(uint32_t type, const char *name, const char *category)
{
	struct prof_span_event event = { .type = type,
					 .name = prof_span_name(name),
					 .category = prof_span_name(category) };

	prof_span_emit(&event);
}

static void categories_nest_apart(void **state)
{
	start(2, 0);
	emit(PROF_SPAN_BEGIN, "a", "one");
	emit(PROF_SPAN_BEGIN, "b", "two");
	emit(PROF_SPAN_END, NULL, "one");
	stop_and_read();
	assert_int_equal(tally("a")->whole, 1);
	assert_int_equal(tally("b")->unfinished, 1);
}

static void halt_the_drain(void)
{
	assert_int_equal(prof_stream_stop(prof_spans.stream, 0,
					  prof_deadline(PATIENCE_NS)),
			 0);
}

static void resume_the_drain(void)
{
	assert_int_equal(prof_stream_start(prof_spans.stream), 0);
	assert_int_equal(prof_stream_quiesce(prof_spans.stream,
					     prof_deadline(PATIENCE_NS)),
			 0);
}

#define FLOOD 40000

static void a_loss_never_pairs_the_wrong_end(void **state)
{
	start(2, 0);
	prof_span_begin("survives");
	prof_span_begin("end lost");
	emit(PROF_SPAN_BEGIN, "wide end lost", "one");
	halt_the_drain();
	for (int i = 0; i < FLOOD; i++) {
		prof_instant("flood");
		emit(PROF_SPAN_INSTANT, "flood", "two");
	}
	prof_span_end();
	prof_span_begin("begin lost");
	emit(PROF_SPAN_END, NULL, "one");
	emit(PROF_SPAN_BEGIN, "wide begin lost", "one");
	resume_the_drain();
	prof_span_end();
	prof_span_end();
	emit(PROF_SPAN_END, NULL, "one");
	stop_and_read();

	assert_int_equal(seen.lost, 2 * FLOOD - tally("flood")->instants + 4);
	assert_int_equal(tally("end lost")->ends_lost, 1);
	assert_int_equal(tally("wide end lost")->ends_lost, 1);
	assert_int_equal(seen.unmatched, 1);
	/* The next buffer restates these, but cannot say what was in them. */
	assert_int_equal(tally("survives")->whole, 1);
	assert_int_equal(tally("survives")->self_unknown, 1);
	assert_int_equal(tally("begin lost")->whole, 1);
}

static void a_span_is_not_called_hung_if_its_end_may_be_lost(void **state)
{
	start(2, 0);
	prof_span_begin("ended");
	halt_the_drain();
	for (int i = 0; i < FLOOD; i++)
		prof_instant("flood");
	prof_span_end();
	resume_the_drain();
	stop_and_read();
	assert_int_equal(tally("ended")->ends_lost, 1);
	assert_int_equal(tally("ended")->unfinished, 0);
}

static void nor_is_it_by_a_dump_that_has_no_ledger_to_tell(void **state)
{
	start(2, 8 << 20);
	prof_span_begin("ended");
	halt_the_drain();
	for (int i = 0; i < FLOOD; i++)
		prof_instant("flood");
	prof_span_end();
	assert_int_equal(prof_spans_dump(path, PROF_SPANS_OVERWRITE), 0);
	resume_the_drain();
	assert_int_equal(prof_spans_stop(), 0);
	read_capture();
	assert_int_equal(tally("ended")->ends_lost, 1);
	assert_int_equal(tally("ended")->unfinished, 0);
}

/* Holds back the other seat's last buffer of run 1, and so that run's ledger. */
static void a_loss_is_seen_before_its_runs_ledger_is(void **state)
{
	pthread_t thread;

	start(2, 0);
	prof_span_begin("survives");
	prof_span_begin("end lost");
	gate_shut(&gate);
	thread = spawn(park_in_a_span, NULL);
	gate_await(&gate);
	halt_the_drain();
	for (int i = 0; i < FLOOD; i++)
		prof_instant("flood");
	prof_span_end();
	resume_the_drain();
	prof_set(&prof_seats[prof_priv_seat == prof_seats].busy, 1);
	prof_step();
	for (int i = 0; i < FLOOD / 10; i++)
		prof_instant("flood");
	prof_span_end();
	must(!prof_stream_quiesce(prof_spans.stream,
				  prof_deadline(PATIENCE_NS)));
	prof_set_release(&prof_seats[prof_priv_seat == prof_seats].busy, 0);
	gate_open(&gate);
	pthread_join(thread, NULL);
	stop_and_read();
	assert_int_equal(tally("end lost")->unfinished, 0);
	assert_int_equal(tally("end lost")->ends_lost, 1);
	assert_int_equal(tally("survives")->self_unknown, 1);
	assert_int_equal(tally("parked")->self_unknown, 0);
}

/* The stream lets threads in a moment before its level is published. */
static void a_record_amid_the_opening_leaves_its_seat(void **state)
{
	uint32_t busy;

	start(2, 0);
	prof_early_forget();
	prof_set(&prof_priv_level, PROF_PRIV_UNDECIDED);
	prof_priv_counter(prof_span_name("early"), 1);
	prof_set(&prof_priv_level, 1);
	prof_early_replay();
	busy = prof_swap(&prof_priv_seat->busy, 0);
	stop_and_read();
	assert_false(busy);
	assert_int_equal(tally("early")->first_run, 1);
}

static void a_dump_shows_a_span_whose_begin_is_long_overwritten(void **state)
{
	start(2, 128 << 10);
	prof_span_begin("hung");
	for (int i = 0; i < 10 * FLOOD; i++)
		prof_instant("flood");
	/* Else the lane may be dropping still, and its end may be lost. */
	must(!prof_stream_quiesce(prof_spans.stream,
				  prof_deadline(PATIENCE_NS)));
	assert_int_equal(prof_spans_dump(path, PROF_SPANS_OVERWRITE), 0);
	prof_span_end();
	assert_int_equal(prof_spans_stop(), 0);
	read_capture();
	assert_in_range(tally("flood")->instants, 1, FLOOD);
	assert_int_equal(tally("hung")->unfinished, 1);
}

/* Fills more than the recorder, and ends in a buffer that is not published. */
static void dump_a_span_of(const char *name, const char *to)
{
	for (int i = 0; i < FLOOD; i++) {
		prof_instant("flood");
		if (i % 1000 == 0)
			must(!prof_stream_quiesce(prof_spans.stream,
						  prof_deadline(PATIENCE_NS)));
		if (i != FLOOD - 5000 && i != FLOOD - 1)
			continue;
		prof_span_begin(name);
		usleep(1000);
		prof_span_end();
	}
	assert_int_equal(prof_spans_dump(to, PROF_SPANS_OVERWRITE), 0);
}

static void dumps_that_are_read_together_keep_their_times(void **state)
{
	char later[sizeof(path) + 2];

	snprintf(later, sizeof(later), "%s.2", path);
	start(2, 128 << 10);
	prof_span_begin("hung");
	dump_a_span_of("earlier", path);
	dump_a_span_of("later", later);
	assert_int_equal(prof_spans_stop(), 0);
	for (int reversed = 0; reversed < 2; reversed++) {
		read_captures((const char *[]){ reversed ? later : path,
						reversed ? path : later },
			      2);
		assert_int_equal(tally("earlier")->whole, 2);
		assert_true(tally("earlier")->shortest_ns > 900000);
		assert_true(tally("later")->shortest_ns > 900000);
		assert_int_equal(tally("hung")->unfinished, 1);
		assert_true(reversed || !tally("hung")->ends_lost);
	}
	unlink(later);
}

static void *flood_alone(void *unused)
{
	for (int i = 0; i < 10 * FLOOD; i++)
		prof_instant("flood");
	return NULL;
}

static void
a_dump_shows_a_thread_whose_buffers_are_all_overwritten(void **state)
{
	pthread_t other;

	start(2, 128 << 10);
	prof_span_begin("hung");
	prof_step();
	eventually(prof_get(&prof_priv_seat->epoch) ==
		   prof_get(&prof_spans.epoch));
	must(!pthread_create(&other, NULL, flood_alone, NULL));
	pthread_join(other, NULL);
	assert_int_equal(prof_spans_dump(path, PROF_SPANS_OVERWRITE), 0);
	prof_span_end();
	assert_int_equal(prof_spans_stop(), 0);
	read_capture();
	assert_int_equal(tally("hung")->unfinished, 1);
}

static void a_quiet_threads_spans_reach_a_live_capture(void **state)
{
	start(2, 0);
	prof_span_begin("hung");
	eventually((usleep(50000), read_capture(), tally("hung")->unfinished));
	prof_span_end();
	stop_and_read();
	assert_int_equal(tally("hung")->whole, 1);
	assert_int_equal(tally("hung")->unfinished, 0);
}

/* Takes this thread's seat, as the manager would, and returns its epoch. */
static uint64_t hold_own_seat(void)
{
	uint64_t epoch;

	eventually((epoch = prof_get(&prof_priv_seat->epoch)) !=
			   PROF_EPOCH_HELD &&
		   prof_cas(&prof_priv_seat->epoch, &epoch, PROF_EPOCH_HELD));
	return epoch;
}

static void a_dump_gives_a_seat_that_is_held_a_second(void **state)
{
	uint64_t epoch, patience;
	bool waited;

	start(2, 1 << 20);
	prof_instant("seated");
	epoch = hold_own_seat();
	patience = prof_deadline(PROF_NS_PER_S);
	must(!prof_spans_dump(path, PROF_SPANS_OVERWRITE));
	waited = prof_monotonic() >= patience;
	prof_set_release(&prof_priv_seat->epoch, epoch);
	eventually(prof_spans_stop() != -ETIMEDOUT);
	assert_true(waited);
}

/* Reads what the keeper writes, between two of its rounds. */
#define between_rounds(value)                                                  \
	({                                                                     \
		prof_lock_take(&prof_spans.stream->keeper.lock, PROF_FOREVER); \
		uint64_t read_ = (value);                                      \
		prof_lock_give(&prof_spans.stream->keeper.lock);               \
		read_;                                                         \
	})

static void remove_segments(void)
{
	char pattern[sizeof(path) + 2];
	glob_t found;

	snprintf(pattern, sizeof(pattern), "%s/*", path);
	must(!glob(pattern, 0, NULL, &found));
	for (size_t i = 0; i < found.gl_pathc; i++)
		unlink(found.gl_pathv[i]);
	globfree(&found);
	must(!rmdir(path));
}

static void a_new_segment_comes_back_to_a_seat_that_was_held(void **state)
{
	const struct prof_spans_config config = { .size = sizeof(config),
						  .output = path,
						  .device = "embedded",
						  .folder_bytes = 1 << 20,
						  .rotate_bytes = 64 << 10 };
	struct prof_stream *stream;
	struct prof_lane *lane;
	uint64_t epoch, segment;

	alarm(240);
	unlink(path);
	assert_int_equal(prof_spans_start_with(&config), 0);
	prof_span_begin("hung");
	stream = prof_spans.stream;
	lane = &prof_priv_seat->lane[PROF_SPAN_KIND_MARK];
	epoch = hold_own_seat();
	prof_lane_flush(lane);
	/* Twice, so that no round from before can pass for one in the last. */
	must(!prof_sink_rotate(stream->sink));
	must(!prof_sink_rotate(stream->sink));
	segment = prof_sink_segment(stream->sink);
	eventually(between_rounds(stream->inspector.repeat_from) >= segment);
	prof_set_release(&prof_priv_seat->epoch, epoch);
	eventually(between_rounds(lane->limit));
	prof_span_end();
	stop_and_read();
	remove_segments();
	assert_int_equal(tally("hung")->whole, 1);
}

static void levels_choose_spans(void **state)
{
	start(2, 0);
	{
		PROF_SPAN_AT(2, "early");
		prof_spans_set_level(2);
		PROF_SPAN_AT(2, "late");
		PROF_SPAN_AT(3, "never");
		prof_spans_set_level(0);
	}
	stop_and_read();
	assert_int_equal(tally("late")->whole, 1);
	assert_int_equal(tally("early")->first_run + tally("never")->first_run,
			 0);
	assert_int_equal(seen.unmatched, 0);
}

struct writer {
	unsigned int seed;
	uint64_t spans, instants, asyncs;
};

static uint64_t handed_over;
static uint32_t stopping;

static void write_some(struct writer *writer, int depth)
{
	switch (rand_r(&writer->seed) % 8) {
	case 0:
		prof_instant("instant");
		writer->instants++;
		break;
	case 1:
		prof_async_end(prof_swap(&handed_over,
					 prof_async_begin("async")));
		writer->asyncs++;
		break;
	case 2:
		if (rand_r(&writer->seed) % 256 == 0)
			prof_step();
		break;
	default:
		prof_span_begin("span");
		if (depth < 5)
			write_some(writer, depth + 1);
		prof_span_end();
		writer->spans++;
	}
}

static void *write_briefly(void *writer)
{
	for (int i = 0; i < 500; i++)
		write_some(writer, 0);
	return NULL;
}

static void *write_in_turns(void *writer)
{
	for (int i = 0; i < 10; i++)
		pthread_join(spawn(write_briefly, writer), NULL);
	return NULL;
}

/* Threads come and go, on fewer seats than there are of them, and take steps. */
static void every_event_arrives_or_is_counted(void **state)
{
	for (unsigned int seed = 1; seed <= 4; seed++) {
		struct writer writers[WRITERS] = { 0 }, all = { 0 };
		pthread_t threads[WRITERS];

		start(seed, 0);
		for (int i = 0; i < WRITERS; i++) {
			writers[i].seed = seed * WRITERS + i;
			threads[i] = spawn(write_in_turns, &writers[i]);
		}
		for (int i = 0; i < WRITERS; i++) {
			pthread_join(threads[i], NULL);
			all.spans += writers[i].spans;
			all.instants += writers[i].instants;
			all.asyncs += writers[i].asyncs;
		}
		prof_async_end(prof_swap(&handed_over, 0));
		stop_and_read();
		/* A slow machine may lose some, and then no more than it says. */
		assert_in_range(all.spans - tally("span")->whole, 0,
				seen.lost * 8);
		assert_in_range(all.instants - tally("instant")->instants, 0,
				seen.lost);
		assert_in_range(all.asyncs - tally("async")->whole, 0,
				seen.lost);
	}
}

static void *write_until_told(void *writer)
{
	while (!prof_get(&stopping))
		write_some(writer, 0);
	return NULL;
}

static void threads_may_record_through_starts_and_stops(void **state)
{
	struct writer writers[3] = { { .seed = 1 },
				     { .seed = 2 },
				     { .seed = 3 } };
	pthread_t threads[3];

	for (int i = 0; i < 3; i++)
		threads[i] = spawn(write_until_told, &writers[i]);
	for (int round = 0; round < 10; round++) {
		start(2 + round % 2, 0);
		eventually(runs_ended() >= 2);
		stop_and_read();
		assert_true(tally("span")->whole);
	}
	prof_set(&stopping, 1);
	for (int i = 0; i < 3; i++)
		pthread_join(threads[i], NULL);
}

static void bad_settings_are_refused_with_their_cause(void **state)
{
	struct prof_spans_config config = { .size = sizeof(config) };

	assert_int_equal(prof_spans_start_with(&config), -EINVAL);
	assert_non_null(strstr(prof_last_error(), "need an output"));
	config.output = path;
	config.threads = 256;
	assert_int_equal(prof_spans_start_with(&config), -EINVAL);
	assert_non_null(strstr(prof_last_error(), "at most 255"));
	assert_int_equal(prof_spans_dump(path, 0), -ESRCH);
	start(1, 0);
	assert_int_equal(prof_spans_start(path), -EBUSY);
	assert_int_equal(prof_spans_stop(), 0);
	assert_int_equal(prof_spans_start(path), -EEXIST);
	assert_false(prof_spans_on(1));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(no_run_waits_for_a_parked_thread),
		cmocka_unit_test(a_step_parts_what_came_before_from_what_follows),
		cmocka_unit_test(a_handler_in_mid_record_uses_the_shared_lane),
		cmocka_unit_test(recursion_is_counted_once_at_any_depth),
		cmocka_unit_test(categories_nest_apart),
		cmocka_unit_test(a_loss_never_pairs_the_wrong_end),
		cmocka_unit_test(a_span_is_not_called_hung_if_its_end_may_be_lost),
		cmocka_unit_test(nor_is_it_by_a_dump_that_has_no_ledger_to_tell),
		cmocka_unit_test(a_loss_is_seen_before_its_runs_ledger_is),
		cmocka_unit_test(a_record_amid_the_opening_leaves_its_seat),
		cmocka_unit_test(a_dump_shows_a_span_whose_begin_is_long_overwritten),
		cmocka_unit_test(a_dump_shows_a_thread_whose_buffers_are_all_overwritten),
		cmocka_unit_test(dumps_that_are_read_together_keep_their_times),
		cmocka_unit_test(a_quiet_threads_spans_reach_a_live_capture),
		cmocka_unit_test(a_dump_gives_a_seat_that_is_held_a_second),
		cmocka_unit_test(a_new_segment_comes_back_to_a_seat_that_was_held),
		cmocka_unit_test(levels_choose_spans),
		cmocka_unit_test(every_event_arrives_or_is_counted),
		cmocka_unit_test(threads_may_record_through_starts_and_stops),
		cmocka_unit_test(bad_settings_are_refused_with_their_cause),
	};
	int failed;

	must(mkdtemp(folder));
	snprintf(path, sizeof(path), "%s/spans.profcap", folder);
	failed = cmocka_run_group_tests(tests, NULL, NULL);
	prof_reader_close(seen.reader);
	unlink(path);
	rmdir(folder);
	return failed;
}
