// SPDX-License-Identifier: MIT
#include <sys/param.h>

#include "hand.h"

#define MAX_ROUNDS 100000

struct hand hand;

static void interrupt(void)
{
	struct cache *cache = rig.cache;

	if (!hand.on_interrupt || hand.in_callback)
		return;
	hand.in_callback = true;
	hand.on_interrupt();
	hand.in_callback = false;
	rig.cache = cache;
}

static void before(struct rig_access *access)
{
	hand.accesses[access->op][access->target]++;
	access->fault = hand.everything;
	for (uint32_t i = 0; i < hand.nr_rules; i++) {
		struct hand_rule *rule = &hand.rules[i];

		if (rule->op != access->op || rule->target != access->target ||
		    rule->index != access->index || !rule->times)
			continue;
		if (rule->skip) {
			rule->skip--;
			continue;
		}
		rule->times -= rule->times != ALWAYS;
		access->fault = rule->fault;
		access->word = rule->word;
		access->error = rule->error;
	}
}

static void after(const struct rig_access *access)
{
	if (hand.on_access)
		hand.on_access(access);
}

static bool wait_once(void)
{
	struct cache *cache = rig.cache;
	bool go_on = !hand.on_wait || hand.on_wait();

	rig.cache = cache;
	return go_on;
}

static void doorbell(uint32_t shard)
{
	hand.doorbells++;
}

static uint32_t first_record(const struct prof_buffer *buffer)
{
	return hand.first[rig_buffer_at((const uint8_t *)buffer->records -
					rig.link.base)];
}

/* In every test, each record comes whole, at most once, and in its order. */
static int collect(const struct prof_buffer *buffer)
{
	uint32_t first = first_record(buffer);

	assert_true(rig_intact(buffer, first));
	assert_true(first >= hand.next[buffer->lane]);
	hand.next[buffer->lane] = first + buffer->count;
	hand.collected[buffer->lane] += buffer->count;
	hand.no_run += buffer->flags & PROF_BUFFER_NO_RUN;
	if (hand.holding >> buffer->lane % 32 & 1) {
		prof_buffer_hold(buffer);
		hand.held[hand.nr_held++] = buffer;
	}
	if (hand.on_collect)
		hand.on_collect(buffer);
	return hand.failing >> buffer->lane % 32 & 1 ? -EIO : 0;
}

static const struct rig_hooks hooks = {
	.interrupt = interrupt,
	.before = before,
	.after = after,
	.wait = wait_once,
	.doorbell = doorbell,
	.collect = collect,
};

static void assert_pool_whole(void)
{
	const char *error = rig_check_owners(hand.held, hand.nr_held);

	if (error)
		fail_msg("%s", error);
}

void hand_reset(void)
{
	static const struct rig_config defaults = {
		.shape = { .flags = PROF_SHAPE_COPY,
			   .queues = 2,
			   .shards = 1,
			   .kinds = 1,
			   .runs = 4,
			   .ready_slots = 2 * SLOTS,
			   .tick_hz = 1000000000,
			   .kind[0] = { .lanes = 2,
					.slots = SLOTS,
					.buffer_size = 64 + 32 * PER_BUFFER,
					.record_size = 32 } },
		.buffers = { 2 * SLOTS },
		.page_size = PROF_INDEX_STRIDE,
		.stall_ns = STALL_NS,
	};

	if (hand.open) {
		hand.open = false;
		assert_pool_whole();
		rig_close();
	}
	memset(&hand, 0, sizeof(hand));
	hand.config = defaults;
}

int hand_fixture(void **state)
{
	hand_reset();
	return 0;
}

int hand_open_host(void)
{
	rig.cache = &hand.publishers[0];
	hand.open = true;
	return rig_open(&hand.config, &hooks);
}

void hand_open(void)
{
	assert_int_equal(hand_open_host(), 0);
	for (uint32_t i = 0; i < rig_shape()->queues; i++)
		assert_int_equal(prof_queue_init(as_publisher(i), &rig.producer,
						 i),
				 0);
	for (uint32_t i = 0; i < rig.layout->lanes; i++)
		assert_int_equal(prof_lane_init(&rig.lanes[i],
						as_publisher(rig.core.lanes[i]
								     .queue),
						rig_lane_kind(i),
						rig_lane_core(i),
						hand.apart >> i % 32 & 1),
				 0);
	memset(hand.accesses, 0, sizeof(hand.accesses));
}

void hand_add_rule(struct hand_rule rule)
{
	assert_true(hand.nr_rules < ARRAY_SIZE(hand.rules));
	hand.rules[hand.nr_rules++] = rule;
}

void heal(void)
{
	hand.nr_rules = 0;
	hand.everything = RIG_OK;
}

struct prof_queue *as_publisher(uint32_t queue)
{
	rig.cache = &hand.publishers[queue];
	return &rig.queues[queue];
}

struct prof_lane *as_writer(uint32_t lane)
{
	if (rig.lanes[lane].flags & PROF_LANE_HANDOVER)
		rig.cache = &hand.writer;
	else
		as_publisher(rig.lanes[lane].queue - rig.queues);
	return &rig.lanes[lane];
}

struct prof_run *announce(uint64_t id, uint32_t kinds)
{
	struct prof_run *run;

	assert_int_equal(prof_run_reserve(&rig.core, id, kinds, &run), 0);
	prof_run_announce(&rig.core, run);
	run->busy = false;
	return run;
}

