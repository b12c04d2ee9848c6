// SPDX-License-Identifier: MIT
/* A stream whose output stalls, fills, is truncated or is cut into segments. */
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include <profring/capture.h>

#include "sink/output.h"
#include "stream/stream.h"
#include "support/live.h"

#define POOL 256U /* buffers at most */
#define ROOMY 1000U /* records in a buffer */

static char folder[32] = "/tmp/profring-output-XXXXXX";
static char path[sizeof(folder) + 16];
static char other[sizeof(folder) + 16];
static struct gate disk;
static atomic_uint writes;
static atomic_bool stealing; /* the descriptor of the next write */
static struct prof_reader *reader;

/* Stands before the C library's, so that the disk stalls when we say. */
ssize_t writev(int fd, const struct iovec *parts, int count)
{
	gate_pass(&disk);
	writes++;
	if (atomic_exchange(&stealing, false))
		close(fd);
	pthread_testcancel();
	return syscall(SYS_writev, fd, parts, count);
}

static int remove_one(const char *name, const struct stat *status, int type,
		      struct FTW *place)
{
	return place->level ? remove(name) : 0;
}

static struct live *configure(void **state)
{
	struct live *live = *state;

	nftw(folder, remove_one, 4, FTW_DEPTH | FTW_PHYS);
	live->config.output = path;
	return live;
}

static void make_roomy(struct live *live)
{
	live->kinds[0].buffer_size = 64 + ROOMY * sizeof(struct live_record);
}

static int follow(void *context, uint32_t stream,
		  const struct prof_buffer *buffer)
{
	const struct live_record *record = buffer->records;
	uint64_t *last = context;

	for (uint32_t i = 0; i < buffer->count; i++, record++) {
		assert_true(!*last || record->number == *last + 1);
		*last = record->number;
	}
	return 0;
}

static void read_captures(const char *first, const char *second)
{
	const char *const names[] = { first, second };

	prof_reader_close(reader);
	reader = NULL;
	assert_ok(prof_reader_open(names, second ? 2 : 1, NULL, &reader));
}

/* The records of the only lane in use follow each other, up to this one. */
static void expect_last(uint64_t number)
{
	uint64_t last = 0;
	const struct prof_walk walk = { sizeof(walk), follow, NULL, &last };

	assert_ok(prof_reader_walk(reader, &walk));
	assert_int_equal(last, number);
}

static const struct prof_counts *expect_run(size_t index, uint32_t verdict)
{
	const struct prof_capture_run *run = prof_reader_run(reader, index);

	assert_non_null(run);
	assert_int_equal(run->ledger.verdict, verdict);
	return &run->ledger.counts;
}

static void stall(struct live *live)
{
	assert_ok(prof_stream_quiesce(live->stream, PATIENT));
	gate_shut(&disk);
	assert_ok(prof_stream_name(live->stream, "stall", 0, "first"));
	gate_await(&disk);
}

static void a_stalled_output_holds_up_only_itself(void **state)
{
	struct live *live = configure(state);
	const uint32_t records = POOL / 2 * PER_BUFFER;
	struct prof_cut *cut;

	live->kinds[0].max_buffers = POOL;
	live->kinds[0].policy = PROF_POLICY_BLOCK;
	live->kinds[0].budget_ns = 20000 * MS;
	live_open(live);
	live_begin(live, 1);
	stall(live);
	assert_true(live_info(live).pool_buffers < POOL / 2);
	assert_int_equal(live_write(live, 0, records), records);
	live_end(live, 1);
	assert_ok(prof_stream_name(live->stream, "stall", 1, "second"));
	live_begin(live, 2);
	live_end(live, 2);
	eventually(live->seen[1] == records);

	assert_ok(prof_run_cut(live->stream, 1, &cut));
	eventually(prof_cut_wait(cut, BRIEF) == -ETIMEDOUT &&
		   strstr(prof_last_error(), "the output has yet"));
	assert_int_equal(live_info(live).queues.delivered, 0);
	assert_refused(prof_stream_close(live->stream, BRIEF), -EBUSY,
		       "output");
	gate_open(&disk);
	assert_ok(prof_cut_wait(cut, PATIENT));
	read_captures(path, NULL);
	assert_int_equal(expect_run(0, PROF_VERDICT_COMPLETE)->delivered,
			 records);
	assert_string_equal(prof_reader_name(reader, 0, "stall", 1), "second");
	prof_cut_release(cut);
}

