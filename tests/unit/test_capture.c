// SPDX-License-Identifier: MIT
/* Capture files, whole and harmed, through the public writer and reader. */
#include <errno.h>
#include <fcntl.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cmocka.h>

#include "format/encode.h"

#define RUNS 2
#define LANES 2
#define BUFFERS 4 /* in each run */
#define RECORDS 3 /* in each buffer */
#define SECOND 1000000000ULL

static const struct prof_field field = { .name = "n", .type = PROF_U64 };
static const struct prof_kind kind = { .name = "numbered",
				       .fields = &field,
				       .nr_fields = 1,
				       .record_size = 8,
				       .lanes = LANES };
static const struct prof_capture_stream plain = { .size = sizeof(plain),
						  .id = 9,
						  .kinds = &kind,
						  .nr_kinds = 1 };

static int fd, first_fd;
static char path[32], first_path[32];
static const char *const paths[] = { path, first_path };

static int make_file(void **state)
{
	fd = memfd_create("capture", 0);
	first_fd = dup(fd);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	snprintf(first_path, sizeof(first_path), "/proc/self/fd/%d", first_fd);
	return first_fd < 0;
}

/* Puts an empty file at @path. The one before stays at @first_path. */
static void next_file(void)
{
	int next = memfd_create("capture", 0);

	assert_int_equal(dup2(next, fd), fd);
	close(next);
}

static int drop_file(void **state)
{
	return close(fd) | close(first_fd);
}

static off_t file_size(void)
{
	return lseek(fd, 0, SEEK_END);
}

static struct prof_writer *open_writer(const struct prof_capture_stream *stream)
{
	struct prof_writer *writer;

	assert_int_equal(prof_writer_open(path, PROF_WRITER_APPEND, stream,
					  &writer),
			 0);
	return writer;
}

static struct prof_reader *open_reader(size_t files)
{
	struct prof_reader *reader;

	assert_int_equal(prof_reader_open(paths, files, NULL, &reader), 0);
	return reader;
}

/* Buffer @n holds the numbers from @n * RECORDS on. */
static int put_buffer(struct prof_writer *writer, uint64_t n, uint32_t count,
		      uint32_t flags)
{
	const uint64_t records[] = { n * RECORDS, n * RECORDS + 1,
				     n * RECORDS + 2 };
	const struct prof_buffer buffer = { .records = records,
					    .count = count,
					    .core = n % LANES,
					    .seq = n / LANES,
					    .run = 101 + n / BUFFERS,
					    .serial = 1 + n / BUFFERS,
					    .flags = flags };

	return prof_writer_buffer(writer, &buffer);
}

static void end_run(struct prof_writer *writer, uint64_t serial)
{
	const uint64_t all = (uint64_t)BUFFERS * RECORDS;
	const struct prof_counts lane = { .produced = all / LANES,
					  .delivered = all / LANES };
	const struct prof_counts lanes[LANES] = { lane, lane };
	const struct prof_ledger ledger = {
		.run = 100 + serial,
		.serial = serial,
		.verdict = PROF_VERDICT_COMPLETE,
		.counts = { .produced = all, .delivered = all },
	};

	assert_int_equal(prof_writer_run_end(writer, &ledger, lanes), 0);
}

/* Notes where the first run begins, and where it has ended. */
static void write_sample(off_t first_run[2])
{
	struct prof_writer *writer = open_writer(&plain);
	uint64_t run, n;

	first_run[0] = file_size();
	for (run = 1; run <= RUNS; run++) {
		prof_writer_run_begin(writer, 100 + run, run, 1);
		prof_writer_name(writer, "table", 5, run == 1 ? "old" : "new");
		for (n = 0; n < BUFFERS; n++)
			put_buffer(writer, (run - 1) * BUFFERS + n, RECORDS, 0);
		end_run(writer, run);
		if (run == 1)
			first_run[1] = file_size();
	}
	assert_int_equal(prof_writer_close(writer), 0);
}

struct tally {
	uint64_t seen; /* a bit for each number */
	uint64_t records[RUNS + 1];
	size_t runs;
};

