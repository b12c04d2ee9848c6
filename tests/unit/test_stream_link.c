// SPDX-License-Identifier: MIT
/* A copy link that fails under a running stream, and what the runtime can do. */
#include <poll.h>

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
	struct prof_cut_snapshot snapshot;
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

int main(void)
{
	const struct CMUnitTest tests[] = {
		LIVE_COPY(one_failed_access_loses_nothing_wherever_it_falls),
		LIVE_COPY(a_quarantine_fails_cuts_and_spares_other_queues),
		LIVE_COPY(a_queue_recovers_once_its_link_answers),
		LIVE_COPY(a_dead_link_hangs_no_call),
		LIVE_COPY(all_ones_are_not_believed_at_any_index),
		LIVE_ALL(an_abandoned_stream_never_touches_its_device),
		LIVE_COPY(a_stuck_access_hangs_no_call),
	};

	return live_main(tests);
}
