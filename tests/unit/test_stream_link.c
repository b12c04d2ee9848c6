// SPDX-License-Identifier: MIT
/* A copy link that fails under a running stream, and what the runtime can do. */
#include <poll.h>

#include <profring/capture.h>

#include "support/live.h"

static struct live *open_impatient(void **state)
{
	struct live *live = *state;

	live->config.stall_ns = 10 * MS;
	return live_open(live);
}

static void quarantine_queue_0(struct live *live)
{
	live->card.dead_offset = live_head(live, 0);
	live_write(live, 0, PER_BUFFER);
	eventually(live_info(live).queues.health == PROF_QUEUE_QUARANTINED);
}

/* A failed access may be repeated, so each run must come out complete. */
static void one_failed_access_loses_nothing_wherever_it_falls(void **state)
{
	struct live *live = *state;

	live->config.stall_ns = 30000 * MS;
	live->config.shards = 1;
	live->kinds[0].buffers = 12;
	live_open(live);
	for (uint32_t nth = 1; nth <= 60; nth++) {
		live_begin(live, nth);
		live->card.fail_at = live->card.accesses + nth;
		while (live->card.accesses < live->card.fail_at)
			live_write(live, nth % 2, PER_BUFFER);
		live_end(live, nth);
		live_finish(live, nth, PROF_VERDICT_COMPLETE);
	}
	eventually(live_info(live).queues.offered == 8);
	eventually(live_info(live).shards.spares == 4);
}

static uint32_t verdict_in(const char *path)
{
	struct prof_reader *reader;
	uint32_t verdict;

	assert_ok(prof_reader_open(&path, 1, NULL, &reader));
	assert_non_null(prof_reader_run(reader, 0));
	verdict = prof_reader_run(reader, 0)->ledger.verdict;
	prof_reader_close(reader);
	return verdict;
}

static void one_failed_access_in_closing_costs_no_verdict(void **state)
{
	struct live *live = *state;
	char path[] = "/tmp/profring-test-XXXXXX";

	assert_ok(close(mkstemp(path)));
	live->config.output = path;
	live->config.flags |= PROF_STREAM_OVERWRITE;
	live->config.stall_ns = 30000 * MS;
	for (uint32_t nth = 1; nth <= 30; nth++) {
		live_open(live);
		live_begin(live, 1);
		live_write(live, 0, 5);
		live_end(live, 1);
		assert_ok(prof_stream_quiesce(live->stream, PATIENT));
		live->card.fail_at = live->card.accesses + nth;
		live_close(live);
		live->card.fail_at = 0;
		assert_int_equal(verdict_in(path), PROF_VERDICT_COMPLETE);
	}
	unlink(path);
}

static void a_quarantine_fails_cuts_and_spares_other_queues(void **state)
{
	struct live *live = *state;
	struct prof_ledger ledger;

	live->config.shards = 1;
	open_impatient(state);
	live_begin(live, 1);
	quarantine_queue_0(live);
	assert_int_equal(live_write(live, 1, 1000), 1000);
	assert_refused(prof_stream_quiesce(live->stream, PATIENT), -EIO,
		       "queue 0");
	live_end(live, 1);
	ledger = live_finish(live, 1, PROF_VERDICT_UNKNOWN);
	assert_int_equal(ledger.failed_queues, 1);
	assert_int_equal(ledger.failed[0], 1);
	assert_int_equal(ledger.counts.delivered, 1000);
	assert_int_equal(ledger.counts.lost[PROF_LOST_UNSETTLED], PER_BUFFER);
	eventually(live->warnings);
}

static void a_queue_recovers_once_its_link_answers(void **state)
{
	struct live *live = open_impatient(state);
	struct prof_ledger ledger;
	struct prof_cut *cut;

	assert_ok(prof_stream_recover(live->stream, 0, PATIENT));
	live_begin(live, 1);
	quarantine_queue_0(live);
	live_end(live, 1);
	assert_ok(prof_run_cut(live->stream, 1, &cut));
	assert_ok(prof_cut_wait(cut, PATIENT));
	prof_cut_release(cut);
	assert_refused(prof_stream_recover(live->stream, 0, PATIENT), -EIO,
		       "queue 0");

	live->card.dead_offset = 0;
	assert_ok(prof_stream_recover(live->stream, 0, PATIENT));
	live_run(live, 2, 500);

	/* What was lost stays lost, and the verdict stands. */
	ledger = live_finish(live, 1, PROF_VERDICT_UNKNOWN);
	assert_int_equal(ledger.counts.delivered, 0);
	assert_int_equal(ledger.counts.lost[PROF_LOST_UNSETTLED], PER_BUFFER);
	assert_int_equal(live_info(live).queues.health, PROF_QUEUE_HEALTHY);
}

