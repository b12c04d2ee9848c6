// SPDX-License-Identifier: MIT
/*
 * doomed die WITNESS SEED: writes numbered records, run after run, until a timer
 * kills it. Each lane counts its commits in the file WITNESS. With a SEED of 0,
 * it dies at a set record instead, in mid-buffer.
 *
 * doomed check WITNESS CAPTURE...: fails unless the captures hold each of those
 * records exactly once, under true verdicts. If a cap has dropped segments, that
 * goes for the records from each lane's first that is left.
 */
#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include <profring/capture.h>
#include <profring/profring.h>

#define QUEUES 2
#define LANES 4
#define RECORDS 700 /* of each lane in each run */
#define MAX_LIFE_US 8000
#define LAST_NUMBER (RECORDS + 10)

struct record {
	uint64_t number;
	uint64_t lane;
	uint64_t run;
	uint64_t mirror;
};

static bool planned;
static bool capped;
static volatile uint64_t *committed;
static struct prof_producer producer;
static pthread_barrier_t run_begun;

static void must(int result)
{
	if (result)
		errx(1, "error %d: %s", result, prof_last_error());
}

static void write_record(struct prof_lane *lane, uint32_t core, uint64_t run)
{
	struct record *record = prof_reserve(lane);
	uint64_t number = committed[core];

	if (!record)
		errx(1, "a record was dropped");
	*record = (struct record){ number, core, run, ~number };
	prof_commit(lane);
	committed[core] = number + 1;
	if (planned && number == LAST_NUMBER)
		raise(SIGKILL);
}

static void *produce(void *arg)
{
	struct prof_lane lanes[LANES / QUEUES];
	uint32_t index = (uintptr_t)arg, i;
	struct prof_queue queue;
	uint64_t run;

	must(prof_queue_init(&queue, &producer, index));
	for (i = 0; i < LANES / QUEUES; i++)
		must(prof_lane_init(&lanes[i], &queue, 0, i * QUEUES + index,
				    0));
	for (run = 1;; run++) {
		pthread_barrier_wait(&run_begun);
		must(prof_queue_begin(&queue, run));
		for (i = 0; i < RECORDS * LANES / QUEUES; i++) {
			uint32_t own = i % (LANES / QUEUES);

			write_record(&lanes[own], own * QUEUES + index, run);
		}
		must(prof_queue_end(&queue, run));
	}
	return NULL;
}

static void set_fuse(long us)
{
	struct sigevent event = { .sigev_notify = SIGEV_SIGNAL,
				  .sigev_signo = SIGKILL };
	const struct itimerspec when = { .it_value.tv_nsec = 1000 * us + 1 };
	timer_t timer;

	if (timer_create(CLOCK_MONOTONIC, &event, &timer) ||
	    timer_settime(timer, 0, &when, NULL))
		err(1, "timer");
}

static void die(unsigned int seed)
{
	static const struct prof_field fields[] = {
		PROF_FIELD(struct record, number, PROF_U64, PROF_ROLE_NONE),
	};
	const struct prof_kind kind = {
		.name = "numbered",
		.fields = fields,
		.nr_fields = 1,
		.record_size = sizeof(struct record),
		.lanes = LANES,
		.buffer_size = 4096,
		.slots = 4,
		.policy = PROF_POLICY_BLOCK,
		.budget_ns = 60000000000,
	};
	const struct prof_config config = {
		.size = sizeof(config),
		.kinds = &kind,
		.nr_kinds = 1,
		.queues = QUEUES,
		.shards = 1 + seed % 2,
		.mode = seed & 2 ? PROF_MODE_THREADS : PROF_MODE_INLINE,
		.start_index = seed & 4 ? UINT32_MAX - 5 : 0,
	};
	uint64_t fatal_run = 1 + seed / 8 % 3, run;
	struct prof_stream *stream;
	pthread_t thread;
	uintptr_t i;

	planned = !seed;
	srandom(seed);
	must(prof_stream_open(&config, &stream));
	must(prof_stream_producer(stream, &producer));
	pthread_barrier_init(&run_begun, NULL, QUEUES + 1);
	for (i = 0; i < QUEUES; i++)
		must(pthread_create(&thread, NULL, produce, (void *)i));
	for (run = 1;; run++) {
		must(prof_run_begin(stream, run, PROF_ALL_KINDS));
		pthread_barrier_wait(&run_begun);
		if (run == fatal_run && !planned)
			set_fuse(random() % MAX_LIFE_US);
		if (run > 1)
			must(prof_run_finish(stream, run - 1, PROF_FOREVER,
					     NULL));
	}
}

