// SPDX-License-Identifier: MIT
/* The core against a producer that cannot be trusted. */
#include "sim/hand.h"

#define RECORDS 5U /* on each lane: two full buffers and a partial one */

/* A run that the producer has ended, of which the host has seen nothing. */
static struct prof_run *ended_run(void)
{
	struct prof_run *run;

	hand_open();
	run = begin(1);
	produce(0, RECORDS);
	produce(1, RECORDS);
	end(1);
	return run;
}

static struct prof_ledger judge(struct prof_run *run)
{
	struct prof_cut *cut = arm(run);

	settle();
	assert_true(prof_cut_is_done(cut));
	return retire(run);
}

static void the_declaration_is_read_once_and_only_after_an_entry(void **state)
{
	struct prof_run *run;

	assert_int_equal(hand_open_host(), 0);
	drain();
	assert_int_equal(hand.accesses[RIG_READ][RIG_DECLARATION], 0);

	hand_reset();
	hand_open();
	run = begin(1);
	drain();
	assert_int_equal(hand.accesses[RIG_READ][RIG_DECLARATION], 0);
	produce(0, PER_BUFFER);
	drain();
	produce(0, PER_BUFFER);
	assert_complete(finish(run), 2 * PER_BUFFER);
	assert_int_equal(hand.accesses[RIG_READ][RIG_DECLARATION], 1);
}

static void assert_no_run(struct prof_run *run, const char *warning)
{
	assert_ledger(judge(run), RECORDS, PROF_LOST_UNACCOUNTED, RECORDS);
	assert_int_equal(hand.collected[0], RECORDS);
	assert_int_equal(hand.no_run, 3);
	assert_int_equal(rig.core.unattributed, 3);
	assert_int_equal(rig.warnings, 1);
	assert_non_null(strstr(rig.warning, warning));
}

static void an_undeclared_producers_buffers_have_no_run(void **state)
{
	struct prof_run *run = ended_run();

	rig_words(0)->declaration = 0;
	assert_no_run(run, "declaration is missing");
}

static void a_lane_does_not_move_ahead_of_its_buffers_with_no_run(void **state)
{
	struct prof_run *run;

	hand.config.shape.shards = 2;
	hand_open();
	run = begin(1);
	produce(0, PER_BUFFER);
	end(1);
	rig_words(0)->declaration = 0;
	hand.paused = true;
	drain();
	retire(run);
	assert_int_equal(prof_lane_reassign(&rig.core, 0, 1), -EBUSY);

	hand.paused = false;
	drain();
	assert_int_equal(hand.no_run, 1);
	assert_int_equal(prof_lane_reassign(&rig.core, 0, 1), 0);
}

static void eight_failed_reads_make_a_declaration_unreadable(void **state)
{
	struct prof_run *run = ended_run();

	spoil(RIG_READ, RIG_DECLARATION, 0, RIG_FAILED, 4);
	spoil(RIG_READ, RIG_DECLARATION, 0, RIG_ONES, 4, .skip = 4);
	assert_no_run(run, "declaration is unreadable");
}

static void entries_wait_through_seven_failed_reads(void **state)
{
	struct prof_run *run = ended_run();

	spoil(RIG_READ, RIG_DECLARATION, 0, RIG_FAILED, 7);
	drain();
	assert_int_equal(rig.core.queues[0].head, 0);
	assert_complete(judge(run), 2 * RECORDS);
}

static void a_wrong_version_is_an_error_that_names_both(void **state)
{
	struct prof_run *run = ended_run();

	rig_words(0)->declaration = PROF_DECLARATION(9);
	drain();
	assert_int_equal(rig.core.alien, PROF_DECLARATION(9));
	assert_true(rig_quarantined(0));
	assert_non_null(strstr(rig.warning,
			       "protocol version 9, and this library version 1"));
	assert_int_equal(judge(run).verdict, PROF_VERDICT_UNKNOWN);
	assert_int_equal(hand.collected[0], 0);
}

static struct prof_desc intact;

static void a_torn_descriptor_is_looked_at_again(void **state)
{
	struct prof_run *run = ended_run();

	intact = *rig_desc(0, 1);
	memset(rig_desc(0, 1), 0, sizeof(intact) / 4);
	drain();
	assert_int_equal(hand.collected[0], PER_BUFFER);
	rig.now += STALL_NS - 1;
	drain();
	assert_int_equal(rig.core.queues[0].head, 1);
	*rig_desc(0, 1) = intact;
	assert_complete(judge(run), 2 * RECORDS);
}

