// SPDX-License-Identifier: MIT
/* Records that were committed but never published: in dumps, closes and by age. */
#include <stdio.h>
#include <sys/stat.h>

#include <profring/capture.h>
#include <profring/crowd.h>

#include "stream/stream.h"
#include "support/live.h"

#define ROOMY 1000U /* records in a buffer */

static char folder[32] = "/tmp/profring-partial-XXXXXX";
static char path[sizeof(folder) + 16];

struct found {
	uint64_t records[LIVE_LANES];
	uint64_t last[LIVE_LANES];
	uint64_t gaps;
	uint64_t duplicates;
	struct prof_capture_run run; /* the first */
};

static int take(void *context, uint32_t stream,
		const struct prof_buffer *buffer)
{
	const struct live_record *record = buffer->records;
	struct found *found = context;
	uint64_t *last = &found->last[buffer->lane];

	for (uint32_t i = 0; i < buffer->count; i++, record++) {
		assert_int_equal(record->lane, buffer->lane);
		assert_int_equal(record->run, buffer->run);
		assert_true(record->number > *last);
		found->gaps += *last && record->number != *last + 1;
		*last = record->number;
	}
	found->records[buffer->lane] += buffer->count;
	return 0;
}

static struct found read_capture(void)
{
	struct found found = { 0 };
	const struct prof_walk walk = { sizeof(walk), take, NULL, &found };
	const char *name = path;
	struct prof_reader *reader;

	assert_ok(prof_reader_open(&name, 1, NULL, &reader));
	assert_ok(prof_reader_walk(reader, &walk));
	found.duplicates = prof_reader_stream(reader, 0)->duplicate_buffers;
	if (prof_reader_run(reader, 0))
		found.run = *prof_reader_run(reader, 0);
	prof_reader_close(reader);
	return found;
}

static struct found dump(struct live *live)
{
	assert_ok(prof_stream_dump(live->stream, path, PROF_STREAM_OVERWRITE));
	return read_capture();
}

static struct live *in_flight(struct live *live)
{
	live->config.keep_bytes = 1 << 20;
	return live;
}

static struct live *to_file(struct live *live)
{
	live->config.output = path;
	live->config.flags |= PROF_STREAM_OVERWRITE;
	return live;
}

static void a_dump_has_a_hung_producers_records(void **state)
{
	struct live *live = live_open(in_flight(*state));
	struct found found;

	live_begin(live, 7);
	live_write(live, 0, 10 * PER_BUFFER + 3);
	live_write(live, 1, 1);
	found = dump(live);
	assert_int_equal(found.records[0], 10 * PER_BUFFER + 3);
	assert_int_equal(found.records[1], 1);
	assert_int_equal(found.run.ledger.run, 7);
	assert_int_equal(found.run.ledger.counts.delivered,
			 10 * PER_BUFFER + 4);
	assert_int_equal(found.run.ledger.verdict, PROF_VERDICT_UNKNOWN);

	/* The producer goes on as if nobody had looked. */
	live_write(live, 0, 2);
	live_end(live, 7);
	live_finish(live, 7, PROF_VERDICT_COMPLETE);
	found = dump(live);
	assert_int_equal(found.records[0], 10 * PER_BUFFER + 5);
	assert_int_equal(found.run.ledger.verdict, PROF_VERDICT_COMPLETE);
}

static void a_dump_does_not_wait_for_a_stuck_collector(void **state)
{
	struct live *live = live_open(in_flight(*state));

	live_begin(live, 1);
	live_wedge(live, 0);
	live_write(live, 0, 2 * PER_BUFFER + 1);
	assert_int_equal(dump(live).records[0], 3 * PER_BUFFER + 1);
}

/* take() fails on a record that is torn, repeated, or of a buffer's next use. */
static void dumps_under_load_are_sound(void **state)
{
	struct live *live = in_flight(*state);

	live->config.keep_bytes = 64 << 20;
	live_announce(live_open(live), 1, PROF_ALL_KINDS);
	live_load(live, 1);
	for (int i = 0; i < 20; i++)
		dump(live);
	live_unload(live);
	live_finish(live, 1, PROF_VERDICT_COMPLETE);
}

