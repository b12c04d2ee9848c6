// SPDX-License-Identifier: MIT
/* Surveys of embedded streams, made by hand so that they can be made badly. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cmocka.h>

#include <profring/inspect.h>

#define QUEUES 3
#define SHARDS 2
#define PAGE 65536

/* Padded, not aligned: a mapping is aligned only to this machine's pages. */
struct memory {
	union {
		struct prof_layout layout;
		char layout_area[PAGE];
	};
	union {
		struct {
			struct prof_stats_page page;
			struct prof_queue_stats queue[QUEUES];
			struct prof_shard_stats shard[SHARDS];
		};
		char stats_area[PAGE];
	};
};

struct fixture {
	uint64_t id;
	int fd;
	struct memory *memory;
	struct prof_survey *survey;
};

static int make_memfd(uint64_t id)
{
	char name[32];
	int fd;

	snprintf(name, sizeof(name), "profring-%016" PRIx64, id);
	fd = memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING);
	assert_return_code(fd, errno);
	return fd;
}

static void lay_out(struct fixture *f)
{
	f->memory->layout = (struct prof_layout){
		.magic = PROF_LAYOUT_MAGIC,
		.version = PROF_PROTOCOL_VERSION,
		.id = f->id,
		.area[PROF_AREA_STATS] = { .offset = PAGE, .size = PAGE },
	};
	f->memory->page = (struct prof_stats_page){
		.magic = PROF_STATS_MAGIC,
		.version = PROF_STATS_VERSION,
		.queues = QUEUES,
		.queue_offset = offsetof(struct memory, queue) - PAGE,
		.queue_stride = sizeof(struct prof_queue_stats),
		.shards = SHARDS,
		.shard_offset = offsetof(struct memory, shard) - PAGE,
		.shard_stride = sizeof(struct prof_shard_stats),
		.id = f->id,
		.pid = getpid(),
	};
}

static int set_up_unsealed(void **state)
{
	struct fixture *f = calloc(1, sizeof(*f));

	f->id = UINT64_C(0xabc) << 32 | getpid();
	f->fd = make_memfd(f->id);
	assert_return_code(ftruncate(f->fd, sizeof(*f->memory)), errno);
	f->memory = mmap(NULL, sizeof(*f->memory), PROT_READ | PROT_WRITE,
			 MAP_SHARED, f->fd, 0);
	assert_ptr_not_equal(f->memory, MAP_FAILED);
	lay_out(f);
	*state = f;
	return 0;
}

static int set_up(void **state)
{
	set_up_unsealed(state);
	return fcntl(((struct fixture *)*state)->fd, F_ADD_SEALS,
		     F_SEAL_SHRINK);
}

static int tear_down(void **state)
{
	struct fixture *f = *state;

	prof_survey_free(f->survey);
	munmap(f->memory, sizeof(*f->memory));
	close(f->fd);
	free(f);
	return 0;
}

/* The fixture's stream in its survey, where it must not be twice. */
static const struct prof_stream_summary *find(const struct fixture *f)
{
	const struct prof_stream_summary *stream, *found = NULL;
	size_t i;

	for (i = 0; (stream = prof_survey_stream(f->survey, i)); i++) {
		if (stream->id != f->id)
			continue;
		assert_null(found);
		found = stream;
	}
	return found;
}

static const struct prof_stream_summary *look(struct fixture *f)
{
	prof_survey_free(f->survey);
	assert_int_equal(prof_survey_take(&f->survey), 0);
	return find(f);
}

static void counters_are_copied_and_summed(void **state)
{
	const struct prof_stream_summary *stream;
	struct fixture *f = *state;

	f->memory->queue[0].delivered = 5;
	f->memory->queue[2].delivered = 7;
	f->memory->queue[0].health = PROF_QUEUE_STALLED;
	f->memory->queue[1].health = PROF_QUEUE_STALLED;
	f->memory->queue[1].lost[PROF_LOST_UNSETTLED] = 3;
	f->memory->shard[1].wakeups = 11;
	stream = look(f);
	f->memory->queue[2].delivered = 8;

	assert_int_equal(stream->size, sizeof(*stream));
	assert_int_equal(stream->error, 0);
	assert_string_equal(stream->device, "embedded");
	assert_int_equal(stream->uid, geteuid());
	assert_int_equal(stream->queue[2].delivered, 7);
	assert_int_equal(stream->queues.delivered, 12);
	assert_int_equal(stream->queues.health, PROF_QUEUE_STALLED);
	assert_int_equal(stream->queues.lost[PROF_LOST_UNSETTLED], 3);
	assert_int_equal(stream->shards.wakeups, 11);
}

static void a_sum_that_wraps_is_unknown(void **state)
{
	struct fixture *f = *state;

	f->memory->queue[0].bytes = UINT64_C(1) << 63;
	f->memory->queue[1].bytes = UINT64_C(1) << 63;
	f->memory->queue[2].bytes = 1;
	assert_int_equal(look(f)->queues.bytes, PROF_UNKNOWN);
}