static int tally_buffer(void *context, uint32_t stream,
			const struct prof_buffer *buffer)
{
	const uint64_t *records = buffer->records;
	struct tally *tally = context;
	uint32_t i;

	for (i = 0; i < buffer->count; i++) {
		assert_int_equal(records[i], (buffer->seq * LANES +
					      buffer->core) * RECORDS +
						     i);
		assert_false(tally->seen >> records[i] & 1);
		tally->seen |= 1ULL << records[i];
	}
	tally->records[buffer->serial] += buffer->count;
	return 0;
}

static int tally_run(void *context, const struct prof_capture_run *run,
		     const struct prof_counts *lanes)
{
	const struct prof_counts *counts = &run->ledger.counts;
	const uint64_t missing = counts->lost[PROF_LOST_UNACCOUNTED];
	struct tally *tally = context;

	tally->runs++;
	assert_int_equal(run->ledger.run, 100 + run->ledger.serial);
	assert_int_equal(counts->delivered, tally->records[run->ledger.serial]);
	assert_int_equal(counts->delivered,
			 lanes[0].delivered + lanes[1].delivered);
	if (!(run->flags & PROF_RUN_ENDED)) {
		assert_int_equal(run->ledger.verdict, PROF_VERDICT_UNKNOWN);
		assert_int_equal(counts->produced, PROF_UNKNOWN);
		assert_int_equal(missing, PROF_UNKNOWN);
		return 0;
	}
	assert_int_equal(counts->delivered + missing, BUFFERS * RECORDS);
	assert_int_equal(missing, lanes[0].lost[PROF_LOST_UNACCOUNTED] +
					  lanes[1].lost[PROF_LOST_UNACCOUNTED]);
	assert_int_equal(run->ledger.verdict == PROF_VERDICT_LOSSY, !!missing);
	return 0;
}

/* Holds every ledger to the records, and returns how many there are. */
static int audit(const struct prof_reader *reader)
{
	struct tally tally = { 0 };
	const struct prof_walk walk = { sizeof(walk), tally_buffer, tally_run,
					&tally };

	assert_int_equal(prof_reader_walk(reader, &walk), 0);
	assert_int_equal(tally.runs, prof_reader_info(reader)->runs);
	return __builtin_popcountll(tally.seen);
}

static bool first_run_is_complete(const struct prof_reader *reader)
{
	const struct prof_capture_run *run = prof_reader_run(reader, 0);

	return run && run->ledger.verdict == PROF_VERDICT_COMPLETE;
}

static void checksum_is_crc32c_at_every_length(void **state)
{
	uint8_t bytes[3000];
	size_t i;

	assert_int_equal(prof_crc32c(0, "123456789", 9), 0xe3069283);
	for (i = 0; i < sizeof(bytes); i++)
		bytes[i] = i * i >> 3;
	for (i = 0; i < sizeof(bytes); i += 7)
		assert_int_equal(prof_crc32c(i, bytes + 1, i),
				 prof_crc32c_portable(i, bytes + 1, i));
}

static void what_is_written_is_read_once(void **state)
{
	struct prof_reader *reader;
	off_t first_run[2];

	write_sample(first_run);
	reader = open_reader(2);
	assert_int_equal(audit(reader), RUNS * BUFFERS * RECORDS);
	assert_true(prof_reader_info(reader)->intact);
	assert_true(first_run_is_complete(reader));
	assert_int_equal(prof_reader_stream(reader, 0)->duplicate_buffers,
			 RUNS * BUFFERS);
	assert_string_equal(prof_reader_name(reader, 0, "table", 5), "new");
	assert_null(prof_reader_name(reader, 0, "other", 5));
	prof_reader_close(reader);
}

static void a_capture_cut_at_any_byte_tells_the_truth(void **state)
{
	struct prof_reader *reader;
	off_t first_run[2], size;

	write_sample(first_run);
	for (size = file_size() - 1; size >= 0; size--) {
		assert_int_equal(ftruncate(fd, size), 0);
		if (size < first_run[0]) {
			assert_int_equal(prof_reader_open(paths, 1, NULL,
							  &reader),
					 -EBADMSG);
			assert_non_null(strstr(prof_last_error(), path));
			continue;
		}
		reader = open_reader(1);
		audit(reader);
		assert_false(prof_reader_info(reader)->intact);
		assert_int_equal(prof_reader_stream(reader, 0)->missing_runs,
				 PROF_UNKNOWN);
		assert_int_equal(first_run_is_complete(reader),
				 size >= first_run[1]);
		prof_reader_close(reader);
	}
}