static void a_copy_that_its_buffer_has_outrun_is_thrown_away(void **state)
{
	struct live *live = live_open(*state);
	struct prof_core *core = &live->stream->core;
	struct live_record records[PER_BUFFER];
	struct prof_preview preview;
	uint32_t index;

	live_begin(live, 1);
	live_write(live, 0, 2);
	assert_true(prof_lane_nth(core, 0, 0, &index));
	assert_int_equal(prof_preview_take(core, index, &preview), 1);
	assert_int_equal(prof_preview_copy(core, &preview, 1, records), 1);
	assert_int_equal(records[0].number, 2);

	live_write(live, 0, PER_BUFFER - 2);
	for (int i = 0; i < 100; i++) {
		assert_ok(prof_stream_quiesce(live->stream, PATIENT));
		assert_int_equal(prof_preview_copy(core, &preview, 0, records),
				 0);
		live_write(live, 0, PER_BUFFER - 1);
	}
}

static void a_close_saves_what_a_dead_thread_left(void **state)
{
	struct live *live = live_open(to_file(*state));
	struct found found;

	live_begin(live, 1);
	live_write(live, 0, 5 * PER_BUFFER + 2);
	live_close(live);
	found = read_capture();
	assert_int_equal(found.records[0], 5 * PER_BUFFER + 2);
	assert_int_equal(found.gaps, 0);
	assert_int_equal(found.run.ledger.verdict, PROF_VERDICT_UNKNOWN);
}

static void so_it_does_for_a_run_that_was_given_up_long_before(void **state)
{
	struct live *live = live_open(to_file(*state));

	live_begin(live, 1);
	live_write(live, 0, 3);
	for (uint64_t run = 1; run < 100; run++) {
		assert_ok(prof_run_retire(live->stream, run, PATIENT, NULL));
		live_announce(live, run + 1, PROF_ALL_KINDS);
	}
	live_close(live);
	assert_int_equal(read_capture().run.ledger.counts.delivered, 3);
}

static void a_device_that_is_not_to_be_touched_is_not(void **state)
{
	struct live *live = live_open(to_file(*state));
	uint64_t accesses;

	live_begin(live, 1);
	live_write(live, 0, 3);
	assert_ok(prof_stream_stop(live->stream, PROF_STOP_NO_DRAIN, PATIENT));
	accesses = live->card.accesses;
	live_close(live);
	assert_int_equal(live->card.accesses, accesses);
}

static void a_dump_over_a_dead_link_says_what_it_lacks(void **state)
{
	struct live *live = live_open(in_flight(*state));

	live_begin(live, 1);
	live_write(live, 0, PER_BUFFER + 1);
	assert_ok(prof_stream_stop(live->stream, 0, PATIENT));
	live->card.dead = true;
	assert_int_equal(dump(live).records[0], PER_BUFFER);
	assert_non_null(strstr(live->warning, "missing from the dump"));
}

static uint64_t file_size(void)
{
	struct stat status;

	must(!stat(path, &status));
	return status.st_size;
}

static void a_quiet_lanes_records_reach_the_file_once(void **state)
{
	const uint32_t step = 100, steps = 8;
	const uint64_t bytes =
		(uint64_t)step * steps * sizeof(struct live_record);
	struct live *live = to_file(*state);
	struct found found;
	uint64_t before;

	live->config.flush_ns = 10 * MS;
	live->kinds[0].buffer_size = sizeof(struct prof_buffer_header) +
				     ROOMY * sizeof(struct live_record);
	live_begin(live_open(live), 1);
	eventually(read_capture().run.ledger.serial);
	before = file_size();
	for (uint32_t i = 1; i <= steps; i++) {
		live_write(live, 0, step);
		eventually(read_capture().records[0] == (uint64_t)i * step);
	}
	assert_in_range(file_size() - before, bytes, bytes * 5 / 4);
	assert_int_equal(read_capture().gaps, 0);

	live_write(live, 0, ROOMY);
	live_end(live, 1);
	live_finish(live, 1, PROF_VERDICT_COMPLETE);
	live_close(live);
	found = read_capture();
	assert_int_equal(found.records[0], step * steps + ROOMY);
	assert_int_equal(found.gaps + found.duplicates, 0);
	assert_int_equal(found.run.ledger.verdict, PROF_VERDICT_COMPLETE);
	assert_int_equal(found.run.flags, PROF_RUN_ENDED);
}

