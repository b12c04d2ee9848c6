// SPDX-License-Identifier: MIT
/* What a real stream keeps: its capture, its flight recorder and its remains. */
#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cmocka.h>

#include <profring/capture.h>
#include <profring/layout.h>
#include <profring/profring.h>

#define CAPACITY 16U /* records in a buffer */
#define SLOTS 4U
#define KEPT 5U /* buffers that the flight recorder holds */
#define STORED_SIZE (80 + 8 * CAPACITY)

enum {
	OWN,
	OTHER,
	FILES
};

static struct rig {
	int fd[FILES];
	char path[FILES][32];
	struct prof_stream *stream;
	struct prof_producer producer;
	struct prof_queue queue;
	struct prof_lane lane;
	uint64_t next; /* number to write */
	unsigned int warnings;
	struct prof_reader *reader;
} rig;

static uint64_t soon(void)
{
	return prof_deadline(60000000000);
}

static void count_warning(void *context, const char *message)
{
	rig.warnings++;
}

static void open_stream(const char *output, uint64_t keep_bytes)
{
	static const struct prof_field field = { "n", PROF_U64, .names = "n" };
	const struct prof_kind kind = { .name = "numbered",
					.fields = &field,
					.nr_fields = 1,
					.record_size = 8,
					.buffer_size = 64 + 8 * CAPACITY,
					.slots = SLOTS };
	const struct prof_config config = {
		.size = sizeof(config),
		.kinds = &kind,
		.nr_kinds = 1,
		.flags = PROF_STREAM_NO_ENV | PROF_STREAM_OVERWRITE,
		.device = "embedded",
		.mode = PROF_MODE_THREADLESS,
		.output = output,
		.keep_bytes = keep_bytes,
		.max_runs = 2,
		.journal_size = 32768,
		.log = count_warning,
	};

	assert_int_equal(prof_stream_open(&config, &rig.stream), 0);
	assert_int_equal(prof_stream_producer(rig.stream, &rig.producer), 0);
	assert_int_equal(prof_queue_init(&rig.queue, &rig.producer, 0), 0);
	assert_int_equal(prof_lane_init(&rig.lane, &rig.queue, 0, 0, 0), 0);
	assert_int_equal(prof_stream_name(rig.stream, "n", 1, "one"), 0);
}

static int set_up(void **state)
{
	int i;

	memset(&rig, 0, sizeof(rig));
	for (i = 0; i < FILES; i++) {
		rig.fd[i] = memfd_create("capture", 0);
		snprintf(rig.path[i], sizeof(rig.path[i]), "/proc/self/fd/%d",
			 rig.fd[i]);
	}
	return 0;
}

static int tear_down(void **state)
{
	prof_reader_close(rig.reader);
	if (rig.stream)
		prof_stream_close(rig.stream, soon());
	return close(rig.fd[OWN]) | close(rig.fd[OTHER]);
}

static void begin(uint64_t run)
{
	assert_int_equal(prof_run_begin(rig.stream, run, PROF_ALL_KINDS), 0);
	assert_int_equal(prof_queue_begin(&rig.queue, run), 0);
}

/* What finds no buffer is dropped. */
static void produce(unsigned int count)
{
	while (count--) {
		uint64_t *record = prof_reserve(&rig.lane);

		if (!record)
			continue;
		*record = rig.next++;
		prof_commit(&rig.lane);
	}
}

static void produce_and_drain(unsigned int buffers)
{
	while (buffers--) {
		produce(CAPACITY);
		assert_int_equal(prof_stream_quiesce(rig.stream, soon()), 0);
	}
}

static void finish(uint64_t run)
{
	assert_int_equal(prof_queue_end(&rig.queue, run), 0);
	assert_int_equal(prof_run_finish(rig.stream, run, soon(), NULL), 0);
}

