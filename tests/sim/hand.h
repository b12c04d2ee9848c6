/* SPDX-License-Identifier: MIT */
/* A small stream on the rig, for cmocka tests that drive it step by step. */
#ifndef SIM_HAND_H
#define SIM_HAND_H

#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include "rig.h"

#include <cmocka.h>

#define STALL_NS 1000000000ULL
#define SLOTS 4U /* of a lane */
#define PER_BUFFER 2U /* records */
#define ALWAYS UINT32_MAX

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))

/* Strikes @times accesses to a target with this index, after @skip of them. */
struct hand_rule {
	enum rig_op op;
	enum rig_target target;
	uint32_t index;
	enum rig_fault fault;
	uint32_t times;
	uint32_t skip;
	uint32_t word;
	uint32_t error;
};

struct hand {
	/* Set before hand_open(). Two lanes on two queues, over a copy link. */
	struct rig_config config;
	uint32_t apart; /* lanes with a writer of their own: a bit each */

	/* Set at any time. */
	bool paused; /* the collector */
	uint32_t holding; /* lanes whose buffers it holds */
	uint32_t failing; /* lanes whose buffers it fails */
	enum rig_fault
		everything; /* the fault of accesses that no rule strikes */
	void (*on_interrupt)(void);
	void (*on_access)(const struct rig_access *access);
	void (*on_collect)(const struct prof_buffer *buffer);
	bool (*on_wait)(void);

	/* What has happened. */
	uint32_t written[RIG_LANES]; /* records, dropped ones aside */
	uint32_t collected[RIG_LANES]; /* records */
	uint32_t no_run; /* buffers */
	uint32_t doorbells;
	uint32_t accesses[2][RIG_TARGETS];
	uint32_t nr_held;
	const struct prof_buffer *held[RIG_BUFFERS];

	bool open;
	bool in_callback;
	uint32_t nr_rules;
	struct hand_rule rules[4];
	uint32_t first[RIG_BUFFERS]; /* the number of each one's first record */
	uint32_t next[RIG_LANES]; /* the lowest number that may still come */
	struct cache publishers[RIG_QUEUES];
	struct cache writer;
};

extern struct hand hand;

/* Closes the last stream, which must have a whole pool, and restores defaults. */
void hand_reset(void);
int hand_fixture(void **state);
#define hand_test(name) \
	cmocka_unit_test_setup_teardown(name, hand_fixture, hand_fixture)

int hand_open_host(void);
void hand_open(void);

void hand_add_rule(struct hand_rule rule);
#define spoil(...) hand_add_rule((struct hand_rule){ .op = __VA_ARGS__ })
void heal(void);

/* These choose the processor that the calls after them run on. */
struct prof_lane *as_writer(uint32_t lane);
struct prof_queue *as_publisher(uint32_t queue);

/* The host alone begins a run; the second has every lane join it too. */
struct prof_run *announce(uint64_t id, uint32_t kinds);
struct prof_run *begin(uint64_t id);
void commit(uint32_t lane, void *record);
/* Returns how many of the records found room. */
uint32_t produce(uint32_t lane, uint32_t records);
/* The producer ends a run everywhere. */
void end(uint64_t id);

/* Steps and collects until there is no work; the second waits out stalls too. */
void drain(void);
void settle(void);
void release_all(void);

struct prof_cut *arm(struct prof_run *run);
struct prof_snapshot *snapshot(struct prof_cut *cut);
struct prof_ledger retire(struct prof_run *run);
/* Ends, cuts and retires. */
struct prof_ledger finish(struct prof_run *run);

/* The run is lossy, through @cause alone; or complete, if @lost is 0. */
void assert_ledger(struct prof_ledger ledger, uint64_t delivered,
		   enum prof_cause cause, uint64_t lost);
#define assert_complete(ledger, delivered) \
	assert_ledger(ledger, delivered, PROF_LOST_UNACCOUNTED, 0)
void assert_lanes_full(void);
/* A further run on every lane loses nothing. */
void assert_stream_works(void);

#endif /* SIM_HAND_H */