static void flip(off_t offset)
{
	uint8_t byte;

	assert_int_equal(pread(fd, &byte, 1, offset), 1);
	byte ^= 1 << offset % 8;
	assert_int_equal(pwrite(fd, &byte, 1, offset), 1);
}

static void damage_at_any_byte_is_named_and_costs_one_chunk(void **state)
{
	const struct prof_flaw *flaw;
	struct prof_reader *reader;
	off_t first_run[2], at;

	write_sample(first_run);
	for (at = sizeof(struct prof_file_header); at < file_size(); at++) {
		flip(at);
		reader = open_reader(1);
		flaw = prof_reader_flaw(reader, 0);
		assert_int_equal(prof_reader_info(reader)->flaws, 1);
		assert_in_range(at, flaw->offset,
				flaw->offset + flaw->size - 1);
		assert_false(prof_reader_info(reader)->intact);
		assert_true(audit(reader) >= (RUNS * BUFFERS - 1) * RECORDS);
		assert_int_equal(first_run_is_complete(reader),
				 at < first_run[0] || at >= first_run[1]);
		prof_reader_close(reader);
		flip(at);
	}
}

static void append(const void *data, size_t size)
{
	assert_int_equal(pwrite(fd, data, size, file_size()), size);
}

/* With no @payload, only a header that claims @size bytes. */
static void append_chunk(uint32_t type, uint64_t id, const void *payload,
			 uint32_t size)
{
	struct prof_frame frame = {
		.magic = PROF_FRAME_MAGIC,
		.type = type,
		.stream = id,
		.size = size,
		.payload_check = payload ? prof_crc32c(0, payload, size) : 0,
	};

	frame.check = prof_head_check(&frame);
	append(&frame, sizeof(frame));
	if (payload)
		append(payload, size);
}

static bool is_intact(size_t files)
{
	struct prof_reader *reader = open_reader(files);
	bool intact = prof_reader_info(reader)->intact;

	prof_reader_close(reader);
	return intact;
}

static void a_cut_file_is_excused_only_by_its_own_streams_salvage(void **state)
{
	struct prof_capture_stream other = plain;
	off_t first_run[2], size;

	write_sample(first_run);
	append_chunk(PROF_FRAME_SALVAGE_END, plain.id, "\0\2", 2);
	next_file();
	other.id++;
	prof_writer_close(open_writer(&other));
	assert_true(is_intact(2));
	for (size = file_size() - 1; size >= 16; size--) {
		assert_int_equal(ftruncate(fd, size), 0);
		assert_false(is_intact(2));
	}
	write_sample(first_run);
	assert_int_equal(ftruncate(fd, first_run[1] + 5), 0);
	assert_true(is_intact(2));
}

/* As a flight recorder's dump does, beside the capture that went on after it. */
static void an_earlier_end_does_not_excuse_a_cut_file(void **state)
{
	off_t first_run[2];

	prof_writer_close(open_writer(&plain));
	next_file();
	write_sample(first_run);
	assert_int_equal(ftruncate(fd, first_run[1]), 0);
	assert_false(is_intact(2));
}

static void streams_of_two_boots_may_share_an_id(void **state)
{
	const struct prof_walk walk = { .size = sizeof(walk) };
	struct prof_capture_stream elsewhere = plain;
	struct prof_writer *writer;
	struct prof_reader *reader;
	off_t first_run[2];

	write_sample(first_run);
	next_file();
	elsewhere.boot_id = "another";
	writer = open_writer(&elsewhere);
	put_buffer(writer, 0, RECORDS, 0);
	prof_writer_close(writer);
	reader = open_reader(2);
	assert_int_equal(prof_reader_info(reader)->streams, 2);
	assert_int_equal(prof_reader_run(reader, 0)->ledger.verdict,
			 PROF_VERDICT_UNKNOWN);
	assert_int_equal(prof_reader_stream(reader, 0)->records[0], RECORDS);
	assert_int_equal(prof_reader_stream(reader, 1)->records[0],
			 RUNS * BUFFERS * RECORDS);
	assert_int_equal(prof_reader_walk(reader, &walk), 0);
	prof_reader_close(reader);
}