static void short_runs_that_wait_together_are_written_together(void **state)
{
	struct live *live = configure(state);
	const uint32_t runs = 20;
	struct prof_cut *cut;
	uint32_t before;

	live->kinds[0].slots = 32;
	stall(live_open(live));
	for (uint64_t run = 1; run <= runs; run++) {
		live_begin(live, run);
		assert_int_equal(live_write(live, 0, 1), 1);
		live_end(live, run);
		assert_ok(prof_run_cut(live->stream, run, &cut));
		eventually(prof_cut_wait(cut, 0) == -ETIMEDOUT &&
			   strstr(prof_last_error(), "the output has yet"));
		prof_cut_release(cut);
	}
	before = writes;
	gate_open(&disk);
	for (uint64_t run = 1; run <= runs; run++)
		live_finish(live, run, PROF_VERDICT_COMPLETE);
	assert_in_range(writes - before, 3, runs / 2);
}

static void give_names(struct live *live, uint32_t from, uint32_t to)
{
	for (uint32_t i = from; i < to; i++)
		must(!prof_stream_name(live->stream, "many", i,
				       "a name of some length, as they come"));
}

static void salvage_names(struct live *live, uint32_t count)
{
	struct prof_salvage_request request = { .size = sizeof(request),
						.fd = live_info(live).fd,
						.flags = PROF_WRITER_OVERWRITE,
						.output = other };

	assert_ok(prof_salvage(&request));
	read_captures(path, other);
	for (uint32_t i = 0; i < count; i++)
		assert_non_null(prof_reader_name(reader, 0, "many", i));
}

/* Nothing steps the stream, so only a name that has to wait gets written. */
static void salvage_finds_every_name_however_full_the_journal(void **state)
{
	struct live *live = configure(state);
	struct stat before, after;

	live->config.journal_size = 16384;
	live->config.mode = PROF_MODE_THREADLESS;
	assert_ok(prof_stream_open(&live->config, &live->stream));
	for (uint32_t i = 0; i < 500; i += 20) {
		give_names(live, i, i + 20);
		salvage_names(live, i + 20);
	}
	assert_ok(prof_stream_quiesce(live->stream, PATIENT));
	stat(path, &before);
	give_names(live, 500, 520);
	stat(path, &after);
	assert_int_equal(after.st_size, before.st_size);
	salvage_names(live, 520);
	assert_ok(prof_stream_close(live->stream, PATIENT));
	live->stream = NULL;
}

static void *dump(void *arg)
{
	struct live *live = arg;

	must(!prof_stream_dump(live->stream, path, 0));
	return NULL;
}

static void fill(struct live *live, uint32_t buffers)
{
	while (buffers--) {
		assert_int_equal(live_write(live, 0, ROOMY), ROOMY);
		assert_ok(prof_stream_quiesce(live->stream, PATIENT));
	}
}

/* The dump's pipe is full, while the recorder is overwritten several times. */
static void a_stalled_dump_keeps_what_it_borrowed(void **state)
{
	struct live *live = configure(state);
	const struct prof_counts *counts;
	char bytes[4096];
	pthread_t thread;
	int from, to;
	ssize_t size;

	live->config.output = NULL;
	live->config.keep_bytes = 1 << 20;
	make_roomy(live);
	live_open(live);
	live_begin(live, 1);
	fill(live, 100);
	live_end(live, 1);
	live_finish(live, 1, PROF_VERDICT_COMPLETE);

	assert_int_equal(mkfifo(path, 0600), 0);
	assert_int_equal(pthread_create(&thread, NULL, dump, live), 0);
	from = open(path, O_RDONLY);
	to = open(other, O_WRONLY | O_CREAT, 0600);
	for (size_t got = 0; got < 100000; got += size) {
		size = read(from, bytes, sizeof(bytes));
		assert_int_equal(write(to, bytes, size), size);
	}
	live_begin(live, 2);
	fill(live, 200);
	live_end(live, 2);
	live_finish(live, 2, PROF_VERDICT_COMPLETE);
	while ((size = read(from, bytes, sizeof(bytes))) > 0)
		assert_int_equal(write(to, bytes, size), size);
	pthread_join(thread, NULL);
	close(from);
	close(to);

	read_captures(other, NULL);
	assert_true(prof_reader_info(reader)->intact);
	assert_int_equal(prof_reader_info(reader)->runs, 1);
	counts = expect_run(0, PROF_VERDICT_LOSSY);
	assert_int_equal(counts->delivered, 65 * ROOMY);
	assert_int_equal(counts->lost[PROF_LOST_OVERWRITTEN], 35 * ROOMY);
	expect_last(100ULL * ROOMY);
}