static void read_files(int first, int last)
{
	const char *const paths[] = { rig.path[first], rig.path[last] };

	prof_reader_close(rig.reader);
	rig.reader = NULL;
	assert_int_equal(prof_reader_open(paths, first == last ? 1 : 2, NULL,
					  &rig.reader),
			 0);
}

static const struct prof_counts *expect_run(size_t index, uint32_t verdict,
					    uint64_t produced,
					    uint64_t delivered)
{
	const struct prof_capture_run *run = prof_reader_run(rig.reader, index);

	assert_non_null(run);
	assert_int_equal(run->ledger.verdict, verdict);
	assert_int_equal(run->ledger.counts.produced, produced);
	assert_int_equal(run->ledger.counts.delivered, delivered);
	return &run->ledger.counts;
}

static int follow(void *context, uint32_t stream,
		  const struct prof_buffer *buffer)
{
	const uint64_t *records = buffer->records;
	uint64_t *next = context;
	uint32_t i;

	for (i = 0; i < buffer->count; i++)
		assert_int_equal(records[i], (*next)++);
	return 0;
}

/* The files hold all numbers from @next to the last one written. */
static void expect_numbers_from(uint64_t next)
{
	const struct prof_walk walk = { sizeof(walk), follow, NULL, &next };

	assert_int_equal(prof_reader_walk(rig.reader, &walk), 0);
	assert_int_equal(next, rig.next);
}

static void a_run_is_whole_in_the_file_once_its_cut_is_done(void **state)
{
	struct prof_cut *cut;

	open_stream(rig.path[OWN], 0);
	begin(7);
	produce(CAPACITY + 3);
	assert_int_equal(prof_queue_end(&rig.queue, 7), 0);
	assert_int_equal(prof_run_cut(rig.stream, 7, &cut), 0);
	assert_int_equal(prof_cut_wait(cut, soon()), 0);
	read_files(OWN, OWN);
	expect_run(0, PROF_VERDICT_COMPLETE, CAPACITY + 3, CAPACITY + 3);
	expect_numbers_from(0);
	prof_cut_release(cut);
}

static void a_write_that_fails_is_counted(void **state)
{
	struct rlimit old, limit;

	open_stream(rig.path[OWN], 0);
	begin(1);
	produce_and_drain(1);
	produce(2 * CAPACITY);
	getrlimit(RLIMIT_FSIZE, &old);
	limit = (struct rlimit){ lseek(rig.fd[OWN], 0, SEEK_END) + 100,
				 old.rlim_max };
	setrlimit(RLIMIT_FSIZE, &limit);
	prof_stream_quiesce(rig.stream, soon());
	setrlimit(RLIMIT_FSIZE, &old);
	assert_int_equal(rig.warnings, 1);
	finish(1);
	assert_int_equal(prof_stream_close(rig.stream, soon()), -EFBIG);
	rig.stream = NULL;
	read_files(OWN, OWN);
	assert_int_equal(expect_run(0, PROF_VERDICT_LOSSY, 3UL * CAPACITY,
				    CAPACITY)
				 ->lost[PROF_LOST_SINK_FAILED],
			 2 * CAPACITY);
}

static void dump(int file)
{
	assert_int_equal(prof_stream_dump(rig.stream, rig.path[file],
					  PROF_STREAM_OVERWRITE),
			 0);
}

static void a_flight_recorder_keeps_the_newest_and_every_name(void **state)
{
	const uint64_t each = 3UL * CAPACITY;
	const struct prof_counts *counts;
	uint64_t run;

	open_stream(NULL, KEPT * STORED_SIZE + 50);
	for (run = 1; run <= 100; run++) {
		begin(run);
		produce_and_drain(3);
		finish(run);
	}
	dump(OWN);
	read_files(OWN, OWN);
	expect_numbers_from(rig.next - (uint64_t)KEPT * CAPACITY);
	assert_string_equal(prof_reader_name(rig.reader, 0, "n", 1), "one");
	counts = expect_run(0, PROF_VERDICT_LOSSY, each, 0);
	assert_int_equal(counts->lost[PROF_LOST_OVERWRITTEN], each);
	counts = expect_run(98, PROF_VERDICT_LOSSY, each, each - CAPACITY);
	assert_int_equal(counts->lost[PROF_LOST_OVERWRITTEN], CAPACITY);
	expect_run(99, PROF_VERDICT_COMPLETE, each, each);
	assert_int_equal(prof_stream_dump(rig.stream, rig.path[OWN], 0),
			 -EEXIST);
}