struct prof_run *begin(uint64_t id)
{
	struct prof_run *run = announce(id, (1U << rig_shape()->kinds) - 1);

	for (uint32_t i = 0; i < rig_shape()->queues; i++)
		assert_int_equal(prof_queue_begin(as_publisher(i), id), 0);
	for (uint32_t i = 0; i < rig.layout->lanes; i++)
		if (rig.lanes[i].flags & PROF_LANE_HANDOVER)
			assert_int_equal(prof_lane_begin(as_writer(i), id), 0);
	return run;
}

void commit(uint32_t lane, void *record)
{
	uint64_t offset = (uint8_t *)record - rig.memory;
	uint32_t buffer = rig_buffer_at(offset);

	if (offset == rig.buffer_at[buffer] + sizeof(struct prof_buffer_header))
		hand.first[buffer] = hand.written[lane];
	as_writer(lane);
	rig_fill(record, lane, hand.written[lane]++);
	prof_commit(&rig.lanes[lane]);
}

uint32_t produce(uint32_t lane, uint32_t records)
{
	uint32_t first = hand.written[lane];

	while (records--) {
		void *record = prof_reserve(as_writer(lane));

		if (record)
			commit(lane, record);
	}
	return hand.written[lane] - first;
}

void end(uint64_t id)
{
	for (uint32_t i = 0; i < rig.layout->lanes; i++)
		if (rig.lanes[i].flags & PROF_LANE_HANDOVER &&
		    prof_join(rig.lanes[i].part.run.id) == id)
			prof_lane_end(as_writer(i));
	for (uint32_t i = 0; i < rig_shape()->queues; i++)
		assert_int_equal(prof_queue_end(as_publisher(i), id), 0);
}

void drain(void)
{
	bool work = true;

	for (int round = 0; work; round++) {
		assert_true(round < MAX_ROUNDS);
		work = false;
		for (uint32_t i = 0; i < rig_shape()->shards; i++) {
			struct prof_shard *shard = &rig.core.shards[i];

			work |= prof_shard_step(shard) || shard->inbox;
			if (!hand.paused)
				work |= prof_shard_collect(shard, ALWAYS) != 0;
		}
		for (uint32_t i = 0; i < rig_shape()->shards; i++)
			work |= rig.core.shards[i].inbox ||
				rig.core.shards[i].asked;
		assert_pool_whole();
	}
}

void settle(void)
{
	for (int round = 0; round < MAX_ROUNDS; round++) {
		uint64_t next = PROF_FOREVER;

		drain();
		for (uint32_t i = 0; i < rig_shape()->shards; i++)
			next = MIN(next, rig.core.shards[i].wake_at);
		if (next == PROF_FOREVER)
			return;
		rig.now = MAX(rig.now, next);
	}
	fail_msg("a stall has no end");
}

void release_all(void)
{
	hand.holding = 0;
	while (hand.nr_held) {
		const struct prof_buffer *buffer = hand.held[--hand.nr_held];

		assert_true(rig_intact(buffer, first_record(buffer)));
		prof_buffer_release(buffer);
	}
}

struct prof_cut *arm(struct prof_run *run)
{
	struct prof_cut *cut;

	assert_int_equal(prof_cut_arm(&rig.core, run, PROF_MAX_CUTS, &cut), 0);
	return cut;
}

struct prof_snapshot *snapshot(struct prof_cut *cut)
{
	static struct prof_snapshot last;

	prof_cut_read(cut, &last);
	return &last;
}

struct prof_ledger retire(struct prof_run *run)
{
	prof_run_shut(run);
	assert_true(prof_run_is_shut(run));
	prof_run_conclude(&rig.core, run);
	prof_run_free(&rig.core, run);
	return run->ledger;
}

struct prof_ledger finish(struct prof_run *run)
{
	struct prof_cut *cut;

	end(run->id);
	cut = arm(run);
	settle();
	assert_true(prof_cut_is_done(cut));
	prof_cut_put(cut);
	return retire(run);
}

void assert_ledger(struct prof_ledger ledger, uint64_t delivered,
		   enum prof_cause cause, uint64_t lost)
{
	assert_int_equal(ledger.failed_queues, 0);
	assert_int_equal(ledger.counts.delivered, delivered);
	assert_int_equal(ledger.counts.produced, delivered + lost);
	for (uint32_t i = 0; i < PROF_CAUSE_SLOTS; i++)
		assert_int_equal(ledger.counts.lost[i], i == cause ? lost : 0);
	assert_int_equal(ledger.verdict,
			 lost ? PROF_VERDICT_LOSSY : PROF_VERDICT_COMPLETE);
}

void assert_lanes_full(void)
{
	for (uint32_t i = 0; i < rig.layout->lanes; i++)
		assert_int_equal(rig.lanes[i].source.ring->tail -
					 rig.lanes[i].sealed,
				 rig.lanes[i].source.slots);
}

void assert_stream_works(void)
{
	struct prof_run *run;

	settle();
	assert_lanes_full();
	run = begin(UINT64_MAX);
	for (uint32_t i = 0; i < rig.layout->lanes; i++) {
		produce(i, PER_BUFFER);
		drain();
	}
	assert_complete(finish(run), rig.layout->lanes * PER_BUFFER);
}