static void last_laps_descriptor_is_not_taken_for_this_laps(void **state)
{
	struct prof_run *run;

	hand.config.shape.ready_slots = 1;
	hand_open();
	run = begin(1);
	produce(0, PER_BUFFER);
	intact = *rig_desc(0, 0);
	drain();
	produce(0, PER_BUFFER);
	*rig_desc(0, 0) = intact;
	drain();
	assert_int_equal(rig.core.queues[0].head, 1);
	assert_int_equal(rig.core.queues[0].health, PROF_QUEUE_STALLED);
	assert_ledger(finish(run), PER_BUFFER, PROF_LOST_UNACCOUNTED,
		      PER_BUFFER);
}

static void descriptors_torn_together_share_one_budget(void **state)
{
	struct prof_run *run = ended_run();

	for (uint32_t i = 0; i < 3; i++)
		rig_desc(0, i)->check++;
	assert_ledger(judge(run), RECORDS, PROF_LOST_UNACCOUNTED, RECORDS);
	assert_int_equal(rig.core.unattributed, 3);
	assert_in_range(rig.now, STALL_NS, STALL_NS + STALL_NS / 10);
	assert_stream_works();
}

/* Whole descriptors: in the middle of a lane's sequence, and at its end. */
static void a_bad_descriptor_is_counted_and_its_buffer_taken_back(void **state)
{
	static const struct prof_desc errors[] = {
		{ .buffer = 1 },       { .buffer = 1000 },
		{ .lane = 1 },	       { .lane = 2 },
		{ .seq = -1U },	       { .seq = 1 },
		{ .seq = SLOTS },      { .count = 1 },
		{ .bytes = 32 },       { .count = 2, .bytes = 64 },
		{ .count = 1U << 27 }, /* its bytes wrap to the right number */
	};

	for (uint32_t i = 0; i < 2 * ARRAY_SIZE(errors); i++) {
		const struct prof_desc *error = &errors[i / 2];
		uint32_t position = 1 + i % 2;
		struct prof_desc *desc;
		struct prof_run *run;
		uint32_t count;

		hand_reset();
		run = ended_run();
		desc = rig_desc(0, position);
		count = desc->count;
		desc->buffer += error->buffer;
		desc->lane += error->lane;
		desc->seq += error->seq;
		desc->count += error->count;
		desc->bytes += error->bytes;
		desc->check = prof_check(desc, position);
		assert_ledger(judge(run), 2 * RECORDS - count,
			      PROF_LOST_UNACCOUNTED, count);
		assert_int_equal(rig.core.unattributed, 1);
		assert_true(rig.now < STALL_NS);
		assert_stream_works();
	}
}

static void a_descriptor_of_an_unknown_run_is_not_delivered(void **state)
{
	struct prof_run *run = ended_run();

	rig_desc(0, 0)->token += PROF_MAX_RUNS;
	rig_desc(0, 1)->run.hi++;
	rig_desc(0, 2)->token = 0;
	for (uint32_t i = 0; i < 3; i++)
		rig_desc(0, i)->check = prof_check(rig_desc(0, i), i);
	assert_ledger(judge(run), RECORDS, PROF_LOST_UNACCOUNTED, RECORDS);
	assert_int_equal(hand.collected[0], 0);
	assert_int_equal(rig.core.unattributed, 3);
}

static void an_impossible_tail_is_reported_and_never_followed(void **state)
{
	struct prof_run *run = ended_run();

	rig_words(0)->tail = rig_shape()->ready_slots + 1;
	assert_int_equal(judge(run).failed[0], 1);
	assert_int_equal(rig.core.queues[0].head, 0);
	assert_non_null(strstr(rig.warning, "impossible"));
}

static void a_tail_that_is_older_than_the_end_mark_is_no_target(void **state)
{
	struct prof_run *run = ended_run();

	spoil(RIG_READ, RIG_TAIL, 0, RIG_GARBLED, 3, .error = -1U);
	assert_complete(judge(run), 2 * RECORDS);
}