static void a_run_whose_id_is_lost_is_missing(void **state)
{
	struct prof_reader *reader;

	prof_writer_close(open_writer(&plain));
	append_chunk(PROF_FRAME_OVERWRITTEN, plain.id, "\1\7", 2);
	append_chunk(PROF_FRAME_CLOSE, plain.id, "\0\1", 2);
	reader = open_reader(1);
	assert_int_equal(prof_reader_info(reader)->runs, 0);
	assert_int_equal(prof_reader_stream(reader, 0)->missing_runs, 1);
	prof_reader_close(reader);
}

static void a_chunk_that_claims_a_huge_size_is_not_believed(void **state)
{
	struct prof_reader *reader;
	off_t first_run[2];

	write_sample(first_run);
	append_chunk(PROF_FRAME_BUFFER, plain.id, NULL, UINT32_MAX);
	reader = open_reader(1);
	assert_int_equal(prof_reader_flaw(reader, 0)->type, PROF_FLAW_DAMAGED);
	assert_int_equal(audit(reader), RUNS * BUFFERS * RECORDS);
	prof_reader_close(reader);
}

static void a_later_releases_chunk_is_passed_over(void **state)
{
	off_t first_run[2];

	write_sample(first_run);
	append_chunk(1000, plain.id, "new", 3);
	append_chunk(1001, 0, "of no stream", 12);
	assert_true(is_intact(1));
}

static void a_later_releases_ledger_still_adds_up(void **state)
{
	/* 5 produced and lost by cause 7, a count in bit 16, and one more value. */
	static const char end[] = "\1\11\1\0\1\1\0\0\0\0"
				  "\x81\x84\4\6\6\77\0\0\77";
	const struct prof_ledger *ledger;
	struct prof_reader *reader;

	prof_writer_close(open_writer(&plain));
	append_chunk(PROF_FRAME_RUN_END, plain.id, end, sizeof(end) - 1);
	reader = open_reader(1);
	assert_int_equal(prof_reader_info(reader)->flaws, 0);
	ledger = &prof_reader_run(reader, 0)->ledger;
	assert_int_equal(ledger->verdict, PROF_VERDICT_LOSSY);
	assert_int_equal(ledger->counts.produced, 5);
	assert_int_equal(ledger->counts.lost[PROF_LOST_UNACCOUNTED], 5);
	prof_reader_close(reader);
}

static void a_newer_version_is_told_from_a_damaged_one(void **state)
{
	struct prof_file_header header;
	struct prof_reader *reader;
	off_t first_run[2];

	write_sample(first_run);
	flip(9);
	assert_int_equal(prof_reader_open(paths, 1, NULL, &reader), -EBADMSG);
	assert_int_equal(pread(fd, &header, sizeof(header), 0), sizeof(header));
	header.check = prof_head_check(&header);
	assert_int_equal(pwrite(fd, &header, sizeof(header), 0),
			 sizeof(header));
	assert_int_equal(prof_reader_open(paths, 1, NULL, &reader),
			 -EPROTONOSUPPORT);
}

#define LONGER(type, name, ...)                        \
	struct {                                       \
		struct type known;                     \
		uint64_t later;                        \
	} name = { .known = __VA_ARGS__, .later = 1 }; \
	name.known.size = sizeof(name)

static void a_later_releases_member_must_be_zero(void **state)
{
	struct prof_writer *writer;
	struct prof_reader *reader;

	LONGER(prof_capture_stream, stream, plain);
	LONGER(prof_reader_options, options, { 0 });
	LONGER(prof_walk, walk, { 0 });
	LONGER(prof_salvage_request, salvage, { .fd = fd, .output = path });

	assert_int_equal(prof_writer_open(path, PROF_WRITER_APPEND,
					  &stream.known, &writer),
			 -E2BIG);
	stream.later = 0;
	prof_writer_close(open_writer(&stream.known));
	assert_int_equal(prof_reader_open(paths, 1, &options.known, &reader),
			 -E2BIG);
	reader = open_reader(1);
	assert_int_equal(prof_reader_walk(reader, &walk.known), -E2BIG);
	prof_reader_close(reader);
	assert_int_equal(prof_salvage(&salvage.known), -E2BIG);
}

