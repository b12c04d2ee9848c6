// SPDX-License-Identifier: MIT
/* Runs, cuts and deadlines, with real threads. */
#include <poll.h>

#include "support/live.h"

static bool readable(int fd, int timeout_ms)
{
	struct pollfd wanted = { .fd = fd, .events = POLLIN };

	assert_true(fd >= 0);
	return poll(&wanted, 1, timeout_ms) == 1;
}

static struct prof_cut *cut_of(struct live *live, uint64_t run)
{
	struct prof_cut *cut;

	assert_ok(prof_run_cut(live->stream, run, &cut));
	return cut;
}

static void every_record_comes_once_and_in_order(void **state)
{
	struct live *live = *state;
	struct prof_counts counts;
	struct prof_cut *cut;

	live->kinds[0].lanes = 5;
	live_open(live);
	live_begin(live, UINT64_MAX);
	for (uint32_t lane = 0; lane < 5; lane++)
		live_write(live, lane, 101 * lane);
	live_end(live, UINT64_MAX);
	cut = cut_of(live, UINT64_MAX);
	assert_ok(prof_cut_wait(cut, PATIENT));
	for (uint32_t lane = 0; lane < 5; lane++) {
		assert_ok(prof_run_lane(live->stream, UINT64_MAX, 0, lane,
					&counts));
		assert_int_equal(counts.produced, 101 * lane);
		assert_int_equal(counts.delivered, 101 * lane);
	}
	prof_cut_release(cut);
	live_finish(live, UINT64_MAX, PROF_VERDICT_COMPLETE);
	live_run(live, 0, 0);
}

static void sixty_four_runs_and_cuts_end_in_any_order(void **state)
{
	struct live *live = live_open(*state);
	struct prof_cut *cuts[64];
	struct prof_ledger ledger;

	for (uint32_t run = 0; run < 64; run++) {
		live_announce(live, run, PROF_ALL_KINDS);
		cuts[run] = cut_of(live, run);
	}
	assert_refused(prof_run_begin(live->stream, 64, PROF_ALL_KINDS),
		       -ENOSPC, "64");
	for (uint32_t i = 0; i < 64; i++) {
		const uint32_t run = i * 37 % 64;

		assert_false(readable(prof_cut_fd(cuts[run]), 0));
		live_join(live, run);
		live_write(live, 0, run);
		live_write(live, 1, 3);
		live_end(live, run);
	}
	for (uint32_t i = 0; i < 64; i++) {
		const uint32_t run = i * 11 % 64;

		if (i % 2)
			assert_true(readable(prof_cut_fd(cuts[run]), 30000));
		else
			assert_ok(prof_cut_wait(cuts[run], PATIENT));
		assert_ok(prof_run_retire(live->stream, run, PATIENT, &ledger));
		live_check(live, &ledger, PROF_VERDICT_COMPLETE);
	}
	/* The handles have outlived their runs, whose slots are taken again. */
	live_run(live, 64, 9);
	for (uint32_t run = 0; run < 64; run++) {
		assert_ok(prof_cut_wait(cuts[run], 0));
		prof_cut_release(cuts[run]);
	}
}

static void a_cut_past_the_limit_is_refused(void **state)
{
	struct live *live = live_open(*state);
	struct prof_cut *cuts[PROF_MAX_CUTS], *extra;

	for (size_t i = 0; i < PROF_MAX_CUTS; i++)
		assert_ok(prof_stream_cut(live->stream, &cuts[i]));
	assert_refused(prof_stream_cut(live->stream, &extra), -ENOSPC, "256");
	for (size_t i = 0; i < PROF_MAX_CUTS; i++)
		prof_cut_release(cuts[i]);
	assert_ok(prof_stream_quiesce(live->stream, PATIENT));
}

static void released_cuts_are_not_open_but_their_memory_is_bounded(void **state)
{
	struct live *live = live_open(*state);
	unsigned int taken = 0;
	struct prof_cut *cut;
	int err;

	live_begin(live, 1);
	live_wedge(live, 0);
	while (!(err = prof_stream_cut(live->stream, &cut)) && taken++ < 10000)
		prof_cut_release(cut);
	assert_true(taken > PROF_MAX_CUTS);
	assert_refused(err, -EAGAIN, "shard");
	gate_open(&live->gate);
	eventually(!prof_stream_quiesce(live->stream, PATIENT));
}