static int check_buffer(void *context, uint32_t stream,
			const struct prof_buffer *buffer)
{
	uint64_t *next = (uint64_t *)context + buffer->core;
	const struct record *record = buffer->records;
	uint32_t i;

	if (capped && !*next)
		*next = record->number;
	*((uint64_t *)context + LANES) += buffer->count;
	for (i = 0; i < buffer->count; i++, record++, ++*next)
		if (record->number != *next || record->mirror != ~*next ||
		    record->lane != buffer->core ||
		    record->run != buffer->run ||
		    record->run != 1 + *next / RECORDS)
			errx(1,
			     "lane %u has record %" PRIu64
			     " in place of %" PRIu64,
			     buffer->core, record->number, *next);
	return 0;
}

static void check_ledger(const struct prof_ledger *ledger,
			 const uint64_t *found)
{
	const uint64_t before = (ledger->run - 1) * RECORDS;
	const uint64_t all = (uint64_t)LANES * RECORDS;
	bool whole = true, passed = true;
	unsigned int lane;

	if (capped && ledger->verdict == PROF_VERDICT_LOSSY &&
	    ledger->counts.produced == all &&
	    ledger->counts.delivered +
			    ledger->counts.lost[PROF_LOST_OVERWRITTEN] ==
		    all)
		return;
	for (lane = 0; lane < LANES; lane++) {
		whole &= found[lane] >= before + RECORDS;
		passed &= found[lane] > before + RECORDS;
	}
	if (ledger->verdict == PROF_VERDICT_COMPLETE ?
		    !whole || ledger->counts.delivered != all ||
			    ledger->counts.produced != all :
		    passed || ledger->verdict != PROF_VERDICT_UNKNOWN ||
			    ledger->counts.produced != PROF_UNKNOWN)
		errx(1, "run %" PRIu64 " is wrongly %s", ledger->run,
		     prof_verdict_name(ledger->verdict));
}

static void check(const char *const *paths, size_t count)
{
	uint64_t found[LANES + 1] = { 0 }; /* and the records of all lanes */
	const struct prof_walk walk = { sizeof(walk), check_buffer, NULL,
					found };
	const struct prof_capture_run *run;
	struct prof_reader *reader;
	size_t i;

	must(prof_reader_open(paths, count, NULL, &reader));
	capped = prof_reader_stream(reader, 0)->dropped_segments;
	must(prof_reader_walk(reader, &walk));
	for (i = 0; i < LANES; i++) {
		/* The kill may fall between a commit and its witness. */
		if (capped && !found[i])
			found[i] = committed[i];
		if (found[i] - committed[i] > 1)
			errx(1,
			     "lane %zu committed %" PRIu64 ", and %" PRIu64
			     " are here",
			     i, committed[i], found[i]);
	}
	for (i = 0; (run = prof_reader_run(reader, i)); i++) {
		check_ledger(&run->ledger, found);
		found[LANES] -= run->ledger.counts.delivered;
	}
	if (found[LANES] || !prof_reader_info(reader)->intact)
		errx(1, "the ledgers do not cover the records");
	prof_reader_close(reader);
}

int main(int argc, char **argv)
{
	const size_t size = LANES * sizeof(*committed);
	bool dies = argc == 4 && !strcmp(argv[1], "die");
	int fd;

	if (argc < 4 || (!dies && strcmp(argv[1], "check") != 0))
		errx(2, "usage: die WITNESS SEED | check WITNESS CAPTURE...");
	fd = open(argv[2], O_RDWR | (dies ? O_CREAT | O_TRUNC : 0), 0600);
	if (fd < 0 || ftruncate(fd, size))
		err(1, "%s", argv[2]);
	committed = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (committed == MAP_FAILED)
		err(1, "%s", argv[2]);
	if (dies)
		die(strtoul(argv[3], NULL, 0));
	check((const char *const *)argv + 3, argc - 3);
	return 0;
}