static void a_stream_is_live_while_its_owner_holds_it(void **state)
{
	const struct prof_stream_summary *stream;
	struct fixture *f = *state;
	int copy = dup(f->fd);

	stream = look(f);
	assert_int_equal(stream->state, PROF_STATE_LIVE);
	assert_int_equal(stream->pid, getpid());
	assert_string_equal(stream->program, "test_inspect");

	f->memory->page.pid = getppid();
	stream = look(f);
	assert_int_equal(stream->state, PROF_STATE_ORPHAN);
	assert_int_equal(stream->pid, 0);
	close(copy);
}

static void a_survey_keeps_nothing_alive(void **state)
{
	struct fixture *f = *state;
	struct prof_survey *kept;

	assert_int_equal(prof_survey_take(&kept), 0);
	close(f->fd);
	f->fd = -1;
	assert_null(look(f));
	prof_survey_free(kept);
}

static void a_survey_short_of_descriptors_fails_or_is_whole(void **state)
{
	struct fixture *f = *state;
	struct rlimit old, tight;
	int err = -EMFILE;

	assert_return_code(getrlimit(RLIMIT_NOFILE, &old), errno);
	tight = old;
	for (tight.rlim_cur = f->fd + 1; err; tight.rlim_cur++) {
		assert_int_equal(err, -EMFILE);
		assert_return_code(setrlimit(RLIMIT_NOFILE, &tight), errno);
		err = prof_survey_take(&f->survey);
		assert_return_code(setrlimit(RLIMIT_NOFILE, &old), errno);
	}
	assert_non_null(find(f));
}

static void memory_that_can_shrink_is_not_mapped(void **state)
{
	assert_int_equal(look(*state)->error, -ENODATA);
}

static void an_empty_file_has_no_statistics(void **state)
{
	struct fixture *f = *state;

	assert_return_code(ftruncate(f->fd, 0), errno);
	assert_return_code(fcntl(f->fd, F_ADD_SEALS, F_SEAL_SHRINK), errno);
	assert_int_equal(look(f)->error, -ENODATA);
}

#define REFUSED(member, value, err)                    \
	do {                                           \
		lay_out(f);                            \
		f->memory->member = (value);           \
		expect_refusal(look(f), err, #member); \
	} while (0)

static void expect_refusal(const struct prof_stream_summary *stream, int err,
			   const char *member)
{
	if (stream->error != err || stream->page.queues || stream->queue)
		fail_msg("a bad %s gave error %d", member, stream->error);
}

static void each_bad_word_is_refused(void **state)
{
	struct fixture *f = *state;

	REFUSED(layout.magic, 0, -ENODATA);
	REFUSED(layout.magic, 1, -EBADMSG);
	REFUSED(layout.version, 2, -EPROTONOSUPPORT);
	REFUSED(layout.area[PROF_AREA_STATS].offset, 2ULL * PAGE, -EBADMSG);
	REFUSED(layout.area[PROF_AREA_STATS].offset, -(__u64)PAGE, -EBADMSG);
	REFUSED(layout.area[PROF_AREA_STATS].offset, PAGE - 1, -EINVAL);
	REFUSED(layout.area[PROF_AREA_STATS].size, UINT64_MAX, -EBADMSG);
	REFUSED(layout.area[PROF_AREA_STATS].size, 8, -EBADMSG);
	REFUSED(page.magic, 0, -ENODATA);
	REFUSED(page.magic, 1, -EBADMSG);
	REFUSED(page.version, 2, -EPROTONOSUPPORT);
	REFUSED(page.id, 1, -EBADMSG);
	REFUSED(page.queues, 0, -EBADMSG);
	REFUSED(page.queues, PROF_MAX_QUEUES + 1, -EBADMSG);
	REFUSED(page.queue_offset, PAGE - 8, -EBADMSG);
	REFUSED(page.queue_offset, 260, -EBADMSG);
	REFUSED(page.queue_stride, 8, -EBADMSG);
	REFUSED(page.queue_stride, 0x55555558, -EBADMSG);
	REFUSED(page.shards, 0, -EBADMSG);
	REFUSED(page.shards, PROF_MAX_SHARDS + 1, -EBADMSG);
	REFUSED(page.shard_offset, UINT32_MAX - 7, -EBADMSG);
	REFUSED(page.shard_stride, 0x80000000, -EBADMSG);
}

static void longer_entries_of_a_later_release_are_read(void **state)
{
	struct fixture *f = *state;

	f->memory->page.queues = 2;
	f->memory->page.queue_stride *= 2;
	f->memory->queue[2].delivered = 9;
	assert_int_equal(look(f)->queue[1].delivered, 9);
}

int main(void)
{
#define TEST(name, set_up) \
	cmocka_unit_test_setup_teardown(name, set_up, tear_down)
	const struct CMUnitTest tests[] = {
		TEST(counters_are_copied_and_summed, set_up),
		TEST(a_sum_that_wraps_is_unknown, set_up),
		TEST(a_stream_is_live_while_its_owner_holds_it, set_up),
		TEST(a_survey_keeps_nothing_alive, set_up),
		TEST(a_survey_short_of_descriptors_fails_or_is_whole, set_up),
		TEST(memory_that_can_shrink_is_not_mapped, set_up_unsealed),
		TEST(an_empty_file_has_no_statistics, set_up_unsealed),
		TEST(each_bad_word_is_refused, set_up),
		TEST(longer_entries_of_a_later_release_are_read, set_up),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
