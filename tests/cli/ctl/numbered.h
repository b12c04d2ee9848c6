/* SPDX-License-Identifier: MIT */
/* A runtime at its smallest: one lane of numbered records, run after run. */
#ifndef PROFRING_TESTS_NUMBERED_H
#define PROFRING_TESTS_NUMBERED_H

#include <err.h>
#include <errno.h>

#include <profring/profring.h>

#define CHECK(call) \
	((call) < 0 ? errx(1, "%s: %s", #call, prof_last_error()) : (void)0)
#define INLINE(call) ((call) < 0 ? errx(1, "%s fails", #call) : (void)0)

struct numbered_record {
	uint64_t time;
	uint64_t run;
	uint64_t number; /* within its run */
};

struct numbered {
	struct prof_stream *stream;
	struct prof_producer producer;
	struct prof_queue queue;
	struct prof_lane lane;
	uint64_t run; /* the last that was begun */
	uint64_t written; /* in that */
};

static inline void numbered_open(struct numbered *own, const char *name,
				 struct prof_config config)
{
	static const struct prof_field fields[] = {
		PROF_FIELD(struct numbered_record, time, PROF_U64,
			   PROF_ROLE_TIME),
		PROF_FIELD(struct numbered_record, number, PROF_U64,
			   PROF_ROLE_NONE),
	};
	const struct prof_kind kind = {
		.name = name,
		.fields = fields,
		.nr_fields = 2,
		.record_size = sizeof(struct numbered_record),
		.slots = PROF_MAX_RUNS,
	};

	config.size = sizeof(config);
	config.kinds = &kind;
	config.nr_kinds = 1;
	CHECK(prof_stream_open(&config, &own->stream));
	CHECK(prof_stream_producer(own->stream, &own->producer));
	INLINE(prof_queue_init(&own->queue, &own->producer, 0));
	INLINE(prof_lane_init(&own->lane, &own->queue, 0, 0, 0));
}

static inline void numbered_begin(struct numbered *own)
{
	own->written = 0;
	CHECK(prof_run_begin(own->stream, ++own->run, PROF_ALL_KINDS));
	INLINE(prof_queue_begin(&own->queue, own->run));
}

static inline void numbered_write(struct numbered *own, uint64_t count)
{
	uint64_t number = own->written;

	for (own->written += count; number < own->written; number++) {
		struct numbered_record *record = prof_reserve(&own->lane);

		if (!record)
			continue;
		*record = (struct numbered_record){ prof_now(&own->lane),
						    own->run, number };
		prof_commit(&own->lane);
	}
}

static inline void numbered_end(struct numbered *own)
{
	INLINE(prof_queue_end(&own->queue, own->run));
}

static inline void numbered_finish(struct numbered *own,
				   struct prof_ledger *ledger)
{
	numbered_end(own);
	CHECK(prof_run_finish(own->stream, own->run, PROF_FOREVER, ledger));
}

#endif