static void a_flight_recorder_forgets_names_that_were_replaced(void **state)
{
	char name[32];

	open_stream(NULL, (uint64_t)KEPT * STORED_SIZE);
	for (int i = 0; i < 20000; i++) {
		snprintf(name, sizeof(name), "request %d", i);
		assert_int_equal(prof_stream_name(rig.stream, "n", 2 + i % 10,
						  name),
				 0);
	}
	dump(OWN);
	assert_in_range(lseek(rig.fd[OWN], 0, SEEK_END), 1, 16384);
	read_files(OWN, OWN);
	assert_string_equal(prof_reader_name(rig.reader, 0, "n", 1), "one");
	for (int i = 0; i < 10; i++) {
		snprintf(name, sizeof(name), "request %d", 19990 + i);
		assert_string_equal(prof_reader_name(rig.reader, 0, "n", 2 + i),
				    name);
	}
}

static void dumps_in_mid_run_add_up(void **state)
{
	const struct prof_counts *counts;

	open_stream(NULL, (uint64_t)KEPT * STORED_SIZE);
	begin(1);
	produce_and_drain(KEPT + 2);
	dump(OWN);
	read_files(OWN, OWN);
	counts = expect_run(0, PROF_VERDICT_UNKNOWN, PROF_UNKNOWN,
			    (uint64_t)KEPT * CAPACITY);
	assert_int_equal(counts->lost[PROF_LOST_OVERWRITTEN], 2 * CAPACITY);
	assert_int_equal(counts->lost[PROF_LOST_NO_BUFFER], PROF_UNKNOWN);

	produce_and_drain(3);
	finish(1);
	dump(OTHER);
	read_files(OWN, OTHER);
	counts = expect_run(0, PROF_VERDICT_LOSSY, rig.next,
			    rig.next - 2UL * CAPACITY);
	assert_int_equal(counts->lost[PROF_LOST_OVERWRITTEN], 2 * CAPACITY);
	expect_numbers_from(2UL * CAPACITY);
}

static void what_another_file_holds_is_not_overwritten(void **state)
{
	open_stream(rig.path[OWN], (uint64_t)KEPT * STORED_SIZE);
	begin(1);
	produce_and_drain(KEPT + 2);
	dump(OTHER);
	read_files(OWN, OTHER);
	assert_int_equal(expect_run(0, PROF_VERDICT_UNKNOWN, PROF_UNKNOWN,
				    rig.next)
				 ->lost[PROF_LOST_OVERWRITTEN],
			 PROF_UNKNOWN);
}

static int memory_fd(void)
{
	struct prof_info info = { .size = sizeof(info) };

	assert_int_equal(prof_stream_info(rig.stream, &info), 0);
	return info.fd;
}

/* A threadless stream that is not stepped is as still as a dead one. */
static int salvage(int fd)
{
	struct prof_salvage_request request = { .size = sizeof(request),
						.fd = fd,
						.flags = PROF_WRITER_OVERWRITE,
						.output = rig.path[OTHER] };

	return prof_salvage(&request);
}