static void spoil_word(uint64_t offset, uint32_t way, uint32_t flags)
{
	struct prof_ledger ledger;
	struct prof_run *run;
	uint32_t *word, values[6];

	hand_reset();
	hand.config.shape.flags = flags;
	run = ended_run();
	word = (uint32_t *)&rig.memory[offset];
	memcpy(values,
	       (uint32_t[]){ 0, UINT32_MAX, *word + 1, *word - 1,
			     *word ^ 1U << 31, offset * 0x9e3779b1U },
	       sizeof(values));
	*word = values[way];
	ledger = judge(run);

	assert_int_equal(ledger.counts.delivered,
			 hand.collected[0] + hand.collected[1] -
				 (hand.no_run ? RECORDS : 0));
	assert_true(ledger.counts.produced == PROF_UNKNOWN ||
		    ledger.counts.produced == 2 * RECORDS);
	assert_true(ledger.verdict != PROF_VERDICT_COMPLETE ||
		    ledger.counts.delivered == 2 * RECORDS);
	assert_true(hand.collected[0] == RECORDS ||
		    hand.collected[1] == RECORDS);
}

static void spoil_words(uint64_t offset, uint64_t size)
{
	for (uint64_t at = offset; at < offset + size; at += 4)
		for (uint32_t way = 0; way < 12; way++)
			spoil_word(at, way / 2, way % 2 ? PROF_SHAPE_COPY : 0);
}

#define spoil_object(object) \
	spoil_words((uint8_t *)(object)-rig.memory, sizeof(*(object)))

/* Records themselves have no check word: they are the collector's to judge. */
static void garbage_in_any_word_never_hangs_or_misleads(void **state)
{
	uint32_t token = ended_run()->token;

	for (uint32_t queue = 0; queue < 2; queue++) {
		for (uint32_t i = 0; i < SLOTS; i++)
			spoil_object(rig_desc(queue, i));
		spoil_object(rig_words(queue));
		spoil_object(rig_mark(queue, token));
		spoil_object(rig_totals(queue, token));
	}
	for (uint32_t i = 0; i < rig.layout->buffers; i++)
		spoil_words(rig.buffer_at[i],
			    sizeof(struct prof_buffer_header));
}

static void an_end_mark_of_pure_garbage_fails_its_queue(void **state)
{
	struct prof_run *run = ended_run();

	memset(rig_mark(0, run->token), 0x5a, sizeof(struct prof_end_mark));
	assert_int_equal(judge(run).failed[0], 1);
}

/* The publisher then finds no totals, and leaves the lane out of its count. */
static void damaged_totals_do_not_make_a_lane_look_idle(void **state)
{
	struct prof_run *run;

	hand.config.buffers[0] = 1; /* so lane 1 drops all that it writes */
	hand_open();
	run = begin(1);
	assert_int_equal(produce(1, 3), 0);
	prof_lane_end(as_writer(1));
	rig_totals(1, run->token)->token++;
	assert_int_equal(finish(run).verdict, PROF_VERDICT_UNKNOWN);
}

static void report(uint32_t lane, const struct prof_run *run,
		   uint64_t attempted, uint64_t no_buffer, uint64_t ring_full)
{
	struct prof_totals *totals = rig_totals(lane, run->token);

	totals->attempted = prof_split(attempted);
	totals->no_buffer = prof_split(no_buffer);
	totals->ring_full = prof_split(ring_full);
	totals->check = prof_check(totals, lane);
}

static void totals_that_cannot_be_true_are_unknown(void **state)
{
	static const uint64_t lies[][3] = {
		{ RECORDS - 1, 0, 0 },
		{ RECORDS, 1, 0 },
		{ RECORDS, 1ULL << 63, 1ULL << 63 }, /* their sum wraps to 0 */
		{ UINT64_MAX, 0, 0 },
	};

	for (uint32_t i = 0; i < ARRAY_SIZE(lies); i++) {
		struct prof_ledger ledger;
		struct prof_run *run;

		hand_reset();
		run = ended_run();
		report(0, run, lies[i][0], lies[i][1], lies[i][2]);
		ledger = judge(run);
		assert_int_equal(ledger.verdict, PROF_VERDICT_UNKNOWN);
		assert_int_equal(ledger.counts.produced, PROF_UNKNOWN);
		assert_int_equal(ledger.counts.delivered, 2 * RECORDS);
	}
}

