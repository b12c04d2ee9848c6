// SPDX-License-Identifier: MIT
/* The audit of "profring stress" catches each way in which a ledger can lie. */
#include <err.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "tools/load/audit.h"

/* Ten records were attempted and two refused; numbers 0 to 7 came. */
struct story {
	struct prof_stress_record records[8];
	struct prof_buffer buffers[2];
	struct prof_stress_tally tally;
	struct prof_ledger ledger;
	struct prof_counts lane;
};

static void number(struct story *story, size_t index, uint64_t value,
		   uint32_t run)
{
	struct prof_stress_record *record = &story->records[index];

	*record = (struct prof_stress_record){ .number = value, .run = run };
	record->check = prof_stress_check(record);
}

static struct story *the_truth(void)
{
	static struct story story;

	story = (struct story){
		.tally = { 10, 2 },
		.lane = { 10, 8, { [PROF_LOST_NO_BUFFER] = 2 }, .buffers = 2 },
		.ledger = { .run = 1, .verdict = PROF_VERDICT_LOSSY },
	};
	story.ledger.counts = story.lane;
	for (size_t i = 0; i < 8; i++)
		number(&story, i, i, 1);
	for (size_t i = 0; i < 2; i++)
		story.buffers[i] = (struct prof_buffer){
			.records = &story.records[4 * i],
			.count = 4,
			.record_size = sizeof(*story.records),
			.run = 1,
			.seq = i,
		};
	return &story;
}

static bool is_believed(const struct story *story)
{
	struct audit *audit = audit_new(1, 1, warnx);
	bool believed;

	audit_open(audit, 1);
	audit_buffer(audit, &story->buffers[0]);
	audit_buffer(audit, &story->buffers[1]);
	audit_close(audit, &story->ledger, &story->lane, &story->tally);
	believed = !audit_violations(audit);
	audit_free(audit);
	return believed;
}

#define assert_caught(lie)                         \
	do {                                       \
		struct story *story = the_truth(); \
                                                   \
		(lie);                             \
		assert_false(is_believed(story));  \
	} while (0)

static void the_truth_is_believed_and_so_is_not_knowing(void **state)
{
	struct story *story = the_truth();

	assert_true(is_believed(story));
	story->ledger.verdict = PROF_VERDICT_UNKNOWN;
	story->ledger.counts.produced = PROF_UNKNOWN;
	story->ledger.counts.lost[PROF_LOST_NO_BUFFER] = PROF_UNKNOWN;
	assert_true(is_believed(story));
	story->ledger.counts.lost[PROF_LOST_UNSETTLED] = 3;
	assert_false(is_believed(story));
}

static void a_wrong_record_is_caught(void **state)
{
	assert_caught(number(story, 5, 4, 1));
	assert_caught(number(story, 7, 10, 1));
	assert_caught(number(story, 7, 7, 2));
	assert_caught(story->records[0].time++);
	assert_caught(story->buffers[1].seq = 0);
	assert_caught(story->buffers[1].run = 2);
	assert_caught(story->buffers[1].lane = 1);
	assert_caught(story->buffers[1].count--);
}

static void a_wrong_count_is_caught(void **state)
{
	assert_caught(story->ledger.counts.produced++);
	assert_caught(story->ledger.counts.delivered--);
	assert_caught(story->ledger.counts.lost[PROF_LOST_NO_BUFFER]--);
	assert_caught(story->ledger.counts.lost[PROF_LOST_UNSETTLED]++);
	assert_caught(story->lane.delivered++);
	assert_caught(story->tally.refused++);
	assert_caught(story->lane.buffers++);
	assert_caught(story->ledger.counts.buffers--);
}

static void a_wrong_verdict_is_caught(void **state)
{
	assert_caught(story->ledger.verdict = PROF_VERDICT_COMPLETE);
	assert_caught(story->ledger.failed_queues = 1);
	assert_caught(story->ledger.counts.produced = PROF_UNKNOWN);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_truth_is_believed_and_so_is_not_knowing),
		cmocka_unit_test(a_wrong_record_is_caught),
		cmocka_unit_test(a_wrong_count_is_caught),
		cmocka_unit_test(a_wrong_verdict_is_caught),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