static void a_dead_link_hangs_no_call(void **state)
{
	struct live *live = open_impatient(state);

	live_begin(live, 1);
	live->card.dead = true;
	live_write(live, 0, PER_BUFFER);
	live_end(live, 1);
	assert_int_equal(live_finish(live, 1, PROF_VERDICT_UNKNOWN)
				 .failed_queues,
			 2);
	live_announce(live, 2, PROF_ALL_KINDS);
	live_finish(live, 2, PROF_VERDICT_UNKNOWN);
	assert_int_equal(prof_stream_quiesce(live->stream, PATIENT), -EIO);
	assert_int_equal(prof_stream_stop(live->stream, 0, PATIENT), -EIO);
}

/* The indices start five short of 0xffffffff, and the device dies at each. */
static void all_ones_are_not_believed_at_any_index(void **state)
{
	struct live *live = *state;

	live->config.flags |= PROF_STREAM_POSTED;
	for (uint32_t buffers = 3; buffers < 8; buffers++) {
		live->card.all_ones = false;
		open_impatient(state);
		live_begin(live, 1);
		live_write(live, 0, buffers * PER_BUFFER);
		assert_ok(prof_stream_quiesce(live->stream, PATIENT));
		live->card.all_ones = true;
		live_write(live, 0, PER_BUFFER);
		live_end(live, 1);
		assert_int_equal(live_finish(live, 1, PROF_VERDICT_UNKNOWN)
					 .counts.delivered,
				 buffers * PER_BUFFER);
		assert_ok(prof_stream_abandon(live->stream, PATIENT));
		pump_stop(&live->pump);
		assert_int_not_equal(prof_stream_close(live->stream, PATIENT),
				     -EBUSY);
		live->stream = NULL;
	}
}

static void an_abandoned_stream_never_touches_its_device(void **state)
{
	struct live *live = live_open(*state);
	struct prof_snapshot snapshot;
	struct pollfd done = { .events = POLLIN };
	unsigned int accesses;
	struct prof_cut *cut;

	live_begin(live, 1);
	live_write(live, 0, 50);
	assert_ok(prof_run_cut(live->stream, 1, &cut));
	done.fd = prof_cut_fd(cut);
	assert_ok(prof_stream_abandon(live->stream, PATIENT));
	accesses = live->card.accesses;

	assert_int_equal(poll(&done, 1, 30000), 1);
	assert_ok(prof_cut_wait(cut, PATIENT));
	assert_ok(prof_cut_snapshot(cut, &snapshot));
	assert_int_equal(snapshot.failed_queues, 2);
	prof_cut_release(cut);
	live_finish(live, 1, PROF_VERDICT_UNKNOWN);
	prof_stream_doorbell(live->stream, 0);
	prof_stream_start(live->stream);
	prof_run_begin(live->stream, 2, PROF_ALL_KINDS);
	assert_int_not_equal(prof_stream_recover(live->stream, 0, PATIENT), 0);
	assert_int_not_equal(prof_stream_quiesce(live->stream, PATIENT), 0);
	pump_stop(&live->pump);
	assert_int_not_equal(prof_stream_close(live->stream, PATIENT), -EBUSY);
	live->stream = NULL;
	assert_int_equal(live->card.accesses, accesses);
	assert_null(strchr(live->card.calls, 'S'));
}

static void a_stuck_access_hangs_no_call(void **state)
{
	struct live *live = live_open(*state);

	live_begin(live, 1);
	gate_shut(&live->card.gate);
	live->card.gated_offset = live_tail(live, 0);
	live_write(live, 0, PER_BUFFER);
	gate_await(&live->card.gate);
	assert_refused(prof_stream_quiesce(live->stream, BRIEF), -ETIMEDOUT,
		       "queue 0");
	assert_int_equal(prof_stream_abandon(live->stream, BRIEF), -ETIMEDOUT);
	gate_open(&live->card.gate);
	assert_ok(prof_stream_abandon(live->stream, PATIENT));
}

static void a_stopped_stream_that_is_abandoned_fails_later_cuts(void **state)
{
	struct live *live = live_open(*state);

	live_begin(live, 1);
	assert_ok(prof_stream_stop(live->stream, PROF_STOP_NO_DRAIN, PATIENT));
	assert_ok(prof_stream_abandon(live->stream, PATIENT));
	assert_refused(prof_stream_quiesce(live->stream, BRIEF), -ENODEV,
		       "abandoned");
	live_finish(live, 1, PROF_VERDICT_UNKNOWN);
}