static void a_cut_ends_while_the_next_run_publishes_flat_out(void **state)
{
	struct live *live = *state;

	live->config.shards = 1;
	live->kinds[0].lanes = 4;
	live_open(live);
	live_announce(live, 1, PROF_ALL_KINDS);
	live_load(live, 1);
	for (uint64_t run = 1; run < 8; run++) {
		live_announce(live, run + 1, PROF_ALL_KINDS);
		live_unload(live);
		live_load(live, run + 1);
		eventually(live->seen[run + 1]);
		live_finish(live, run, PROF_VERDICT_COMPLETE);
		assert_ok(prof_stream_quiesce(live->stream, PATIENT));
	}
	live_unload(live);
	live_finish(live, 8, PROF_VERDICT_COMPLETE);
}

static void overlapping_runs_each_balance_alone(void **state)
{
	struct live *live = live_open(*state);

	live_announce(live, 1, PROF_ALL_KINDS);
	live_announce(live, 2, PROF_ALL_KINDS);
	for (uint32_t turn = 0; turn < 2; turn++) {
		for (uint32_t i = 0; i < 2; i++) {
			const uint64_t run = 1 + (turn ^ i);

			assert_ok(prof_queue_begin(&live->queue[i], run));
			live_write(live, i, 10 * run + i);
			assert_ok(prof_queue_end(&live->queue[i], run));
		}
	}
	assert_int_equal(live_finish(live, 2, PROF_VERDICT_COMPLETE)
				 .counts.produced,
			 41);
	assert_int_equal(live_finish(live, 1, PROF_VERDICT_COMPLETE)
				 .counts.produced,
			 21);
}

static void kinds_are_switched_between_runs(void **state)
{
	static const uint32_t masks[] = { 1, 1U << 31, 0, 0x5555aaaa,
					  UINT32_MAX };
	struct live *live = *state;

	live->config.nr_kinds = PROF_MAX_KINDS;
	for (uint32_t kind = 0; kind < PROF_MAX_KINDS; kind++)
		live->kinds[kind].buffer_size += 64 * kind;
	live_open(live);
	for (uint64_t run = 0; run < sizeof(masks) / sizeof(*masks); run++) {
		live_announce(live, run, masks[run]);
		live_join(live, run);
		for (uint32_t lane = 0; lane < 2 * PROF_MAX_KINDS; lane++)
			assert_int_equal(live_write(live, lane, 30),
					 30 * (masks[run] >> lane / 2 & 1));
		live_end(live, run);
		assert_int_equal(live_finish(live, run, PROF_VERDICT_COMPLETE)
					 .kinds,
				 masks[run]);
	}
}

static void a_lane_moves_between_runs_and_not_within_one(void **state)
{
	struct live *live = live_open(*state);

	for (uint64_t run = 1; run < 8; run++) {
		const uint32_t queue = run % 2;

		live_begin(live, run);
		live_write(live, 0, 41);
		live_write(live, 1, 42);
		assert_refused(prof_stream_move_lane(live->stream, 0, 0, queue,
						     PATIENT),
			       -EBUSY, "run");
		live_end(live, run);
		live_finish(live, run, PROF_VERDICT_COMPLETE);
		assert_ok(prof_stream_move_lane(live->stream, 0, 0, queue,
						PATIENT));
		assert_ok(prof_lane_move(&live->lane[0], &live->queue[queue]));
	}
	live_run(live, 8, 100);
}

static void a_lane_of_a_kind_that_is_off_moves_under_load(void **state)
{
	struct live *live = *state;

	live->config.nr_kinds = 2;
	live_open(live);
	live_announce(live, 1, 1);
	live_load(live, 1);
	for (uint32_t i = 1; i < 10; i++)
		assert_ok(prof_stream_move_lane(live->stream, 1, 0, i % 2,
						PATIENT));
	live_unload(live);
	live_finish(live, 1, PROF_VERDICT_COMPLETE);
	assert_ok(prof_lane_move(&live->lane[2], &live->queue[1]));
	live_run(live, 2, 100);
}