static struct live *open_in_flight(void **state)
{
	struct live *live = configure(state);

	live->config.output = NULL;
	live->config.keep_bytes = 128 << 10;
	make_roomy(live);
	live_begin(live_open(live), 1);
	return live;
}

/* The dump has read the unpublished buffers, but not yet the recorder. */
static pthread_t stall_a_dump(struct live *live)
{
	pthread_t thread;

	gate_shut(&disk);
	assert_int_equal(pthread_create(&thread, NULL, dump, live), 0);
	gate_await(&disk);
	return thread;
}

static void a_buffer_is_in_a_dump_or_overwritten_but_not_both(void **state)
{
	struct live *live = open_in_flight(state);
	const struct prof_counts *counts;
	pthread_t thread;

	live_write(live, 0, 7);
	live_write(live, 1, 3);
	thread = stall_a_dump(live);
	live_write(live, 0, ROOMY - 7);
	fill(live, 19);
	gate_open(&disk);
	pthread_join(thread, NULL);
	read_captures(path, NULL);
	counts = expect_run(0, PROF_VERDICT_UNKNOWN);
	assert_int_equal(counts->delivered, 8 * ROOMY + 3);
	assert_int_equal(counts->lost[PROF_LOST_OVERWRITTEN], 12 * ROOMY);
}

static __thread uint32_t locks;

int __real_pthread_mutex_lock(pthread_mutex_t *mutex);
int __wrap_pthread_mutex_lock(pthread_mutex_t *mutex);

int __wrap_pthread_mutex_lock(pthread_mutex_t *mutex)
{
	locks += mutex != &disk.lock;
	return __real_pthread_mutex_lock(mutex);
}

/* Each is a chance to lose the CPU while the drain waits. */
static void a_larger_dump_takes_no_more_locks(void **state)
{
	struct live *live = configure(state);
	uint32_t few;

	live->config.output = NULL;
	live->config.keep_bytes = 4 << 20;
	make_roomy(live);
	live_begin(live_open(live), 1);
	fill(live, 1);
	locks = 0;
	dump(live);
	few = locks;
	unlink(path);
	fill(live, 250);
	locks = 0;
	dump(live);
	assert_int_equal(locks, few);
}

static void a_dump_is_finished_though_its_thread_is_cancelled(void **state)
{
	struct live *live = open_in_flight(state);
	pthread_t thread;

	fill(live, 3);
	thread = stall_a_dump(live);
	pthread_cancel(thread);
	gate_open(&disk);
	pthread_join(thread, NULL);
	read_captures(path, NULL);
	assert_true(prof_reader_info(reader)->intact);
	expect_last(3ULL * ROOMY);
}

static void *record_though_cancelled(void *arg)
{
	struct live *live = arg;

	pthread_cancel(pthread_self());
	must(!prof_run_begin(live->stream, 1, PROF_ALL_KINDS));
	must(!prof_stream_name(live->stream, "cancelled", 1, "one"));
	return live;
}

/* With the stream stopped, the caller writes. */
static void a_cancelled_thread_leaves_no_write_half_done(void **state)
{
	struct live *live = live_open(configure(state));
	pthread_t thread;
	void *result;

	assert_ok(prof_stream_stop(live->stream, 0, PATIENT));
	must(!pthread_create(&thread, NULL, record_though_cancelled, live));
	pthread_join(thread, &result);
	assert_ptr_equal(result, live);
	read_captures(path, NULL);
	assert_string_equal(prof_reader_name(reader, 0, "cancelled", 1), "one");
}

static void a_descriptor_that_is_closed_in_mid_write_costs_nothing(void **state)
{
	struct live *live = live_open(configure(state));

	assert_ok(prof_stream_quiesce(live->stream, PATIENT));
	stealing = true;
	live_run(live, 1, 3);
	assert_false(stealing);
	live_close(live);
	read_captures(path, NULL);
	expect_run(0, PROF_VERDICT_COMPLETE);
}

static void a_dump_is_compressed_like_a_capture(void **state)
{
	struct live *live = configure(state);
	struct stat status;

	live->config.output = NULL;
	live->config.keep_bytes = 1 << 20;
	live->config.flags |= PROF_STREAM_COMPRESS;
	make_roomy(live);
	live_open(live);
	live_begin(live, 1);
	fill(live, 100);
	live_write(live, 0, 7);
	dump(live);
	assert_int_equal(stat(path, &status), 0);
	assert_in_range(status.st_size, 1, 1 << 16);
	read_captures(path, NULL);
	assert_int_equal(expect_run(0, PROF_VERDICT_UNKNOWN)->delivered,
			 65 * ROOMY + 7);
	expect_last(100ULL * ROOMY + 7);
}

