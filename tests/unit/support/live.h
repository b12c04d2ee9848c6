/* SPDX-License-Identifier: MIT */
/*
 * A real stream behind the public API, with a producer of numbered records and
 * a collector that checks them. It has two queues, each with a shard, and one
 * kind, with a lane on each queue; a test may change that before it opens.
 */
#ifndef TEST_LIVE_H
#define TEST_LIVE_H

#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "tools/load/pump.h"
#include "support/card.h"

#define MS 1000000ULL
#define PATIENT prof_deadline(30000 * MS) /* for what must happen */
#define BRIEF prof_deadline(10 * MS) /* for what must not */

#define LIVE_QUEUES 4
#define LIVE_LANES 64
#define LIVE_RUNS 128 /* ids may be larger, if open ones differ modulo this */
#define LIVE_HELD 4096
#define PER_BUFFER 4 /* records */

struct live_record {
	uint64_t number; /* in its lane, through all runs */
	uint32_t run;
	uint32_t lane;
};

struct live_load {
	struct live *live;
	pthread_t thread;
	uint32_t queue;
	uint64_t run;
};

struct live {
	struct card card; /* first: one context serves it and us */
	struct prof_config config;
	struct prof_kind kinds[PROF_MAX_KINDS];
	struct prof_stream *stream;
	struct pump pump;

	struct prof_producer producer;
	struct prof_queue queue[LIVE_QUEUES];
	struct prof_lane lane[LIVE_LANES]; /* numbered through the kinds */
	uint64_t written[LIVE_LANES];
	atomic_ullong attempted[LIVE_RUNS];
	struct live_load load[LIVE_QUEUES];
	atomic_bool loaded;

	/* What the collector does, with a bit for each lane. */
	atomic_ullong gated, holding, failing;
	struct gate gate;
	uint64_t next[LIVE_LANES];
	atomic_ullong seen[LIVE_RUNS];

	pthread_mutex_t lock; /* for the rest */
	const struct prof_buffer *held[LIVE_HELD];
	atomic_uint nr_held;
	char warning[512]; /* the last */
	atomic_uint warnings;
};

struct live_variant {
	uint32_t mode;
	uint32_t link;
};

int live_setup(void **state);
int live_teardown(void **state);

#define LIVE_CASE(test, label, mode, link)                             \
	{                                                              \
#test " (" label ")", test, live_setup, live_teardown, \
			&(struct live_variant)                         \
		{                                                      \
			PROF_MODE_##mode, PROF_LINK_##link             \
		}                                                      \
	}
#define LIVE_ONCE(test) LIVE_CASE(test, "inline", INLINE, SHARED)
#define LIVE_SHARED(test)                                             \
	LIVE_ONCE(test), LIVE_CASE(test, "threads", THREADS, SHARED), \
		LIVE_CASE(test, "threadless", THREADLESS, SHARED)
#define LIVE_COPY(test)                                          \
	LIVE_CASE(test, "inline, copy", INLINE, COPY),           \
		LIVE_CASE(test, "threads, copy", THREADS, COPY), \
		LIVE_CASE(test, "threadless, copy", THREADLESS, COPY)
#define LIVE_ALL(test) LIVE_SHARED(test), LIVE_COPY(test)

/* Runs them; ONLY=PATTERN in the environment picks some by name. */
#define live_main(tests) \
	(live_prepare(), cmocka_run_group_tests(tests, NULL, NULL))
void live_prepare(void);

#define assert_ok(call) live_assert_ok(call, #call, __FILE__, __LINE__)
void live_assert_ok(int err, const char *call, const char *file, int line);

/* The call fails with @err, in words that include @text. */
#define assert_refused(call, err, text) \
	live_assert_refused(call, err, text, __FILE__, __LINE__)
void live_assert_refused(int got, int err, const char *text, const char *file,
			 int line);

/* Opens the stream, and sets up its producer and, if threadless, its loop. */
struct live *live_open(struct live *live);
void live_close(struct live *live);
struct prof_info live_info(struct live *live);

/* The offsets of a queue's words, for the card. */
uint64_t live_head(struct live *live, uint32_t queue);
uint64_t live_tail(struct live *live, uint32_t queue);

/* The host begins a run with every kind on; then all queues join it. */
void live_announce(struct live *live, uint64_t run, uint32_t kinds);
void live_join(struct live *live, uint64_t run);
void live_begin(struct live *live, uint64_t run);
void live_end(struct live *live, uint64_t run);

/* Attempts that many records on a lane, and returns how many were taken. */
uint32_t live_write(struct live *live, uint32_t index, uint32_t records);

/* A thread for each queue joins @run and writes flat out, until it ends it. */
void live_load(struct live *live, uint64_t run);
void live_unload(struct live *live);

/* Checks a last ledger against what was written and what was collected. */
void live_check(struct live *live, const struct prof_ledger *ledger,
		enum prof_verdict verdict);
/* Finishes a run that the producer has ended, and checks it. */
struct prof_ledger live_finish(struct live *live, uint64_t run,
			       enum prof_verdict verdict);
/* A whole run, with @records for each lane, which must be complete. */
void live_run(struct live *live, uint64_t run, uint32_t records);

/* Publishes a buffer on @lane, and returns once the collector is stuck in it. */
void live_wedge(struct live *live, uint32_t lane);
/* Stops holding, and releases what is held, the newest first. */
void live_release(struct live *live);

#endif