static void the_longest_copy_of_a_buffer_is_kept(void **state)
{
	struct prof_writer *writer = open_writer(&plain);
	struct prof_reader *reader;

	put_buffer(writer, 0, 1, PROF_BUFFER_SALVAGED);
	put_buffer(writer, 0, RECORDS, 0);
	put_buffer(writer, 1, 1, PROF_BUFFER_SALVAGED);
	put_buffer(writer, 1, 2, PROF_BUFFER_SALVAGED);
	put_buffer(writer, 1, 1, PROF_BUFFER_SALVAGED);
	assert_int_equal(prof_writer_close(writer), 0);
	reader = open_reader(1);
	assert_int_equal(audit(reader), RECORDS + 2);
	assert_int_equal(prof_reader_stream(reader, 0)->duplicate_buffers, 3);
	prof_reader_close(reader);
}

static void appending_replaces_a_torn_end(void **state)
{
	struct prof_reader *reader;
	off_t first_run[2];

	write_sample(first_run);
	assert_int_equal(ftruncate(fd, first_run[1] - 3), 0);
	write_sample(first_run);
	reader = open_reader(1);
	assert_true(prof_reader_info(reader)->intact);
	assert_int_equal(audit(reader), RUNS * BUFFERS * RECORDS);
	prof_reader_close(reader);
}

static void two_writers_never_share_a_file(void **state)
{
	struct prof_writer *first = open_writer(&plain), *second;
	const off_t size = file_size();

	assert_int_equal(prof_writer_open(path, PROF_WRITER_OVERWRITE, &plain,
					  &second),
			 -EBUSY);
	assert_int_equal(file_size(), size);
	assert_int_equal(prof_writer_close(first), 0);
	assert_int_equal(prof_writer_open(path, 0, &plain, &second), -EEXIST);
}

static void a_full_disk_leaves_whole_chunks(void **state)
{
	struct prof_writer *writer = open_writer(&plain);
	struct prof_reader *reader;
	struct rlimit old, limit;
	int err;

	put_buffer(writer, 0, RECORDS, 0);
	getrlimit(RLIMIT_FSIZE, &old);
	limit = (struct rlimit){ file_size() + 50, old.rlim_max };
	setrlimit(RLIMIT_FSIZE, &limit);
	err = put_buffer(writer, 1, RECORDS, 0);
	setrlimit(RLIMIT_FSIZE, &old);
	assert_int_equal(err, -EFBIG);
	assert_int_equal(put_buffer(writer, 2, RECORDS, 0), 0);
	assert_int_equal(prof_writer_close(writer), -EFBIG);
	reader = open_reader(1);
	assert_int_equal(prof_reader_info(reader)->flaws, 0);
	assert_int_equal(audit(reader), 2 * RECORDS);
	prof_reader_close(reader);
}

static void a_file_that_changes_under_a_reader_is_an_error(void **state)
{
	const struct prof_walk walk = { .size = sizeof(walk) };
	struct prof_reader *reader;
	off_t first_run[2];

	write_sample(first_run);
	reader = open_reader(1);
	flip(first_run[1] - 100);
	assert_int_equal(prof_reader_walk(reader, &walk), -ESTALE);
	assert_int_equal(ftruncate(fd, first_run[0]), 0);
	assert_int_equal(prof_reader_walk(reader, &walk), -EIO);
	prof_reader_close(reader);
}

static void the_writer_refuses_what_no_reader_would_take(void **state)
{
	const struct prof_field wrong[] = { { "n", PROF_U64, .offset = 4 },
					    { .name = "n",
					      .type = PROF_TYPES } };
	const struct prof_buffer astray = { .core = LANES };
	struct prof_capture_stream stream = plain;
	struct prof_kind bad = kind;
	struct prof_writer *writer;

	stream.kinds = &bad;
	for (bad.fields = wrong; bad.fields < wrong + 2; bad.fields++)
		assert_int_equal(prof_writer_open(path, PROF_WRITER_APPEND,
						  &stream, &writer),
				 -EINVAL);
	assert_int_equal(file_size(), 0);
	writer = open_writer(&plain);
	assert_int_equal(prof_writer_buffer(writer, &astray), -EINVAL);
	assert_int_equal(prof_writer_run_begin(writer, 1, 0, 1), -EINVAL);
	assert_int_equal(prof_writer_close(writer), 0);
}