static void salvage_takes_published_and_partial_buffers(void **state)
{
	open_stream(rig.path[OWN], 0);
	begin(1);
	produce_and_drain(3 * SLOTS);
	produce(CAPACITY + 5);
	assert_non_null(prof_reserve(&rig.lane));
	assert_int_equal(salvage(memory_fd()), 0);
	read_files(OWN, OTHER);
	expect_run(0, PROF_VERDICT_UNKNOWN, PROF_UNKNOWN, rig.next);
	expect_numbers_from(0);
	read_files(OTHER, OTHER);
	expect_numbers_from(rig.next - CAPACITY - 5);
	assert_string_equal(prof_reader_name(rig.reader, 0, "n", 1), "one");
}

static void name(uint64_t value, const char *text, int number)
{
	char whole[PROF_MAX_NAME];

	snprintf(whole, sizeof(whole), "%s %d", text, number);
	assert_int_equal(prof_stream_name(rig.stream, "n", value, whole), 0);
	assert_int_equal(prof_stream_quiesce(rig.stream, soon()), 0);
}

static void salvage_has_no_name_that_has_been_replaced(void **state)
{
	open_stream(*state, *state ? 0 : STORED_SIZE);
	for (int i = 0; i < 1000; i++)
		name(2 + i % 2, "request", i);
	for (int i = 10; i < 1000; i++)
		name(i, "filler", i);
	name(1,
	     "a name that is far longer than all the room which the old one and the gap at the end of the journal leave",
	     1);
	name(10, "other", 10);
	assert_int_equal(salvage(memory_fd()), 0);
	read_files(OTHER, OTHER);
	assert_null(prof_reader_name(rig.reader, 0, "n", 1));
	assert_string_equal(prof_reader_name(rig.reader, 0, "n", 2),
			    "request 998");
	assert_string_equal(prof_reader_name(rig.reader, 0, "n", 3),
			    "request 999");
	assert_string_equal(prof_reader_name(rig.reader, 0, "n", 10),
			    "other 10");
	assert_string_equal(prof_reader_name(rig.reader, 0, "n", 11),
			    "filler 11");
}

static void nor_has_it_beside_a_capture(void **state)
{
	salvage_has_no_name_that_has_been_replaced(&(void *){ rig.path[OWN] });
}

#define LONG_NAMES 6

/* They differ in their last byte alone. */
static const char *long_name(int number)
{
	static char name[PROF_MAX_LABEL + 1];

	memset(name, 'x', PROF_MAX_LABEL);
	name[PROF_MAX_LABEL - 1] = (char)('0' + number);
	return name;
}

static void give_long_names(void)
{
	for (int i = 0; i < LONG_NAMES; i++)
		assert_int_equal(prof_stream_name(rig.stream, "long", i,
						  long_name(i)),
				 0);
}

static void expect_long_names(int count)
{
	for (int i = 0; i < count; i++)
		assert_string_equal(prof_reader_name(rig.reader, 0, "long", i),
				    long_name(i));
}

static void a_flight_recorder_keeps_long_names_whole(void **state)
{
	char too_long[PROF_MAX_LABEL + 2];

	open_stream(NULL, STORED_SIZE);
	give_long_names();
	snprintf(too_long, sizeof(too_long), "%s!", long_name(0));
	assert_int_equal(prof_stream_name(rig.stream, "long", 0, too_long),
			 -EINVAL);
	assert_non_null(strstr(prof_last_error(), "4096"));
	dump(OWN);
	read_files(OWN, OWN);
	expect_long_names(LONG_NAMES);
}

static void
salvage_cuts_the_long_names_that_the_journal_cannot_hold(void **state)
{
	const char *fifth, *sixth;

	open_stream(rig.path[OWN], 0);
	give_long_names();
	assert_int_equal(salvage(memory_fd()), 0);
	read_files(OTHER, OTHER);
	expect_long_names(LONG_NAMES);

	assert_int_equal(prof_stream_quiesce(rig.stream, soon()), 0);
	assert_int_equal(salvage(memory_fd()), 0);
	read_files(OWN, OTHER);
	expect_long_names(LONG_NAMES);

	read_files(OTHER, OTHER);
	expect_long_names(3);
	fifth = prof_reader_name(rig.reader, 0, "long", 4);
	sixth = prof_reader_name(rig.reader, 0, "long", 5);
	assert_int_equal(strlen(sixth), PROF_MAX_NAME);
	assert_non_null(strstr(sixth, "xx...#"));
	assert_string_not_equal(fifth, sixth);
}