static void a_cut_stays_open_while_a_callback_runs(void **state)
{
	struct live *live = live_open(*state);
	struct prof_snapshot snapshot;
	struct prof_ledger ledger;
	struct prof_cut *cut;

	live_begin(live, 1);
	live_wedge(live, 1);
	live_end(live, 1);
	cut = cut_of(live, 1);
	assert_refused(prof_cut_wait(cut, BRIEF), -ETIMEDOUT, "queue 1");
	assert_false(readable(prof_cut_fd(cut), 0));
	assert_ok(prof_cut_snapshot(cut, &snapshot));
	assert_true(snapshot.stage < 2);
	assert_true(snapshot.lagging_shards & 2);
	assert_int_equal(snapshot.queue[1].shard, 1);
	assert_true(snapshot.queue[1].state < PROF_CUT_DONE);
	assert_ok(prof_run_ledger(live->stream, 1, &ledger));
	assert_int_equal(ledger.verdict, PROF_VERDICT_UNKNOWN);

	gate_open(&live->gate);
	assert_true(readable(prof_cut_fd(cut), 30000));
	assert_int_equal(live->seen[1], PER_BUFFER);
	assert_ok(prof_cut_snapshot(cut, &snapshot));
	assert_int_equal(snapshot.stage, 2);
	assert_int_equal(snapshot.lagging_shards, 0);
	assert_int_equal(snapshot.queue[1].position, snapshot.queue[1].target);
	prof_cut_release(cut);
	live_finish(live, 1, PROF_VERDICT_COMPLETE);
}

static struct live *late;

void __real_prof_cut_read(struct prof_cut *cut, struct prof_snapshot *snapshot);
void __wrap_prof_cut_read(struct prof_cut *cut, struct prof_snapshot *snapshot);

/* Lets the cut finish between a wait's deadline and its look at who lags. */
void __wrap_prof_cut_read(struct prof_cut *cut, struct prof_snapshot *snapshot)
{
	if (late) {
		gate_open(&late->gate);
		must(readable(prof_cut_fd(cut), 30000));
	}
	__real_prof_cut_read(cut, snapshot);
}

static void a_cut_that_ends_at_the_deadline_has_not_timed_out(void **state)
{
	struct live *live = live_open(*state);
	struct prof_cut *cut;
	int err;

	live_begin(live, 1);
	live_wedge(live, 1);
	live_end(live, 1);
	cut = cut_of(live, 1);
	late = live;
	err = prof_cut_wait(cut, BRIEF);
	late = NULL;
	prof_cut_release(cut);
	assert_ok(err);
	live_finish(live, 1, PROF_VERDICT_COMPLETE);
}

static void a_wedged_collector_hangs_no_call(void **state)
{
	struct live *live = live_open(*state);
	struct prof_stream *stream = live->stream;
	struct prof_ledger ledger;

	live_begin(live, 1);
	live_wedge(live, 0);
	live_end(live, 1);
	live_announce(live, 2, PROF_ALL_KINDS);
	assert_int_equal(prof_stream_quiesce(stream, BRIEF), -ETIMEDOUT);
	assert_int_equal(prof_run_finish(stream, 1, BRIEF, &ledger),
			 -ETIMEDOUT);
	assert_int_equal(prof_run_retire(stream, 1, BRIEF, &ledger),
			 -ETIMEDOUT);
	assert_int_equal(prof_stream_stop(stream, 0, BRIEF), -ETIMEDOUT);
	assert_int_equal(prof_stream_close(stream, BRIEF), -EBUSY);
	gate_open(&live->gate);
	eventually(live->seen[1] == PER_BUFFER);
}

static struct prof_snapshot snapshot_of(struct prof_cut *cut)
{
	struct prof_snapshot snapshot;

	assert_ok(prof_cut_snapshot(cut, &snapshot));
	return snapshot;
}

