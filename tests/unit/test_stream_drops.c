// SPDX-License-Identifier: MIT
/* Loss shows while it happens, and a budget can renew. */
#include <profring/crowd.h>

#include "stream/stream.h"
#include "support/live.h"

#define FLOOD 1000U

static struct live *dropping(struct live *live)
{
	live->kinds[0].policy = PROF_POLICY_DROP;
	live->kinds[0].buffers = 12;
	return live;
}

/* As an observer sees it: prof_stream_info() would take a look of its own. */
static uint64_t shown(struct live *live, enum prof_cause cause)
{
	return prof_get(&live->stream->core.queues[0].stats->lost[cause]);
}

/* Nothing but its caller serves a threadless stream, so it keeps the buffers. */
static void starve(struct live *live)
{
	if (live->config.mode == PROF_MODE_THREADLESS)
		live->holding = 1;
	else
		live_wedge(live, 0);
}

static void relieve(struct live *live)
{
	gate_open(&live->gate);
	live_release(live);
}

static void a_lane_with_no_buffer_shows_its_drops(void **state)
{
	struct live *live = live_open(dropping(*state));
	struct prof_ledger ledger;
	uint64_t dropped = 0;

	live_begin(live, 1);
	starve(live);
	for (int i = 0; i < 2; i++) {
		dropped += FLOOD - live_write(live, 0, FLOOD);
		eventually(shown(live, PROF_LOST_NO_BUFFER) == dropped);
	}
	assert_true(dropped > FLOOD);
	eventually(live_info(live).queues.losing == 1);
	assert_int_equal(live_info(live).queues.health, PROF_QUEUE_STALLED);
	assert_int_equal(live_info(live).queues.drops_lag, 0);

	dropped += FLOOD - live_write(live, 0, FLOOD);
	relieve(live);
	live_end(live, 1);
	ledger = live_finish(live, 1, PROF_VERDICT_LOSSY);
	assert_int_equal(ledger.counts.lost[PROF_LOST_NO_BUFFER], dropped);
	assert_int_equal(shown(live, PROF_LOST_NO_BUFFER), dropped);

	/* The next run has the same slot, and none of these drops. */
	live_begin(live, 2);
	assert_int_equal(live_info(live).queues.lost[PROF_LOST_NO_BUFFER],
			 dropped);
}

static void health_comes_back_once_the_loss_is_over(void **state)
{
	struct live *live = live_open(dropping(*state));

	live_begin(live, 1);
	starve(live);
	live_write(live, 0, FLOOD);
	assert_int_equal(live_info(live).queues.health, PROF_QUEUE_STALLED);
	relieve(live);
	eventually(!prof_get(&live->stream->core.queues[0].stats->losing));
	assert_int_equal(live_info(live).queues.health, PROF_QUEUE_HEALTHY);
}

static void a_look_needs_no_wakeup_of_its_own(void **state)
{
	struct prof_stream *stream = live_open(*state)->stream;
	const uint64_t wakeup = prof_monotonic() + PROF_KEEPER_PERIOD_NS;
	uint64_t look;

	prof_lock_take(&stream->keeper.lock, PROF_FOREVER);
	prof_set(&stream->keeper.resting, 0);
	stream->inspector.due = 0;
	look = prof_inspector_work(stream, wakeup);
	prof_lock_give(&stream->keeper.lock);
	assert_int_equal(look, wakeup);
}

static void counts_go_on_past_32_bits(void **state)
{
	struct live *live = live_open(dropping(*state));
	struct prof_part *part = &live->lane[0].part;

	live_begin(live, 1);
	starve(live);
	live_write(live, 0, FLOOD);
	for (int i = 0; i < 5; i++) {
		part->no_buffer += 1U << 30;
		live_write(live, 0, 1);
		assert_int_equal(live_info(live)
					 .queues.lost[PROF_LOST_NO_BUFFER],
				 part->no_buffer);
	}
}

static void a_full_ring_shows_as_its_own_cause(void **state)
{
	struct live *live = dropping(*state);
	uint64_t dropped;

	live->config.ready_slots = 1;
	live_begin(live_open(live), 1);
	starve(live);
	dropped = FLOOD - live_write(live, 0, FLOOD);
	assert_int_equal(live_info(live).queues.lost[PROF_LOST_RING_FULL],
			 dropped);
	assert_int_equal(shown(live, PROF_LOST_NO_BUFFER), 0);
}

static void an_old_producer_shows_what_its_buffers_told(void **state)
{
	struct live *live = live_open(dropping(*state));
	struct prof_lane *lane = &live->lane[0];
	struct prof_info info;

	live_begin(live, 1);
	prof_store(&prof_part_drops(&lane->part, &lane->source)->token, 0);
	lane->part.no_buffer = 70;
	lane->part.ring_full = 30;
	live_write(live, 0, PER_BUFFER);
	lane->part.ring_full += 5;
	live->attempted[1] += 105;
	assert_ok(prof_stream_quiesce(live->stream, PATIENT));
	info = live_info(live);
	assert_int_equal(info.queues.lost[PROF_LOST_NO_BUFFER], 100);
	assert_int_equal(info.queues.drops_lag, 1);

	live_end(live, 1);
	live_finish(live, 1, PROF_VERDICT_LOSSY);
	assert_int_equal(shown(live, PROF_LOST_NO_BUFFER) +
				 shown(live, PROF_LOST_RING_FULL),
			 105);
}

