// SPDX-License-Identifier: MIT
/*
 * load SEED MS: one endless run and 10,000 short runs a second, each on a stream
 * of its own, while the output stalls and the disk fills, for about MS at most.
 * With no arguments: fewer short runs, and spans, on a sound disk. It goes on
 * until its input ends, checks each ledger, and prints their sums.
 */
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

#include <profring/spans.h>

#include "service.h"

#define NS_PER_MS 1000000ULL
#define TICK_NS NS_PER_MS
#define RUNS_A_TICK 10U
#define RECORDS_A_TICK \
	20U /* of the endless run, which takes ten ticks at once */
#define MIN_REFUSALS 200 /* so that even a starved load meets the full disk */
#define MAX_ARREARS_NS (5000 * NS_PER_MS)

enum disk {
	SOUND,
	STALLED,
	FULL
};

static int disk, ending, refusals;
static unsigned int longest_ms;
static uint64_t stalls, fillings;

struct sums {
	uint64_t runs;
	uint64_t produced;
	uint64_t delivered;
	uint64_t sink_failed;
};

static int get(const int *word)
{
	return __atomic_load_n(word, __ATOMIC_RELAXED);
}

/* Waits out a stall. True if @fd is a file on a full disk. */
static bool is_full(int fd)
{
	struct stat status;

	if (get(&disk) == SOUND || fd <= STDERR_FILENO || fstat(fd, &status) ||
	    !S_ISREG(status.st_mode))
		return false;
	while (get(&disk) == STALLED)
		usleep(1000);
	return get(&disk) == FULL &&
	       __atomic_add_fetch(&refusals, 1, __ATOMIC_RELAXED);
}

/* These two stand in for libc's in the library. A disk fills in mid-write. */
ssize_t write(int fd, const void *data, size_t size)
{
	if (!is_full(fd))
		return syscall(SYS_write, fd, data, size);
	errno = ENOSPC;
	return -1;
}

ssize_t writev(int fd, const struct iovec *parts, int count)
{
	if (!count || !is_full(fd))
		return syscall(SYS_writev, fd, parts, count);
	if (parts->iov_len > 1)
		return syscall(SYS_write, fd, parts->iov_base,
			       parts->iov_len / 2);
	errno = ENOSPC;
	return -1;
}

static bool input_ends(unsigned int ms)
{
	struct pollfd input = { .fd = STDIN_FILENO, .events = POLLIN };

	return poll(&input, 1, (int)ms) > 0;
}

static void *weather(void *seed)
{
	while (seed &&
	       !input_ends(longest_ms + rand_r(seed) % (8 * longest_ms))) {
		bool stall = stalls <= 2 * fillings;

		++*(stall ? &stalls : &fillings);
		__atomic_store_n(&disk, stall ? STALLED : FULL,
				 __ATOMIC_RELAXED);
		input_ends(longest_ms / 10 + rand_r(seed) % longest_ms);
		while (!stall && get(&refusals) < MIN_REFUSALS &&
		       !input_ends(1))
			;
		__atomic_store_n(&disk, SOUND, __ATOMIC_RELAXED);
	}
	while (!input_ends(1000))
		;
	__atomic_store_n(&ending, 1, __ATOMIC_RELAXED);
	return NULL;
}

static void pace(uint64_t *due, uint64_t ns)
{
	uint64_t now = prof_deadline(0);
	struct timespec until;

	*due = (*due + MAX_ARREARS_NS < now ? now : *due) + ns;
	until = (struct timespec){ *due / 1000000000, *due % 1000000000 };
	clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL);
}

static void add(struct sums *sums, const struct prof_ledger *ledger,
		uint64_t written)
{
	const struct prof_counts *counts = &ledger->counts;

	if (ledger->verdict == PROF_VERDICT_UNKNOWN ||
	    counts->produced != (ledger->kinds ? written : 0) ||
	    !balances(ledger))
		errx(1, "run %" PRIu64 " has a false ledger", ledger->run);
	sums->runs += !!ledger->kinds;
	sums->produced += counts->produced;
	sums->delivered += counts->delivered;
	sums->sink_failed += counts->lost[PROF_LOST_SINK_FAILED];
}

/* A full disk is the one failure that a close may tell of. */
static void finish(struct numbered *own, const char *name,
		   const struct sums *sums)
{
	int err = prof_stream_close(own->stream, PROF_FOREVER);

	CHECK(err == -ENOSPC ? 0 : err);
	printf("%s %" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 "\n", name,
	       sums->runs, sums->produced, sums->delivered, sums->sink_failed);
}

static void *endless(void *unused)
{
	struct numbered own = { 0 };
	struct prof_ledger ledger;
	struct sums sums = { 0 };
	uint64_t due = 0;

	numbered_open(&own, ENDLESS, (struct prof_config){ 0 });
	numbered_begin(&own);
	for (; !get(&ending); pace(&due, 10 * TICK_NS))
		numbered_write(&own, 10ULL * RECORDS_A_TICK);
	numbered_finish(&own, &ledger);
	add(&sums, &ledger, own.written);
	finish(&own, ENDLESS, &sums);
	return NULL;
}

static uint64_t finished; /* short runs */

static void finish_runs(struct numbered *own, struct sums *sums, uint64_t open)
{
	struct prof_ledger ledger;

	while (own->run - finished > open) {
		CHECK(prof_run_finish(own->stream, ++finished, PROF_FOREVER,
				      &ledger));
		add(sums, &ledger, short_run_records(finished));
	}
}

static void tick(struct numbered *own, struct sums *sums)
{
	struct prof_cut *cut;

	for (uint32_t i = 0; i < RUNS_A_TICK; i++) {
		numbered_begin(own);
		numbered_write(own, short_run_records(own->run));
		numbered_end(own);
		CHECK(prof_run_cut(own->stream, own->run, &cut));
		prof_cut_release(cut);
	}
	/* To wait for each tick's own runs would leave no time to catch up. */
	finish_runs(own, sums, PROF_MAX_RUNS - RUNS_A_TICK);
}

int main(int argc, char **argv)
{
	unsigned int seed = argc > 2 ? atoi(argv[1]) : 0;
	struct numbered own = { 0 };
	pthread_t threads[2];
	struct sums sums = { 0 };
	bool rough = argc > 2;
	uint64_t due = 0;

	longest_ms = rough ? atoi(argv[2]) : 0;
	numbered_open(&own, SHORT, (struct prof_config){ 0 });
	if (pthread_create(&threads[0], NULL, weather, rough ? &seed : NULL) ||
	    (rough && pthread_create(&threads[1], NULL, endless, NULL)))
		errx(1, "cannot start a thread");
	puts("ready");
	fflush(stdout);
	for (; !get(&ending); pace(&due, rough ? TICK_NS : 20 * TICK_NS)) {
		if (!rough)
			prof_span_begin("tick");
		tick(&own, &sums);
		if (!rough) {
			finish_runs(&own, &sums, 0);
			prof_span_end();
			prof_step();
		}
	}
	finish_runs(&own, &sums, 0);
	for (int i = 0; i <= rough; i++)
		pthread_join(threads[i], NULL);
	finish(&own, SHORT, &sums);
	printf("faults %" PRIu64 " %" PRIu64 "\n", stalls, fillings);
	return 0;
}