static void a_truncated_file_is_begun_again_with_a_word(void **state)
{
	struct live *live = configure(state);
	const struct prof_capture_stream *stream;
	char command[128];

	make_roomy(live);
	live_open(live);
	assert_ok(prof_stream_name(live->stream, "early", 1, "one"));
	live_run(live, 1, 0);
	live_begin(live, 2);
	fill(live, 4);
	snprintf(command, sizeof(command), "cp %s %s", path, other);
	assert_int_equal(system(command), 0);
	assert_int_equal(truncate(path, 0), 0);
	fill(live, 2);
	live_end(live, 2);
	live_finish(live, 2, PROF_VERDICT_COMPLETE);
	assert_int_equal(live->warnings, 1);
	assert_non_null(strstr(live->warning, "truncated"));
	live_close(live);

	read_captures(path, NULL);
	stream = prof_reader_stream(reader, 0);
	assert_true(stream->flags & PROF_CAPTURE_TRUNCATED);
	assert_int_equal(stream->dropped_runs, 1);
	assert_int_equal(prof_reader_info(reader)->flaws, 0);
	assert_string_equal(prof_reader_name(reader, 0, "early", 1), "one");
	assert_int_equal(expect_run(0, PROF_VERDICT_LOSSY)
				 ->lost[PROF_LOST_UNACCOUNTED],
			 0);
	read_captures(other, path);
	expect_run(1, PROF_VERDICT_COMPLETE);
	expect_last(6ULL * ROOMY);
}

static void a_name_that_found_the_disk_full_follows_later(void **state)
{
	struct live *live = configure(state);
	struct rlimit old, limit;

	live_open(live);
	assert_ok(prof_stream_quiesce(live->stream, PATIENT));
	getrlimit(RLIMIT_FSIZE, &old);
	limit = (struct rlimit){ 1, old.rlim_max };
	setrlimit(RLIMIT_FSIZE, &limit);
	prof_stream_name(live->stream, "late", 1, "one");
	prof_stream_quiesce(live->stream, PATIENT);
	setrlimit(RLIMIT_FSIZE, &old);
	assert_non_null(strstr(live->warning, "File too large"));
	live_run(live, 1, 3);
	read_captures(path, NULL);
	assert_string_equal(prof_reader_name(reader, 0, "late", 1), "one");
	pump_stop(&live->pump);
	assert_refused(prof_stream_close(live->stream, PATIENT), -EFBIG, path);
	live->stream = NULL;
}

static uint64_t records_in_lane_0(void)
{
	read_captures(path, NULL);
	return prof_reader_stream(reader, 0)->records[0];
}

static uint64_t segment(struct live *live)
{
	assert_ok(prof_stream_quiesce(live->stream, PATIENT));
	return prof_sink_segment(live->stream->sink);
}

static void a_quiet_lane_shows_though_the_cap_took_its_beginning(void **state)
{
	struct live *live = configure(state);
	uint64_t last;

	live->config.rotate_bytes = PROF_MIN_ROTATE_BYTES;
	live->config.folder_bytes = PROF_MIN_FOLDER_BYTES;
	live->config.flush_ns = 10 * MS;
	live->config.flags |= PROF_STREAM_COMPRESS;
	make_roomy(live);
	live_open(live);
	live_begin(live, 1);
	live_write(live, 0, 5);
	eventually(records_in_lane_0() == 5);
	last = segment(live) +
	       2 * PROF_MIN_FOLDER_BYTES / PROF_MIN_ROTATE_BYTES;
	for (uint32_t i = 0; segment(live) < last; i++)
		assert_ok(prof_stream_name(live->stream, "busy", 0,
					   i & 1 ? "odd" : "even"));
	eventually(records_in_lane_0() == 5);
	assert_true(prof_reader_stream(reader, 0)->dropped_segments);
	live_write(live, 0, 3);
	eventually(records_in_lane_0() == 8);
	live_write(live, 0, 1);
	eventually(records_in_lane_0() == 9);
	expect_last(9);
}