static void a_writer_picks_an_exact_id_and_counts_runless_buffers(void **state)
{
	struct prof_capture_stream stream = plain;
	struct prof_writer *writer;
	struct prof_reader *reader;

	stream.id = 0;
	writer = open_writer(&stream);
	put_buffer(writer, 0, RECORDS, PROF_BUFFER_NO_RUN);
	prof_writer_close(writer);
	reader = open_reader(1);
	assert_int_equal(prof_reader_stream(reader, 0)->unattributed_buffers,
			 1);
	assert_in_range(prof_reader_stream(reader, 0)->id, 1, 1ULL << 53);
	prof_reader_close(reader);
}

static void ticks_are_converted_between_neighbouring_pairs(void **state)
{
	static const struct prof_clock_pair pairs[] = {
		{ 3000, 12 * SECOND, 0 },
		{ 0, 10 * SECOND, 0 },
		{ 1000, 11 * SECOND, 0 },
		{ 2000, 5 * SECOND, 0 }, /* goes back, and is left out */
	};
	struct prof_capture_stream stream = plain;
	struct prof_writer *writer;
	struct prof_reader *reader;
	size_t i;

	stream.clock = PROF_CLOCK_DEVICE;
	stream.tick_hz = 1000;
	writer = open_writer(&stream);
	for (i = 0; i < 4; i++)
		prof_writer_clock(writer, &pairs[i]);
	prof_writer_close(writer);
	stream.id++;
	prof_writer_close(open_writer(&stream));

	reader = open_reader(1);
	assert_int_equal(prof_reader_ns(reader, 0, 0), 10 * SECOND);
	assert_int_equal(prof_reader_ns(reader, 0, 500), 105 * SECOND / 10);
	assert_int_equal(prof_reader_ns(reader, 0, 2000), 115 * SECOND / 10);
	assert_int_equal(prof_reader_ns(reader, 0, 6000), 14 * SECOND);
	assert_int_equal(prof_reader_ns(reader, 0, UINT64_MAX), INT64_MAX);
	assert_false(prof_reader_stream(reader, 0)->flags &
		     PROF_CAPTURE_UNPAIRED);
	assert_int_equal(prof_reader_ns(reader, 1, 2000), 2 * SECOND);
	assert_true(prof_reader_stream(reader, 1)->flags &
		    PROF_CAPTURE_UNPAIRED);
	prof_reader_close(reader);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, make_file, drop_file)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(checksum_is_crc32c_at_every_length),
		TEST(what_is_written_is_read_once),
		TEST(a_capture_cut_at_any_byte_tells_the_truth),
		TEST(damage_at_any_byte_is_named_and_costs_one_chunk),
		TEST(a_chunk_that_claims_a_huge_size_is_not_believed),
		TEST(a_later_releases_chunk_is_passed_over),
		TEST(a_later_releases_ledger_still_adds_up),
		TEST(a_later_releases_member_must_be_zero),
		TEST(a_newer_version_is_told_from_a_damaged_one),
		TEST(a_cut_file_is_excused_only_by_its_own_streams_salvage),
		TEST(an_earlier_end_does_not_excuse_a_cut_file),
		TEST(streams_of_two_boots_may_share_an_id),
		TEST(a_run_whose_id_is_lost_is_missing),
		TEST(the_longest_copy_of_a_buffer_is_kept),
		TEST(appending_replaces_a_torn_end),
		TEST(two_writers_never_share_a_file),
		TEST(a_full_disk_leaves_whole_chunks),
		TEST(a_file_that_changes_under_a_reader_is_an_error),
		TEST(the_writer_refuses_what_no_reader_would_take),
		TEST(a_writer_picks_an_exact_id_and_counts_runless_buffers),
		TEST(ticks_are_converted_between_neighbouring_pairs),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
