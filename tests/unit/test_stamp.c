// SPDX-License-Identifier: MIT
/* Stamp rings, from the writer's calls to what the reader makes of the file. */
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sched.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

#include <profring/schema.h>

#include "read/latrec_file.h"
#include "stamp/ring.h"

#define STAGE PROF_STAMP_USER

static char dir[PATH_MAX / 2];
static struct prof_latrec_ring ring;

static size_t find_files(const char *pattern, glob_t *files)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/%s", dir, pattern);
	return glob(path, 0, NULL, files) ? 0 : files->gl_pathc;
}

static size_t count_files(const char *pattern)
{
	glob_t files;
	size_t count = find_files(pattern, &files);

	globfree(&files);
	return count;
}

static int set_up(void **state)
{
	snprintf(dir, sizeof(dir), "%s/stamp.XXXXXX",
		 getenv("TMPDIR") ?: "/tmp");
	unsetenv("PROFRING_LATREC_DIR");
	unsetenv("LATREC_ENTRIES_LOG2_MY_ROLE_1");
	setenv("LATREC_ENTRIES_LOG2", "4", 1);
	return !mkdtemp(dir);
}

static int tear_down(void **state)
{
	glob_t files;
	size_t count = find_files("*", &files);

	prof_stamp_close();
	prof_latrec_free(&ring);
	while (count--)
		unlink(files.gl_pathv[count]);
	globfree(&files);
	return rmdir(dir);
}

static int open_file(const char *pattern)
{
	glob_t files;
	int fd;

	assert_int_equal(find_files(pattern, &files), 1);
	fd = open(files.gl_pathv[0], O_RDONLY | O_CLOEXEC);
	globfree(&files);
	assert_true(fd >= 0);
	return fd;
}

static void read_ring(const char *pattern)
{
	int fd = open_file(pattern);

	prof_latrec_free(&ring);
	assert_int_equal(prof_latrec_copy(fd, &ring), 0);
	assert_int_equal(prof_latrec_settle(fd, &ring), 0);
	close(fd);
}

static void stamp_range(uint64_t first, uint64_t last)
{
	for (; first <= last; first++)
		prof_stamp(STAGE, first, 2 * first, 3 * first);
}

static void assert_range(uint64_t first, uint64_t last)
{
	size_t i;

	assert_int_equal(ring.count, last - first + 1);
	for (i = 0; i < ring.count; i++) {
		assert_int_equal(prof_latrec_seq(&ring.stamps[i]), first + i);
		assert_int_equal(ring.stamps[i].aux2, 3 * (first + i));
	}
}

static uint64_t field(int fd, off_t offset, size_t size)
{
	uint64_t value = 0;

	assert_int_equal(pread(fd, &value, size, offset), size);
	return value;
}

static int run_child(void (*child)(void))
{
	int status;
	pid_t pid;

	fflush(NULL);
	pid = fork();
	assert_true(pid >= 0);
	if (!pid) {
		child();
		exit(0);
	}
	assert_int_equal(waitpid(pid, &status, 0), pid);
	return status;
}

static void the_file_is_latrec_to_the_byte(void **state)
{
	uint64_t before = prof_stamp_clock(CLOCK_MONOTONIC);
	uint64_t real = prof_stamp_clock(CLOCK_REALTIME);
	char name[80], want[64];
	int fd;

	assert_int_equal(prof_stamp_open(dir, "role"), 0);
	prof_stamp(0xE5, UINT64_C(0xffff123456789abc), 7, 8);
	prof_stamp_at(0xE6, 1, 0, 0, 1234);
	prof_stamp_close();

	snprintf(want, sizeof(want), "role.%d", gettid());
	snprintf(name, sizeof(name), "%s.latrec", want);
	assert_int_equal(count_files("*"), 1);
	fd = open_file(name);
	assert_int_equal(lseek(fd, 0, SEEK_END), 4096 + 16 * 32);
	assert_int_equal(field(fd, 0, 4), 0x31524C41);
	assert_int_equal(field(fd, 4, 4), 2);
	assert_int_equal(field(fd, 8, 8), 16);
	assert_int_equal(field(fd, 16, 8), 2);
	assert_in_range(field(fd, 24, 8), before, field(fd, 112, 8));
	assert_in_range(field(fd, 32, 8), real, field(fd, 120, 8));
	assert_int_equal(pread(fd, name, 64, 40), 64);
	assert_string_equal(name, want);
	assert_int_equal(field(fd, 104, 4), 32);
	assert_true(field(fd, 108, 4) > 0);

	assert_int_equal(field(fd, 4096, 6), 0x123456789abc);
	assert_true(field(fd, 4096 + 6, 1) <
		    (uint64_t)sysconf(_SC_NPROCESSORS_CONF));
	assert_int_equal(field(fd, 4096 + 7, 1), 0xE5);
	assert_in_range(field(fd, 4096 + 8, 8), before, field(fd, 112, 8));
	assert_int_equal(field(fd, 4096 + 16, 8), 7);
	assert_int_equal(field(fd, 4096 + 24, 8), 8);
	assert_int_equal(field(fd, 4096 + 32 + 8, 8), 1234);
	assert_int_equal(field(fd, 4096 + 64 + 8, 8), 0);
	close(fd);
}