/* A file that is truncated begins again as a segment does. */
static void a_buffer_that_grows_is_whole_in_its_new_segment(void **state)
{
	struct live *live = to_file(*state);
	uint64_t deadline;

	live->config.flush_ns = 10 * MS;
	live_begin(live_open(live), 1);
	live_write(live, 0, 2);
	eventually(read_capture().records[0] == 2);
	must(!truncate(path, 0));
	live_write(live, 0, 1);
	eventually(file_size() > 200);
	deadline = prof_deadline(20000 * MS);
	eventually(read_capture().records[0] == 3 ||
		   prof_monotonic() > deadline);
	assert_int_equal(read_capture().records[0], 3);
}

static void an_age_that_would_spin_is_refused(void **state)
{
	struct live *live = *state;

	live->config.flush_ns = 1;
	assert_refused(prof_stream_open(&live->config, &live->stream), -EINVAL,
		       "at least 10 ms");
}

static void reserve(struct prof_crowd_lane *lane, uint64_t number,
		    struct prof_ticket *ticket)
{
	*(struct live_record *)prof_crowd_reserve(lane, ticket) =
		(struct live_record){ number, 1, 0 };
}

static void a_dump_has_a_crowds_records_up_to_an_open_reservation(void **state)
{
	struct live *live = in_flight(*state);
	struct prof_ticket first, slow, quick;
	struct prof_crowd_queue queue;
	struct prof_crowd_lane lane;

	assert_ok(prof_stream_open(&live->config, &live->stream));
	assert_ok(prof_stream_producer(live->stream, &live->producer));
	assert_ok(prof_crowd_queue_init(&queue, &live->producer, 0));
	assert_ok(prof_crowd_lane_init(&lane, &queue, 0, 0));
	live_announce(live, 1, PROF_ALL_KINDS);
	assert_ok(prof_crowd_begin(&queue, 1));

	reserve(&lane, 1, &first);
	prof_crowd_commit(&lane, &first);
	reserve(&lane, 2, &slow);
	reserve(&lane, 3, &quick);
	prof_crowd_commit(&lane, &quick);
	assert_int_equal(dump(live).records[0], 1);
	prof_crowd_commit(&lane, &slow);
	assert_int_equal(dump(live).records[0], 3);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		LIVE_ALL(a_dump_has_a_hung_producers_records),
		LIVE_ONCE(a_dump_does_not_wait_for_a_stuck_collector),
		LIVE_CASE(a_dump_does_not_wait_for_a_stuck_collector,
			  "threads, copy", THREADS, COPY),
		LIVE_ONCE(dumps_under_load_are_sound),
		LIVE_CASE(dumps_under_load_are_sound, "copy", INLINE, COPY),
		LIVE_ONCE(a_copy_that_its_buffer_has_outrun_is_thrown_away),
		LIVE_ALL(a_close_saves_what_a_dead_thread_left),
		LIVE_ONCE(so_it_does_for_a_run_that_was_given_up_long_before),
		LIVE_CASE(a_device_that_is_not_to_be_touched_is_not, "copy",
			  INLINE, COPY),
		LIVE_CASE(a_dump_over_a_dead_link_says_what_it_lacks, "copy",
			  INLINE, COPY),
		LIVE_ALL(a_quiet_lanes_records_reach_the_file_once),
		LIVE_ONCE(a_buffer_that_grows_is_whole_in_its_new_segment),
		LIVE_ONCE(an_age_that_would_spin_is_refused),
		LIVE_ONCE(a_dump_has_a_crowds_records_up_to_an_open_reservation),
	};
	int failed;

	must(mkdtemp(folder));
	snprintf(path, sizeof(path), "%s/capture", folder);
	failed = live_main(tests);
	unlink(path);
	rmdir(folder);
	return failed;
}