static void a_shard_is_named_when_only_its_collector_lags(void **state)
{
	struct live *live = live_open(*state);

	live_begin(live, 1);
	live_wedge(live, 1);
	assert_ok(prof_stream_abandon(live->stream, PATIENT));
	eventually(prof_stream_quiesce(live->stream, BRIEF) == -ETIMEDOUT &&
		   strstr(prof_last_error(), "shard 1 has yet to finish"));
}

/* Runs @call until it stands in the read-back of a word of the host's area. */
static pthread_t stick(struct live *live, void *(*call)(void *), uint64_t word)
{
	pthread_t thread;

	gate_shut(&live->card.gate);
	live->card.gated_offset =
		live->producer.layout->area[PROF_AREA_HOST].offset + word;
	assert_ok(pthread_create(&thread, NULL, call, live->stream));
	gate_await(&live->card.gate);
	return thread;
}

static void *begin_run_1(void *stream)
{
	must(!prof_run_begin(stream, 1, PROF_ALL_KINDS));
	return NULL;
}

static void abandoning_waits_for_a_run_that_is_being_begun(void **state)
{
	struct live *live = *state;
	pthread_t thread;
	int err;

	live->config.flags |= PROF_STREAM_POSTED;
	live_open(live);
	thread = stick(live, begin_run_1, live->producer.layout->runs);
	err = prof_stream_abandon(live->stream, prof_deadline(100 * MS));
	gate_open(&live->card.gate);
	pthread_join(thread, NULL);
	assert_int_equal(err, -ETIMEDOUT);
	assert_ok(prof_stream_abandon(live->stream, PATIENT));
}

static uint64_t home_of_lane_0(struct live *live)
{
	return live->producer.layout->kind[0].free_offset +
	       offsetof(struct prof_free_ring, queue);
}

static void *move_lane_0(void *stream)
{
	must(!prof_stream_move_lane(stream, 0, 0, 1, PATIENT));
	return NULL;
}

/* The producer still learns of the move before it learns of the run. */
static void a_stuck_move_hangs_no_call_with_a_deadline(void **state)
{
	struct live *live = *state;
	pthread_t mover, beginner;

	live->config.flags |= PROF_STREAM_POSTED;
	live_open(live);
	mover = stick(live, move_lane_0, home_of_lane_0(live));
	assert_ok(pthread_create(&beginner, NULL, begin_run_1, live->stream));
	eventually(live_info(live).runs_begun);
	assert_refused(prof_stream_quiesce(live->stream, BRIEF), -ETIMEDOUT,
		       "queue 0");
	assert_int_not_equal(prof_queue_begin(&live->queue[0], 1), 0);
	gate_open(&live->card.gate);
	pthread_join(mover, NULL);
	pthread_join(beginner, NULL);
}

static void read_a_ledger(void *context, const char *message)
{
	struct live *live = context;
	struct prof_ledger ledger;

	must(prof_run_ledger(live->stream, 1, &ledger) == -ENOENT);
	live->warnings++;
}

static void the_log_of_a_failed_move_may_call_the_stream(void **state)
{
	struct live *live = *state;

	live->config.log = read_a_ledger;
	live->config.wait = PROF_WAIT_POLL;
	live_open(live);
	live->card.dead_offset =
		live->producer.layout->area[PROF_AREA_HOST].offset +
		home_of_lane_0(live);
	assert_refused(prof_stream_move_lane(live->stream, 0, 0, 1, PATIENT),
		       -EIO, "link");
	assert_int_equal(live->warnings, 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		LIVE_COPY(one_failed_access_loses_nothing_wherever_it_falls),
		LIVE_COPY(one_failed_access_in_closing_costs_no_verdict),
		LIVE_COPY(a_quarantine_fails_cuts_and_spares_other_queues),
		LIVE_COPY(a_queue_recovers_once_its_link_answers),
		LIVE_COPY(a_dead_link_hangs_no_call),
		LIVE_COPY(all_ones_are_not_believed_at_any_index),
		LIVE_ALL(an_abandoned_stream_never_touches_its_device),
		LIVE_COPY(a_stuck_access_hangs_no_call),
		LIVE_ALL(a_stopped_stream_that_is_abandoned_fails_later_cuts),
		LIVE_CASE(a_shard_is_named_when_only_its_collector_lags,
			  "threads", THREADS, SHARED),
		LIVE_COPY(abandoning_waits_for_a_run_that_is_being_begun),
		LIVE_CASE(a_stuck_move_hangs_no_call_with_a_deadline, "inline",
			  INLINE, COPY),
		LIVE_COPY(the_log_of_a_failed_move_may_call_the_stream),
	};

	return live_main(tests);
}