static void a_thread_with_no_ring_records_nothing(void **state)
{
	assert_int_equal(prof_stamp_open(NULL, "role"), 0);
	assert_int_equal(prof_stamp_monitor(NULL), 0);
	stamp_range(1, 3);
	assert_int_equal(count_files("*"), 0);

	setenv("PROFRING_LATREC_DIR", dir, 1);
	assert_int_equal(prof_stamp_open(NULL, "role"), 0);
	stamp_range(4, 5);
	prof_stamp_close();
	stamp_range(6, 7);
	read_ring("role.*");
	assert_range(4, 5);
}

static void a_role_has_its_own_size(void **state)
{
	setenv("LATREC_ENTRIES_LOG2_MY_ROLE_1", "6", 1);
	assert_int_equal(prof_stamp_open(dir, "my-Role.1"), 0);
	read_ring("my-*");
	assert_int_equal(ring.header.capacity, 64);
}

static void assert_refused(int got, int err, const char *words)
{
	assert_int_equal(got, err);
	if (!strstr(prof_last_error(), words))
		fail_msg("no '%s' in '%s'", words, prof_last_error());
}

static void bad_settings_are_refused_and_leave_no_file(void **state)
{
	static const char *const sizes[] = { "0", "29", "-1", "4k", "x" };
	size_t i;

	assert_refused(prof_stamp_open(dir, "../up"), -EINVAL, "../up");
	assert_int_equal(prof_stamp_open(dir, ""), -EINVAL);
	assert_int_equal(prof_stamp_open(dir, NULL), -EINVAL);
	assert_refused(prof_stamp_open("/dev/null", "role"), -ENOTDIR,
		       "/dev/null/role.");
	assert_refused(prof_stamp_monitor("/dev/null"), -ENOTDIR,
		       "/dev/null/load.");
	for (i = 0; i < sizeof(sizes) / sizeof(*sizes); i++) {
		setenv("LATREC_ENTRIES_LOG2", sizes[i], 1);
		assert_refused(prof_stamp_open(dir, "role"), -EINVAL,
			       "LATREC_ENTRIES_LOG2=");
	}
	assert_int_equal(count_files("*"), 0);

	setenv("LATREC_ENTRIES_LOG2", "4", 1);
	assert_int_equal(prof_stamp_open(dir, "role"), 0);
	assert_refused(prof_stamp_open(dir, "other"), -EEXIST,
		       "has a stamp ring");
}

static void open_past_the_limit(void)
{
	const struct rlimit limit = { 4096, 4096 };

	_exit(setrlimit(RLIMIT_FSIZE, &limit) ||
	      prof_stamp_open(dir, "role") != -EFBIG ||
	      !strstr(prof_last_error(), "ulimit -f"));
}

static void a_limit_on_file_size_is_an_error_and_not_a_signal(void **state)
{
	assert_int_equal(run_child(open_past_the_limit), 0);
	assert_int_equal(count_files("*"), 0);
}

static void a_missing_folder_is_made(void **state)
{
	assert_int_equal(rmdir(dir), 0);
	assert_int_equal(prof_stamp_open(dir, "role"), 0);
	assert_int_equal(count_files("role.*"), 1);
}

static void a_closed_ring_counts_what_was_overwritten(void **state)
{
	uint64_t total;

	for (total = 1; total <= 50; total++) {
		uint64_t lost = total > 16 ? total - 16 : 0;

		assert_int_equal(prof_stamp_open(dir, "role"), 0);
		stamp_range(1, total - 1);
		prof_stamp_at(STAGE, total, 0, 3 * total, 1);
		prof_stamp_close();
		read_ring("role.*");
		assert_range(lost + 1, total);
		assert_true(ring.overwritten_known);
		assert_int_equal(ring.overwritten, lost);
	}
}

/* Stale by whole laps is the trap: the count then points at the right slot. */
static void a_stale_count_is_never_believed(void **state)
{
	uint64_t total;

	for (total = 21; total <= 60; total++) {
		assert_int_equal(prof_stamp_open(dir, "role"), 0);
		stamp_range(1, 20);
		prof_stamp_heartbeat();
		usleep(1);
		stamp_range(21, total);
		read_ring("role.*");
		assert_range(total - 15, total);
		assert_false(ring.overwritten_known);

		prof_stamp_heartbeat();
		read_ring("role.*");
		assert_true(ring.overwritten_known);
		assert_int_equal(ring.overwritten, total - 16);
		prof_stamp_close();
	}
}