static void a_queue_that_never_ends_is_named_at_the_deadline(void **state)
{
	struct live *live = live_open(*state);
	struct prof_snapshot snapshot;
	struct prof_ledger ledger;
	struct prof_cut *cut;

	live_begin(live, 1);
	live_write(live, 0, 9);
	live_write(live, 1, 9);
	assert_ok(prof_queue_end(&live->queue[0], 1));
	cut = cut_of(live, 1);
	eventually(snapshot_of(cut).queue[0].state == PROF_CUT_DONE);
	assert_refused(prof_cut_wait(cut, BRIEF), -ETIMEDOUT, "queue 1");
	assert_null(strstr(prof_last_error(), "queue 0"));
	assert_non_null(strstr(prof_last_error(), "must end the run"));
	snapshot = snapshot_of(cut);
	assert_int_equal(snapshot.stage, 0);
	assert_int_equal(snapshot.failed_queues, PROF_UNKNOWN);
	assert_int_equal(snapshot.queue[1].state, PROF_CUT_UNCAPTURED);
	assert_int_equal(snapshot.queue[1].target, PROF_UNKNOWN);

	/* Retiring gives the run up, and so ends its cut. */
	assert_ok(prof_run_retire(live->stream, 1, PATIENT, &ledger));
	live_check(live, &ledger, PROF_VERDICT_UNKNOWN);
	assert_int_equal(ledger.counts.produced, PROF_UNKNOWN);
	assert_ok(prof_cut_wait(cut, PATIENT));
	assert_int_equal(snapshot_of(cut).queue[1].state, PROF_CUT_FAILED);
	prof_cut_release(cut);
}

static void a_queue_that_waits_for_its_neighbour_is_not_named(void **state)
{
	struct live *live = *state;
	struct prof_cut *cut;

	live->config.shards = 1;
	live_open(live);
	live_begin(live, 1);
	assert_ok(prof_queue_end(&live->queue[0], 1));
	cut = cut_of(live, 1);
	eventually(snapshot_of(cut).queue[0].state == PROF_CUT_COLLECTING);
	assert_refused(prof_cut_wait(cut, BRIEF), -ETIMEDOUT, "queue 1");
	assert_null(strstr(prof_last_error(), "queue 0"));
	prof_cut_release(cut);
}

static void a_straggler_of_a_retired_run_is_not_delivered(void **state)
{
	struct live *live = live_open(*state);

	live_begin(live, 1);
	live_write(live, 0, 1);
	assert_ok(prof_run_retire(live->stream, 1, PATIENT, NULL));
	live_announce(live, 2, PROF_ALL_KINDS);
	live_write(live, 0, 10 * PER_BUFFER - 1);
	prof_lane_end(&live->lane[0]);
	prof_lane_end(&live->lane[1]);

	live_join(live, 2);
	live_write(live, 0, 7);
	live_end(live, 2);
	live_finish(live, 2, PROF_VERDICT_COMPLETE);
	assert_int_equal(live->seen[1], 0);
	assert_int_equal(live_info(live).queues.unattributed_buffers, 10);
}

/* The drain has read a tail, and the buffer comes before the cut is armed. */
static void quiesce_trusts_no_look_from_before_it(void **state)
{
	struct live *live = live_open(*state);
	struct prof_cut *cut;

	live_begin(live, 1);
	for (uint32_t i = 1; i <= 20; i++) {
		gate_shut(&live->card.gate);
		live->card.gated_offset = live_tail(live, 0);
		assert_ok(prof_stream_doorbell(live->stream, 0));
		gate_await(&live->card.gate);
		live->card.gated_offset = 0;

		gate_shut(&live->gate);
		live->gated = 1;
		live_write(live, 0, PER_BUFFER);
		assert_ok(prof_stream_cut(live->stream, &cut));
		gate_open(&live->card.gate);
		gate_await(&live->gate);
		assert_false(readable(prof_cut_fd(cut), 0));
		gate_open(&live->gate);
		assert_ok(prof_cut_wait(cut, PATIENT));
		assert_int_equal(live->seen[1], i * PER_BUFFER);
		prof_cut_release(cut);
	}
}

static void *cut_and_cut_again(void *arg)
{
	struct live *live = arg;

	for (uint32_t i = 0; i < 40; i++) {
		struct prof_snapshot snapshot;
		struct prof_ledger ledger;
		struct prof_cut *cut;

		must(!(i % 4 ? prof_stream_cut(live->stream, &cut) :
			       prof_run_cut(live->stream, 1, &cut)));
		if (i % 4 == 1)
			must(!prof_cut_wait(cut, PATIENT));
		must(!prof_cut_snapshot(cut, &snapshot));
		must(i % 4 != 1 || snapshot.stage == 2);
		must(i % 4 != 0 || snapshot.stage == 0);
		must(!prof_run_ledger(live->stream, 1, &ledger));
		prof_cut_release(cut);
	}
	return NULL;
}

