/* SPDX-License-Identifier: MIT */
/*
 * The simulation. A seed picks a shape, and then steps: in each, one actor does
 * one thing. Wherever the rig is interrupted, other actors take whole steps of
 * their own, and may be interrupted in turn.
 *
 *   world.c    shapes, the schedule, and the ending that every seed must reach
 *   device.c   writers and publishers
 *   drains.c   drains, collectors and the keeper
 *   output.c   the sink, its writer and its file
 *   control.c  runs, cuts, recovery and lane moves
 *   faults.c   what goes wrong
 *   record.c   what really happened, and the checks on each delivery
 *   oracle.c   the checks on ledgers and cuts
 */
#ifndef SIM_SIM_H
#define SIM_SIM_H

#include "rig.h"
#include "search.h"

#define SIM_LANES 9U
#define SIM_RUNS 96U /* in the life of a stream */
#define SIM_CUTS 6U /* with no run, open at once */
#define SIM_PARCELS 2048U
#define SIM_HOLDS 8U
#define SIM_SPELLS 4U
#define SIM_WAITS 4U /* that spend a lane's budget */

/* One buffer's worth of a lane's records, and what befell it. */
struct request {
	struct sim_run *run;
	struct request *next; /* in its lane and run */
	uint32_t lane;
	uint32_t buffer;
	uint64_t seq;
	uint32_t first; /* record */
	uint32_t count;
	uint32_t dropped; /* in its lane and run before it */
	uint32_t queue;
	uint64_t position;
	struct prof_desc desc; /* as the producer wrote it */
	uint64_t copy_fails_since; /* or 0 */
	uint64_t acked_at;
	bool published;
	bool misread; /* its descriptor, when last read */
	bool doubted; /* in a batch that was quarantined */
	bool collected;
	bool written; /* to the file */
	bool no_run; /* when it was collected */
};

/* One lane in one run. */
struct share {
	struct request *requests;
	uint32_t attempted;
	uint32_t dropped;
	uint32_t delivered;
	uint32_t buffers;
	uint32_t sink_failed;
	uint32_t waits;
	uint32_t queue;
	bool joined;
};

/* Masks have a bit for each queue. */
struct sim_cut {
	struct prof_cut *handle; /* or null, once released */
	bool open;
	uint32_t quarantined; /* while it was open */
	uint32_t seen_failed;
	uint64_t published[RIG_QUEUES]; /* before it was armed */
	uint64_t target[RIG_QUEUES]; /* as first seen */
};

struct sim_run {
	struct prof_run *run; /* null once retired */
	uint64_t id;
	uint32_t token;
	uint32_t kinds;
	uint32_t ending; /* queues that take no more writers */
	uint32_t ended; /* queues */
	uint32_t marks_spoiled; /* queues */
	uint32_t in_collectors; /* callbacks and holds */
	uint64_t in_file; /* records */
	bool ledger_offered; /* to the file, which may have refused it */
	bool announced;
	bool doubtful; /* its announcement met a fault */
	bool totals_spoiled;
	bool armed;
	bool retiring;
	bool concluding;
	bool final;
	struct sim_cut cut;
	struct prof_ledger ledger;
	struct share share[SIM_LANES];
};

struct processor {
	bool busy;
	struct cache cache;
};

struct sim_lane {
	bool apart; /* from its publisher */
	bool slots_garbled;
	uint32_t queue;
	uint32_t records;
	uint32_t *reserved; /* and not yet committed */
	uint64_t next_seq;
	uint64_t collected_seq; /* one past the last */
	struct sim_run *run;
	struct request *request; /* the newest */
};

struct sim_queue {
	bool live;
	bool undeclared; /* its declaration may have been misread */
	bool misled; /* by a wrong head or tail, so recovery may be refused */
	bool troubled; /* it has been quarantined */
	uint64_t pushed; /* descriptors written */
	uint64_t acked; /* the last head that the host tried to write */
	uint64_t settled; /* cuts have vouched for all before this */
};

struct sim_shard {
	bool draining;
	bool collecting;
	bool asleep;
	bool woken;
	bool watched; /* it cannot count on the doorbell */
};

/* A fault that lasts. */
struct spell {
	uint32_t ops; /* a bit each */
	uint32_t targets; /* a bit each */
	uint32_t index; /* or ANY_INDEX */
	enum rig_fault fault;
	uint64_t until;
};

#define ANY_INDEX UINT32_MAX

struct sim {
	uint64_t random;
	uint32_t features;
	bool tracing;
	uint32_t depth;
	uint32_t steps_left; /* that may interrupt this step */
	uint32_t interrupt_odds; /* in 1,024 */
	uint32_t fault_odds; /* likewise */
	uint32_t stamina; /* how many calls to end a run it takes, on average */
	uint32_t faults; /* so far */
	uint64_t damaged_slots; /* whose totals may hold garbage still */
	uint8_t damaged_marks[PROF_MAX_RUNS]; /* likewise: queues, by slot */
	bool primed;
	bool guard; /* nothing new goes wrong */
	bool gone;
	uint32_t shallow; /* kinds */
	bool inline_mode;
	bool locked; /* control's lock */
	bool growing;
	struct sim_run *announcing;
	struct share *writing;
	struct sim_run *losing; /* a payload, in this step */