/* As the transport does: each odd stamp is older than the one before it. */
static void earlier_times_keep_their_place_without_a_count(void **state)
{
	uint64_t base = prof_stamp_clock(CLOCK_MONOTONIC) + 1000000000, i;

	assert_int_equal(prof_stamp_open(dir, "role"), 0);
	for (i = 1; i <= 60; i++) {
		prof_stamp_at(STAGE, i, 0, 3 * i, base + 10 * i - i % 2 * 25);
		read_ring("role.*");
		assert_range(i > 16 ? i - 15 : 1, i);
	}
}

static void stamp_and_be_killed(void)
{
	if (prof_stamp_open(dir, "victim"))
		_exit(1);
	stamp_range(1, 37);
	raise(SIGKILL);
}

static void a_killed_writer_leaves_good_stamps(void **state)
{
	assert_int_equal(WTERMSIG(run_child(stamp_and_be_killed)), SIGKILL);
	read_ring("victim.*");
	assert_range(22, 37);
	assert_false(ring.overwritten_known);
}

static void slots_overwritten_during_a_read_are_discarded(void **state)
{
	int fd;

	assert_int_equal(prof_stamp_open(dir, "role"), 0);
	stamp_range(1, 30);
	prof_stamp_heartbeat();
	fd = open_file("role.*");
	assert_int_equal(prof_latrec_copy(fd, &ring), 0);
	stamp_range(31, 34);
	assert_int_equal(prof_latrec_settle(fd, &ring), 0);
	close(fd);

	assert_range(20, 30);
	assert_int_equal(ring.discarded, 5);
	assert_false(ring.overwritten_known);
}

static void *stamp_until_told(void *stop)
{
	uint64_t seq = 0;

	if (prof_stamp_open(dir, "live"))
		abort();
	for (; !__atomic_load_n((int *)stop, __ATOMIC_RELAXED); seq += 64) {
		stamp_range(seq + 1, seq + 64);
		usleep(1);
	}
	return NULL;
}

static void a_live_ring_yields_whole_stamps_in_order(void **state)
{
	int stop = 0, live = 0;
	pthread_t writer;
	size_t i;

	setenv("LATREC_ENTRIES_LOG2", "14", 1);
	assert_int_equal(pthread_create(&writer, NULL, stamp_until_told, &stop),
			 0);
	while (!count_files("live.*.latrec"))
		usleep(1000);
	while (live < 50) {
		prof_stamp_heartbeat();
		read_ring("live.*.latrec");
		live += ring.changed;
		for (i = 0; i < ring.count; i++) {
			const struct prof_latrec_record *at = &ring.stamps[i];

			assert_int_equal(at->aux, 2 * prof_latrec_seq(at));
			assert_int_equal(at->aux2, 3 * prof_latrec_seq(at));
			assert_true(!i || prof_latrec_seq(at) >
						  prof_latrec_seq(at - 1));
		}
	}
	__atomic_store_n(&stop, 1, __ATOMIC_RELAXED);
	pthread_join(writer, NULL);
}

static void *stamp_in_context(void *unused)
{
	if (prof_stamp_context() || prof_stamp_open(dir, "worker"))
		abort();
	prof_stamp_set_context(9);
	prof_stamp(STAGE, prof_stamp_context(), 0, 27);
	return NULL;
}

static void a_thread_has_its_own_context_and_closes_at_exit(void **state)
{
	pthread_t thread;

	prof_stamp_set_context(5);
	assert_int_equal(pthread_create(&thread, NULL, stamp_in_context, NULL),
			 0);
	pthread_join(thread, NULL);
	assert_int_equal(prof_stamp_context(), 5);
	read_ring("worker.*");
	assert_range(9, 9);
	assert_int_equal(ring.header.written, 1);
}

static void stamp_after_fork(void)
{
	stamp_range(100, 101);
	if (prof_stamp_open(dir, "child"))
		_exit(1);
	stamp_range(1, 40);
}

static void a_forked_child_leaves_its_parents_ring_alone(void **state)
{
	assert_int_equal(prof_stamp_open(dir, "parent"), 0);
	stamp_range(1, 2);
	assert_int_equal(run_child(stamp_after_fork), 0);
	read_ring("parent.*");
	assert_range(1, 2);
	assert_int_equal(ring.header.written, 0);

	read_ring("child.*");
	assert_true(ring.overwritten_known);
	assert_int_equal(ring.overwritten, 24);
}

static void *spin_until_told(void *stop)
{
	while (!__atomic_load_n((int *)stop, __ATOMIC_RELAXED))
		sched_yield();
	return NULL;
}

static long involuntary_switches(void)
{
	struct rusage usage;

	getrusage(RUSAGE_SELF, &usage);
	return usage.ru_nivcsw;
}