static void counts_past_32_bits_are_exact(void **state)
{
	struct prof_run *run;

	hand_open();
	run = begin(1);
	rig.lanes[0].part.no_buffer = UINT32_MAX;
	assert_int_equal(produce(0, SLOTS * PER_BUFFER + 2),
			 SLOTS * PER_BUFFER);
	assert_ledger(finish(run), SLOTS * PER_BUFFER, PROF_LOST_NO_BUFFER,
		      UINT32_MAX + 2ULL);
}

static void a_count_that_would_wrap_fails_loudly_and_for_good(void **state)
{
	const uint64_t half = 1ULL << 63;
	struct prof_ledger ledger;
	struct prof_run *run;

	hand.config.shape.queues = 1;
	run = ended_run();
	report(0, run, half + RECORDS, half, 0);
	report(1, run, half + RECORDS, half, 0);
	ledger = judge(run);
	assert_int_equal(ledger.verdict, PROF_VERDICT_UNKNOWN);
	assert_int_equal(ledger.counts.produced, PROF_UNKNOWN);
	assert_int_equal(ledger.counts.lost[PROF_LOST_NO_BUFFER], PROF_UNKNOWN);
	assert_non_null(strstr(rig.warning, "do not fit in 64 bits"));

	run = begin(2);
	produce(0, 100);
	finish(run);
	assert_int_equal(rig.core.queues[0].stats->lost[PROF_LOST_NO_BUFFER],
			 PROF_UNKNOWN);
}

static void a_token_that_wraps_is_never_zero_or_the_last_one(void **state)
{
	const uint64_t lap = (1ULL << 32) / PROF_MAX_RUNS;
	uint32_t last = 0;

	hand_open();
	for (uint32_t i = 0; i < 4; i++) {
		struct prof_run *run;

		rig.core.runs_begun = (i + 1) * lap - 1;
		run = begin(i);
		assert_true(run->token && run->token != last);
		last = run->token;
		produce(0, i + 1);
		assert_complete(finish(run), i + 1);
	}
}

static void values_out_of_range_have_no_name(void **state)
{
	static const struct {
		const char *(*name)(uint32_t value);
		uint32_t count;
		const char *last;
	} tables[] = {
		{ prof_cause_name, PROF_CAUSES, "unaccounted" },
		{ prof_verdict_name, PROF_VERDICTS, "complete" },
		{ prof_link_name, PROF_LINK_COPY + 1, "copy" },
		{ prof_wait_name, PROF_WAIT_SPIN + 1, "spin" },
		{ prof_mode_name, PROF_MODE_THREADLESS + 1, "threadless" },
		{ prof_type_name, PROF_TYPES, "bytes" },
	};

	for (uint32_t i = 0; i < ARRAY_SIZE(tables); i++) {
		assert_string_equal(tables[i].name(tables[i].count - 1),
				    tables[i].last);
		assert_null(tables[i].name(tables[i].count));
	}
	assert_int_equal(prof_type_size(PROF_F64), 8);
	assert_int_equal(prof_type_size(PROF_TYPES), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		hand_test(the_declaration_is_read_once_and_only_after_an_entry),
		hand_test(an_undeclared_producers_buffers_have_no_run),
		hand_test(a_lane_does_not_move_ahead_of_its_buffers_with_no_run),
		hand_test(eight_failed_reads_make_a_declaration_unreadable),
		hand_test(entries_wait_through_seven_failed_reads),
		hand_test(a_wrong_version_is_an_error_that_names_both),
		hand_test(a_torn_descriptor_is_looked_at_again),
		hand_test(last_laps_descriptor_is_not_taken_for_this_laps),
		hand_test(descriptors_torn_together_share_one_budget),
		hand_test(a_bad_descriptor_is_counted_and_its_buffer_taken_back),
		hand_test(a_descriptor_of_an_unknown_run_is_not_delivered),
		hand_test(an_impossible_tail_is_reported_and_never_followed),
		hand_test(a_tail_that_is_older_than_the_end_mark_is_no_target),
		hand_test(garbage_in_any_word_never_hangs_or_misleads),
		hand_test(an_end_mark_of_pure_garbage_fails_its_queue),
		hand_test(damaged_totals_do_not_make_a_lane_look_idle),
		hand_test(totals_that_cannot_be_true_are_unknown),
		hand_test(counts_past_32_bits_are_exact),
		hand_test(a_count_that_would_wrap_fails_loudly_and_for_good),
		hand_test(a_token_that_wraps_is_never_zero_or_the_last_one),
		hand_test(values_out_of_range_have_no_name),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