	uint32_t nr_runs;
	uint32_t nr_requests;
	uint32_t nr_held;
	struct sim_lane lanes[SIM_LANES];
	struct sim_queue queues[RIG_QUEUES];
	struct sim_shard shards[RIG_QUEUES];
	struct sim_cut cuts[SIM_CUTS];
	struct spell spells[SIM_SPELLS];
	const struct prof_buffer *held[SIM_HOLDS];
	struct request *held_requests[SIM_HOLDS];

	/* From here on, entries are cleared as they come into use. */
	struct processor publishers[RIG_QUEUES];
	struct processor writers[SIM_LANES];
	struct sim_run runs[SIM_RUNS];
	struct request requests[SIM_PARCELS];
	struct request *in_buffer[RIG_BUFFERS];
	struct request *at_position[RIG_QUEUES][SIM_PARCELS];
};

extern struct sim sim;

static inline uint32_t sim_random(void)
{
	uint64_t x = sim.random += 0x9e3779b97f4a7c15ULL;

	x = (x ^ x >> 32) * 0xd6e8feb86659fd93ULL;
	return (x ^ x >> 32) * 0xd6e8feb86659fd93ULL >> 32;
}

static inline uint32_t below(uint32_t limit)
{
	return (uint64_t)sim_random() * limit >> 32;
}

static inline bool one_in(uint32_t count)
{
	return !below(count);
}

static inline bool has(enum sim_feature feature)
{
	return sim.features >> feature & 1;
}

static inline uint32_t all_queues(void)
{
	return (1U << rig_shape()->queues) - 1;
}

static inline uint64_t serial_of(const struct sim_run *run)
{
	return run - sim.runs + 1;
}

#define for_each_run(run) \
	for ((run) = sim.runs; (run) < sim.runs + sim.nr_runs; (run)++)

void sim_print(const char *format, ...) __attribute__((format(printf, 1, 2)));
void sim_fail(const char *format, ...)
	__attribute__((format(printf, 1, 2), noreturn));

#define trace(...) (sim.tracing ? sim_print(__VA_ARGS__) : (void)0)
#define require(condition, ...) ((condition) ? (void)0 : sim_fail(__VA_ARGS__))

/* device.c */
void act_write(void);
void act_publish(void);
void act_end(void);
void device_join_all(struct sim_run *run, uint32_t records);
void device_end_all(void);
bool device_pause(uint32_t lane, uint32_t to);
void device_resume(uint32_t lane, uint32_t to, bool moved);
bool device_wait(void);

/* drains.c */
void act_drain(void);
void act_collect(void);
void act_release(void);
void act_grow(void);
void drains_kick(uint32_t shard);
void drains_kick_all(void);
void drains_doorbell(uint32_t shard);
int drains_collect(const struct prof_buffer *buffer);
void drains_settle(void);

/* output.c. Only the last two need the stream to have one. */
void output_open(void);
void output_close(void);
void output_run_begin(const struct prof_run *run);
void output_run_end(struct prof_run *run);
/* Lists, once each, the buffers that it or a collector holds. */
uint32_t output_held(const struct prof_buffer **held);
bool output_work(void);
void output_post(struct prof_request *posted);
void act_output(void);

/* control.c */
void act_begin(void);
void act_cut(void);
void act_quiesce(void);
void act_observe(void);
void act_retire(void);
void act_recover(void);
void act_move(void);
struct sim_run *control_begin(uint64_t id, uint32_t kinds);
void control_cut(struct sim_run *run);
void control_retire(struct sim_run *run);
int control_recover(uint32_t queue);

/* faults.c */
void act_curse(void);
void act_scribble(void);
void act_lose(void);
void faults_choose(struct rig_access *access);
void faults_forge(struct prof_desc *desc, uint64_t position);

/* record.c */
struct request *record_at(uint32_t queue, uint64_t position);
uint64_t record_tail(uint32_t queue);
void record_commit(uint32_t index, const uint32_t *record);
void record_written(uint64_t offset);
void record_access(const struct rig_access *access);
void record_quarantine(uint32_t queue);
struct request *record_collect(const struct prof_buffer *buffer);
void record_collected(struct request *request, const struct prof_buffer *buffer,
		      bool failed);

/* oracle.c */
void oracle_arm(struct sim_cut *cut);
void oracle_snapshot(struct sim_cut *cut);
void oracle_ledger(struct sim_run *run);
void oracle_run_end(struct prof_run *ended);
void oracle_cut_done(struct prof_cut *done);
void oracle_at_rest(void);

#endif /* SIM_SIM_H */