static void a_spent_budget_draws_one_warning(void **state)
{
	struct live *live = *state;

	live->kinds[0].budget_ns = MS;
	live->kinds[0].buffers = 12;
	live_begin(live_open(live), 1);
	starve(live);
	for (int i = 0; i < 2; i++) {
		live_write(live, 0, FLOOD);
		eventually(shown(live, PROF_LOST_NO_BUFFER) ==
			   live->lane[0].part.no_buffer);
		eventually(live->warnings);
	}
	assert_int_equal(live->warnings, 1);
	assert_non_null(strstr(live->warning, "k0 has spent its budget"));
}

static void a_period_must_outlast_its_budget(void **state)
{
	struct live *live = *state;

	live->kinds[0].budget_period_ns = live->kinds[0].budget_ns;
	assert_refused(prof_stream_open(&live->config, &live->stream), -EINVAL,
		       "budget_period_ns must be longer");
}

/* The stream is stopped, so that no buffer comes back. */
static struct live *open_renewing(struct live *live)
{
	live->kinds[0].budget_ns = MS;
	live->kinds[0].budget_period_ns = 3600000 * MS;
	live->config.flags |= PROF_STREAM_STOPPED;
	return live;
}

static void pass_a_period(struct prof_part *part, struct prof_source *source)
{
	part->renewal.time -= prof_ring_period(source->ring);
}

static void a_budget_renews_with_its_period(void **state)
{
	struct live *live = live_open(open_renewing(*state));
	struct prof_lane *lane = &live->lane[0];
	uint64_t before = 0, waited;

	live_begin(live, 1);
	for (int i = 0; i < 3; i++) {
		live_write(live, 0, FLOOD);
		waited = lane->part.waited;
		assert_true(waited >= before + lane->source.budget);
		live_write(live, 0, FLOOD);
		assert_int_equal(lane->part.waited, waited);
		pass_a_period(&lane->part, &lane->source);
		before = waited;
	}
	assert_ok(prof_stream_start(live->stream));
	live_end(live, 1);
	assert_true(live_finish(live, 1, PROF_VERDICT_LOSSY).counts.waited_ns +
			    1 >=
		    3 * MS);
}

static uint64_t flood_crowd(struct prof_crowd_lane *lane)
{
	struct prof_ticket ticket;

	for (uint32_t i = 0; i < FLOOD; i++) {
		struct live_record *record = prof_crowd_reserve(lane, &ticket);

		if (!record)
			continue;
		*record = (struct live_record){ i, 1, 0 };
		prof_crowd_commit(lane, &ticket);
	}
	return lane->part.waited;
}

static int discard(void *context, const struct prof_buffer *buffer)
{
	return 0;
}

static void a_crowd_renews_its_budget_and_shows_its_drops(void **state)
{
	struct live *live = open_renewing(*state);
	struct prof_crowd_queue queue;
	struct prof_crowd_lane lane;
	uint64_t waited;

	live->config.collect = discard;
	assert_ok(prof_stream_open(&live->config, &live->stream));
	assert_ok(prof_stream_producer(live->stream, &live->producer));
	assert_ok(prof_crowd_queue_init(&queue, &live->producer, 0));
	assert_ok(prof_crowd_lane_init(&lane, &queue, 0, 0));
	live_announce(live, 1, PROF_ALL_KINDS);
	assert_ok(prof_crowd_begin(&queue, 1));

	waited = flood_crowd(&lane);
	assert_true(waited >= lane.source.budget);
	assert_int_equal(flood_crowd(&lane), waited);
	pass_a_period(&lane.part, &lane.source);
	assert_true(flood_crowd(&lane) >= waited + lane.source.budget);

	assert_ok(prof_stream_start(live->stream));
	assert_int_equal(live_info(live).queues.lost[PROF_LOST_NO_BUFFER],
			 3 * FLOOD - 4 * PER_BUFFER);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		LIVE_ONCE(a_look_needs_no_wakeup_of_its_own),
		LIVE_ONCE(a_lane_with_no_buffer_shows_its_drops),
		LIVE_CASE(a_lane_with_no_buffer_shows_its_drops,
			  "threads, copy", THREADS, COPY),
		LIVE_CASE(a_lane_with_no_buffer_shows_its_drops, "threadless",
			  THREADLESS, SHARED),
		LIVE_ONCE(health_comes_back_once_the_loss_is_over),
		LIVE_ONCE(counts_go_on_past_32_bits),
		LIVE_ONCE(a_full_ring_shows_as_its_own_cause),
		LIVE_ONCE(an_old_producer_shows_what_its_buffers_told),
		LIVE_ONCE(a_spent_budget_draws_one_warning),
		LIVE_ONCE(a_period_must_outlast_its_budget),
		LIVE_ONCE(a_budget_renews_with_its_period),
		LIVE_CASE(a_budget_renews_with_its_period, "copy", INLINE,
			  COPY),
		LIVE_ONCE(a_crowd_renews_its_budget_and_shows_its_drops),
	};

	return live_main(tests);
}