static void threads_take_and_drop_cuts_under_load(void **state)
{
	struct live *live = live_open(*state);
	pthread_t threads[4];

	live_announce(live, 1, PROF_ALL_KINDS);
	live_load(live, 1);
	for (size_t i = 0; i < 4; i++)
		assert_ok(pthread_create(&threads[i], NULL, cut_and_cut_again,
					 live));
	for (size_t i = 0; i < 4; i++)
		pthread_join(threads[i], NULL);
	live_unload(live);
	live_finish(live, 1, PROF_VERDICT_COMPLETE);
}

static void *wait_for_ever(void *cut)
{
	must(!prof_cut_wait(cut, PROF_FOREVER));
	return NULL;
}

static void progress_wakes_every_waiter(void **state)
{
	struct live *live = live_open(*state);
	pthread_t threads[3];
	struct prof_cut *cut;

	for (uint64_t run = 1; run < 30; run++) {
		live_begin(live, run);
		cut = cut_of(live, run);
		for (size_t i = 0; i < 3; i++)
			assert_ok(pthread_create(&threads[i], NULL,
						 wait_for_ever, cut));
		live_write(live, run % 2, run);
		live_end(live, run);
		for (size_t i = 0; i < 3; i++)
			pthread_join(threads[i], NULL);
		prof_cut_release(cut);
		live_finish(live, run, PROF_VERDICT_COMPLETE);
	}
}

static void a_wrong_run_or_lane_is_named(void **state)
{
	struct live *live = live_open(*state);
	struct prof_stream *stream = live->stream;
	struct prof_counts counts;
	struct prof_ledger ledger;
	struct prof_cut *cut;

	live_begin(live, 7);
	assert_refused(prof_run_begin(stream, 7, 1), -EEXIST, "run 7");
	assert_refused(prof_run_cut(stream, 8, &cut), -ENOENT, "run 8");
	assert_refused(prof_run_ledger(stream, 8, &ledger), -ENOENT, "run 8");
	assert_refused(prof_run_retire(stream, 8, 0, NULL), -ENOENT, "run 8");
	assert_refused(prof_run_lane(stream, 7, 1, 0, &counts), -EINVAL,
		       "kind");
	assert_refused(prof_run_lane(stream, 7, 0, 2, &counts), -EINVAL, "2");
	assert_refused(prof_stream_move_lane(stream, 0, 0, 2, 0), -EINVAL,
		       "queue");
	assert_refused(prof_stream_recover(stream, 2, 0), -EINVAL, "queue");
	assert_refused(prof_stream_doorbell(stream, 2), -EINVAL, "shard");
	assert_refused(prof_stream_stop(stream, 2, 0), -EINVAL, "flag");
	assert_refused(prof_stream_step(stream), -EINVAL, "THREADLESS");
	live_write(live, 0, 5);
	live_end(live, 7);
	live_finish(live, 7, PROF_VERDICT_COMPLETE);
	live_run(live, 7, 6);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		LIVE_ALL(every_record_comes_once_and_in_order),
		LIVE_ALL(sixty_four_runs_and_cuts_end_in_any_order),
		LIVE_SHARED(a_cut_past_the_limit_is_refused),
		LIVE_ONCE(released_cuts_are_not_open_but_their_memory_is_bounded),
		LIVE_ALL(a_cut_ends_while_the_next_run_publishes_flat_out),
		LIVE_ALL(overlapping_runs_each_balance_alone),
		LIVE_ALL(kinds_are_switched_between_runs),
		LIVE_ALL(a_lane_moves_between_runs_and_not_within_one),
		LIVE_ALL(a_lane_of_a_kind_that_is_off_moves_under_load),
		LIVE_ALL(a_cut_stays_open_while_a_callback_runs),
		LIVE_ALL(a_cut_that_ends_at_the_deadline_has_not_timed_out),
		LIVE_ALL(a_wedged_collector_hangs_no_call),
		LIVE_ALL(a_queue_that_never_ends_is_named_at_the_deadline),
		LIVE_ONCE(a_queue_that_waits_for_its_neighbour_is_not_named),
		LIVE_ALL(a_straggler_of_a_retired_run_is_not_delivered),
		LIVE_COPY(quiesce_trusts_no_look_from_before_it),
		LIVE_ALL(threads_take_and_drop_cuts_under_load),
		LIVE_ALL(progress_wakes_every_waiter),
		LIVE_ONCE(a_wrong_run_or_lane_is_named),
	};

	return live_main(tests);
}