/* Each copy fills a segment, and so would call for the next. */
static void quiet_lanes_do_not_turn_the_folder_over_by_themselves(void **state)
{
	struct live *live = configure(state);
	uint64_t before;

	live->config.rotate_bytes = PROF_MIN_ROTATE_BYTES;
	live->config.folder_bytes = 1 << 20;
	live->config.flush_ns = 10 * MS;
	make_roomy(live);
	live_begin(live_open(live), 1);
	live_write(live, 0, ROOMY - 1);
	live_write(live, 1, ROOMY - 1);
	eventually(records_in_lane_0() == 2 * (ROOMY - 1));
	before = segment(live);
	usleep(100000);
	assert_in_range(segment(live) - before, 0, 10);
}

static void write_chunks(struct prof_output *output, struct prof_bytes *chunks)
{
	struct prof_entry entry = { .part = {
					    { chunks->data, chunks->size } } };

	assert_int_equal(prof_output_write(output, &entry, 1), 1);
	assert_int_equal(entry.err, 0);
	prof_bytes_clear(chunks);
}

static void an_output_can_begin_in_mid_stream_on_a_descriptor(void **state)
{
	struct live *live = configure(state);
	const struct prof_capture_stream stream = { .kinds = live->kinds,
						    .nr_kinds = 1,
						    .tick_hz = 1 };
	struct prof_bytes description = { 0 }, chunks = { 0 };
	int fd = open(other, O_WRONLY | O_CREAT, 0600);
	struct prof_target target = { .path = path };
	struct prof_preface preface;
	struct prof_output *output;

	prof_encode_stream(&description, &stream);
	prof_preface_init(&preface, &description);
	assert_ok(prof_output_open(&target, &preface, &output));
	assert_refused(prof_output_rotate(output), -EINVAL, "one file");
	prof_encode_name(&chunks, "table", 1, "old", 0);
	prof_encode_name(&chunks, "table", 1, "new", 0);
	prof_encode_run_begin(&chunks, 77, 5, 1, 0);
	write_chunks(output, &chunks);
	assert_ok(prof_output_close(output, &chunks));

	target = (struct prof_target){ .path = "given", .fd = &fd };
	assert_ok(prof_output_open(&target, &preface, &output));
	close(fd);
	prof_encode_close(&chunks, PROF_FRAME_CLOSE, 0, 5);
	assert_ok(prof_output_close(output, &chunks));
	read_captures(other, NULL);
	assert_string_equal(prof_reader_name(reader, 0, "table", 1), "new");
	assert_int_equal(prof_reader_run(reader, 0)->ledger.run, 77);
	assert_int_equal(prof_reader_stream(reader, 0)->dropped_runs, 4);
	assert_true(prof_reader_info(reader)->intact);
	prof_preface_free(&preface);
	prof_bytes_free(&description);
	prof_bytes_free(&chunks);
}

#define THREADED(test) \
	LIVE_ONCE(test), LIVE_CASE(test, "threads", THREADS, SHARED)

int main(void)
{
	const struct CMUnitTest tests[] = {
		THREADED(a_stalled_output_holds_up_only_itself),
		LIVE_ONCE(short_runs_that_wait_together_are_written_together),
		LIVE_ONCE(salvage_finds_every_name_however_full_the_journal),
		THREADED(a_stalled_dump_keeps_what_it_borrowed),
		LIVE_ONCE(a_buffer_is_in_a_dump_or_overwritten_but_not_both),
		LIVE_ONCE(a_larger_dump_takes_no_more_locks),
		LIVE_ONCE(a_dump_is_finished_though_its_thread_is_cancelled),
		LIVE_ONCE(a_cancelled_thread_leaves_no_write_half_done),
		LIVE_ONCE(a_descriptor_that_is_closed_in_mid_write_costs_nothing),
		LIVE_ONCE(a_dump_is_compressed_like_a_capture),
		LIVE_SHARED(a_truncated_file_is_begun_again_with_a_word),
		LIVE_SHARED(a_name_that_found_the_disk_full_follows_later),
		LIVE_ONCE(a_quiet_lane_shows_though_the_cap_took_its_beginning),
		LIVE_ONCE(quiet_lanes_do_not_turn_the_folder_over_by_themselves),
		LIVE_ONCE(an_output_can_begin_in_mid_stream_on_a_descriptor),
	};
	int failed;

	if (!mkdtemp(folder))
		return 1;
	snprintf(path, sizeof(path), "%s/capture", folder);
	snprintf(other, sizeof(other), "%s/other", folder);
	failed = live_main(tests);
	prof_reader_close(reader);
	nftw(folder, remove_one, 4, FTW_DEPTH | FTW_PHYS);
	return rmdir(folder) || failed;
}