/* Two threads that yield one CPU to each other. */
static void be_switched_out(long times)
{
	pthread_t rival;
	cpu_set_t one;
	int stop = 0;

	CPU_ZERO(&one);
	CPU_SET(sched_getcpu(), &one);
	if (sched_setaffinity(0, sizeof(one), &one) ||
	    pthread_create(&rival, NULL, spin_until_told, &stop))
		_exit(1);
	while (involuntary_switches() < times)
		sched_yield();
	__atomic_store_n(&stop, 1, __ATOMIC_RELAXED);
	pthread_join(rival, NULL);
}

static void wait_for_a_beat(void)
{
	be_switched_out(20);
	if (prof_stamp_monitor(dir) || prof_stamp_monitor(dir) ||
	    prof_stamp_open(dir, "role"))
		_exit(1);
	stamp_range(1, 3);
	while (__atomic_load_n(&prof_stamp_thread_ring->header->written,
			       __ATOMIC_RELAXED) != 3)
		usleep(10000);
}

static void the_monitor_beats_and_records_the_load(void **state)
{
	struct rusage before, after;
	uint64_t switches = 0;
	size_t i;

	getrusage(RUSAGE_CHILDREN, &before);
	assert_int_equal(run_child(wait_for_a_beat), 0);
	getrusage(RUSAGE_CHILDREN, &after);
	read_ring("load.*");
	assert_true(ring.count >= 2);
	for (i = 0; i < ring.count; i++) {
		assert_int_equal(prof_latrec_stage(&ring.stamps[i]), 0x72);
		assert_int_equal(prof_latrec_seq(&ring.stamps[i]), 0);
		switches += ring.stamps[i].aux;
	}
	/* Each record has only the switches since the one before. */
	assert_in_range(switches, 0, after.ru_nivcsw - before.ru_nivcsw - 20);
}

/* Where the clock source has no vDSO, reading it is the one call allowed. */
static void stamp_with_calls_forbidden(void)
{
	struct sock_filter code[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS,
			 offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit_group, 2, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_clock_gettime, 1, 0),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog filter = { sizeof(code) / sizeof(*code), code };

	if (prof_stamp_open(dir, "strict"))
		_exit(1);
	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
	    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter))
		_exit(2);
	stamp_range(1, 1000);
	syscall(SYS_exit_group, 0);
}

static void stamping_makes_no_system_call(void **state)
{
	int status;

#ifdef __SANITIZE_THREAD__
	print_message("# ThreadSanitizer makes calls of its own\n");
	skip();
#endif
	status = run_child(stamp_with_calls_forbidden);
	if (WIFEXITED(status) && WEXITSTATUS(status) == 2) {
		print_message("# this machine allows no seccomp filter\n");
		skip();
	}
	assert_int_equal(status, 0);
	read_ring("strict.*");
	assert_range(985, 1000);
}

static void a_stamp_names_the_cpu_that_it_was_made_on(void **state)
{
	cpu_set_t allowed, one;
	int cpu;

	assert_int_equal(sched_getaffinity(0, sizeof(allowed), &allowed), 0);
	assert_int_equal(prof_stamp_open(dir, "moving"), 0);
	for (cpu = 0; cpu < 256; cpu++) {
		if (!CPU_ISSET(cpu, &allowed))
			continue;
		CPU_ZERO(&one);
		CPU_SET(cpu, &one);
		assert_int_equal(sched_setaffinity(0, sizeof(one), &one), 0);
		stamp_range(1, 1);
		read_ring("moving.*");
		assert_int_equal(prof_latrec_cpu(&ring.stamps[ring.count - 1]),
				 cpu);
	}
	assert_int_equal(sched_setaffinity(0, sizeof(allowed), &allowed), 0);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(the_file_is_latrec_to_the_byte),
		TEST(a_thread_with_no_ring_records_nothing),
		TEST(a_role_has_its_own_size),
		TEST(bad_settings_are_refused_and_leave_no_file),
		TEST(a_limit_on_file_size_is_an_error_and_not_a_signal),
		TEST(a_missing_folder_is_made),
		TEST(a_closed_ring_counts_what_was_overwritten),
		TEST(a_stale_count_is_never_believed),
		TEST(earlier_times_keep_their_place_without_a_count),
		TEST(a_killed_writer_leaves_good_stamps),
		TEST(slots_overwritten_during_a_read_are_discarded),
		TEST(a_live_ring_yields_whole_stamps_in_order),
		TEST(a_thread_has_its_own_context_and_closes_at_exit),
		TEST(a_forked_child_leaves_its_parents_ring_alone),
		TEST(the_monitor_beats_and_records_the_load),
		TEST(stamping_makes_no_system_call),
		TEST(a_stamp_names_the_cpu_that_it_was_made_on),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