static void a_salvaged_verdict_needs_the_totals_and_every_record(void **state)
{
	const uint64_t held = (uint64_t)SLOTS * CAPACITY;

	open_stream(rig.path[OWN], 0);
	begin(1);
	produce_and_drain(1);
	produce(CAPACITY);
	assert_int_equal(prof_queue_end(&rig.queue, 1), 0);
	begin(2);
	produce(held);
	assert_int_equal(prof_queue_end(&rig.queue, 2), 0);
	assert_int_equal(salvage(memory_fd()), 0);

	read_files(OWN, OTHER);
	expect_run(0, PROF_VERDICT_COMPLETE, 2UL * CAPACITY, 2UL * CAPACITY);
	assert_int_equal(expect_run(1, PROF_VERDICT_LOSSY, held,
				    held - CAPACITY)
				 ->lost[PROF_LOST_NO_BUFFER],
			 CAPACITY);
	read_files(OTHER, OTHER);
	expect_run(0, PROF_VERDICT_UNKNOWN, 2UL * CAPACITY, CAPACITY);
}

static void scribble(int fd, const struct prof_layout *layout)
{
	const struct prof_area *area = &layout->area[random() % PROF_AREAS];
	uint32_t word = random() % 2 ? random() : random() % 9;
	off_t at = (off_t)area->offset + random() % 1024 * 4;

	assert_int_equal(pwrite(fd, &word, sizeof(word), at), sizeof(word));
}

static void garbage_in_memory_never_makes_an_open_run_complete(void **state)
{
	int copy = memfd_create("remains", 0), round, i, saved = 0;
	const struct prof_layout *layout;
	size_t size;
	void *image;

	open_stream(rig.path[OWN], 0);
	begin(1);
	produce(2 * CAPACITY + 5);
	layout = rig.producer.layout;
	size = prof_layout_end(layout, PROF_AREA_NOTES);
	image = mmap(NULL, size, PROT_READ, MAP_SHARED, memory_fd(), 0);
	srandom(1);
	for (round = 0; round < 100; round++) {
		assert_int_equal(pwrite(copy, image, size, 0), size);
		for (i = 0; i < 2 * round; i++)
			scribble(copy, layout);
		if (round % 10 == 9)
			assert_int_equal(ftruncate(copy,
						   random() % (off_t)size),
					 0);
		if (salvage(copy))
			continue;
		saved++;
		read_files(OTHER, OTHER);
		if (prof_reader_run(rig.reader, 0))
			assert_int_equal(prof_reader_run(rig.reader, 0)
						 ->ledger.verdict,
					 PROF_VERDICT_UNKNOWN);
	}
	assert_in_range(saved, 1, 99);
	munmap(image, size);
	close(copy);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_run_is_whole_in_the_file_once_its_cut_is_done),
		TEST(a_write_that_fails_is_counted),
		TEST(a_flight_recorder_keeps_the_newest_and_every_name),
		TEST(a_flight_recorder_forgets_names_that_were_replaced),
		TEST(dumps_in_mid_run_add_up),
		TEST(what_another_file_holds_is_not_overwritten),
		TEST(salvage_takes_published_and_partial_buffers),
		TEST(salvage_has_no_name_that_has_been_replaced),
		TEST(nor_has_it_beside_a_capture),
		TEST(a_flight_recorder_keeps_long_names_whole),
		TEST(salvage_cuts_the_long_names_that_the_journal_cannot_hold),
		TEST(a_salvaged_verdict_needs_the_totals_and_every_record),
		TEST(garbage_in_memory_never_makes_an_open_run_complete),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
