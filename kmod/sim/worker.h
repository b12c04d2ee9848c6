/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * One queue's producer of numbered records, with the producer's own faults.
 *
 * This is a port of producer.h, so it comes before any header that includes
 * that. Its includer defines the four functions declared below, and gives each
 * worker a thread that calls prof_stress_run() for each run in turn.
 */
#ifndef PROF_STRESS_WORKER_H
#define PROF_STRESS_WORKER_H

#ifdef PROF_PORT_H
#error "include worker.h before <profring/producer.h>"
#endif

#include "plan.h"

#define prof_port_wait(producer, round) prof_stress_wait(producer, round)

struct prof_producer;
struct prof_stress_worker;

PROF_FN int prof_stress_wait(const struct prof_producer *producer, __u32 round);

#include <profring/producer.h>
#include "link.h"

/* The host's monotonic time. */
static __u64 prof_stress_ns(void);
/* Pauses briefly, in the @round'th look for a buffer. */
static void prof_stress_pause(__u32 round);
/* Sleeps, but not past a stop. With 0, just lets other threads run. */
static void prof_stress_sleep(struct prof_stress_worker *worker, __u64 ns);
/* Tells whoever waits that the worker has made this much progress. */
static void prof_stress_progress(struct prof_stress_worker *worker,
				 __u32 progress);

#define PROF_STRESS_TEAR_NS 10000000U

/* What a stream's workers share. */
struct prof_stress {
	struct prof_stress_plan plan;
	const struct prof_faulty_link *link;
	struct prof_lane *lanes;
	struct prof_stress_tally *tallies; /* [PROF_STRESS_WINDOW][nr_lanes] */
	__u32 nr_lanes;
	__u32 nr_queues;
	__u32 stop;
};

/* Starts zeroed, and belongs to its thread. Anyone may load @strikes. */
struct prof_stress_worker {
	struct prof_producer producer; /* first, for prof_stress_wait() */
	struct prof_queue queue;
	struct prof_stress *stress;
	__u64 random;
	__u64 due_ns; /* of the next round */
	__u64 waiting_since_ns;
	__u32 index;
	__u32 impatient; /* until a whole burst fits, or the run ends */
	/* A lane with no buffer until the cut that follows run @dry_through. */
	const struct prof_lane *dry;
	__u32 dry_through;
	__u32 writing_dry;
	__u32 hung;
	__u32 strikes;
};

/*
 * Gives a wait up where it is hopeless, so that a lane's budget can be large
 * enough for any healthy run without a dead queue spending it in each.
 */
PROF_FN int prof_stress_wait(const struct prof_producer *producer, __u32 round)
{
	struct prof_stress_worker *worker =
		(struct prof_stress_worker *)producer;
	const struct prof_stress *stress = worker->stress;
	__u64 now;

	if (worker->impatient || worker->writing_dry ||
	    prof_load(&stress->stop) ||
	    prof_load(&stress->link->doomed[worker->index]))
		return 0;
	now = prof_stress_ns();
	if (!round)
		worker->waiting_since_ns = now;
	worker->impatient = now - worker->waiting_since_ns >
			    stress->plan.patience_ns;
	prof_stress_pause(round);
	return 1;
}

PROF_FN int prof_stress_worker_init(struct prof_stress_worker *worker,
				    struct prof_stress *stress,
				    const struct prof_producer *producer,
				    __u32 index)
{
	__u32 lane;
	int err;

	worker->producer = *producer;
	worker->stress = stress;
	worker->index = index;
	worker->random = prof_stress_mix(stress->plan.seed + index + 1);
	err = prof_queue_init(&worker->queue, &worker->producer, index);
	for (lane = index; !err && lane < stress->nr_lanes;
	     lane += stress->nr_queues)
		err = prof_lane_init(&stress->lanes[lane], &worker->queue, 0,
				     lane, 0);
	return err;
}

PROF_FN struct prof_stress_tally *
prof_stress_tallies(const struct prof_stress *stress, __u32 run)
{
	return &stress->tallies[run % PROF_STRESS_WINDOW * stress->nr_lanes];
}

/* Attempts the lane's next @count records. */
PROF_FN void prof_stress_write(struct prof_stress_worker *worker,
			       struct prof_lane *lane, __u32 run, __u32 count)
{
	struct prof_stress_tally *tally =
		&prof_stress_tallies(worker->stress, run)[lane->source.lane];
	struct prof_stress_record record;
	__u32 refused = 0;
	__u32 i;

	worker->writing_dry = lane == worker->dry && run <= worker->dry_through;
	record.time = prof_now(lane);
	record.number = tally->attempted;
	record.run = run;
	record.lane = lane->source.lane;
	for (i = 0; i < count; i++, record.number++) {
		struct prof_stress_record *room =
			(struct prof_stress_record *)prof_reserve(lane);

		if (!room) {
			refused++;
			continue;
		}
		record.check = prof_stress_check(&record);
		*room = record;
		prof_commit(lane);
	}
	worker->writing_dry = 0;
	if (!refused)
		worker->impatient = 0;
	tally->attempted += count;
	tally->refused += refused;
}

/* Publishes the lane's one sealed buffer with a torn or a bad descriptor. */
PROF_FN void prof_stress_misdeliver(struct prof_stress_worker *worker,
				    struct prof_lane *lane, __u32 fault)
{
	struct prof_ready *ready = &worker->queue.ready;
	const __u32 at = ready->tail;
	struct prof_desc *slot = &ready->descs[at & (ready->slots - 1)];
	struct prof_desc desc;

	prof_ready_push(ready, &lane->source, lane->published++);
	if (!prof_fetch_checked(&desc, slot, at))
		return;
	prof_store(&worker->strikes, worker->strikes + 1);
	if (fault == PROF_FAULT_BAD_DESCRIPTOR) {
		desc.buffer += PROF_MAX_BUFFERS;
		/* No later sequence number can win that one buffer back. */
		if (lane->source.slots == 1) {
			worker->dry = lane;
			worker->dry_through = desc.run.lo + 1;
		}
	} else {
		prof_post(&slot->count, ~desc.count);
		prof_ready_submit(ready);
		prof_stress_sleep(worker, PROF_STRESS_TEAR_NS);
	}
	prof_post_checked(slot, &desc, at);
	prof_ready_submit(ready);
}

/* Writes up to @count records into one buffer, and misdelivers that. */
PROF_FN __u32 prof_stress_strike(struct prof_stress_worker *worker,
				 struct prof_lane *lane, __u32 run, __u32 count,
				 __u32 fault)
{
	if (lane->published != lane->sealed)
		return 0;
	if (count > lane->source.capacity - lane->count)
		count = lane->source.capacity - lane->count;

	lane->flags = PROF_LANE_HANDOVER; /* so that sealing does not publish */
	prof_stress_write(worker, lane, run, count);
	prof_lane_flush(lane);
	lane->flags = 0;
	if (lane->published != lane->sealed &&
	    prof_ready_has_room(&worker->queue.ready))
		prof_stress_misdeliver(worker, lane, fault);
	return count;
}

PROF_FN int prof_stress_is_target(const struct prof_stress_worker *worker,
				  __u32 run)
{
	return run == 1 && !worker->index && !worker->strikes;
}

/* The descriptor fault that meets a lane's next turn, if any. */
PROF_FN __u32 prof_stress_fate(struct prof_stress_worker *worker, __u32 run)
{
	const __u32 fault = worker->stress->plan.fault;

	if (fault == PROF_FAULT_RANDOM) {
		if (prof_stress_chance(&worker->random, 512))
			return PROF_FAULT_TORN_DESCRIPTOR;
		if (prof_stress_chance(&worker->random, 2048))
			return PROF_FAULT_BAD_DESCRIPTOR;
	} else if (fault == PROF_FAULT_TORN_DESCRIPTOR ||
		   fault == PROF_FAULT_BAD_DESCRIPTOR) {
		if (prof_stress_is_target(worker, run))
			return fault;
	}
	return PROF_FAULT_NONE;
}

PROF_FN void prof_stress_round(struct prof_stress_worker *worker, __u32 run,
			       __u32 count)
{
	struct prof_lane *lane;

	for (lane = worker->queue.lanes; lane; lane = lane->sibling) {
		__u32 fault = prof_stress_fate(worker, run);
		__u32 done = 0;

		if (fault != PROF_FAULT_NONE)
			done = prof_stress_strike(worker, lane, run, count,
						  fault);
		if (done < count)
			prof_stress_write(worker, lane, run, count - done);
		prof_stress_sleep(worker, 0);
	}
}

/* Sleeps until the next round is due. Time lost is made up only in part. */
PROF_FN void prof_stress_pace(struct prof_stress_worker *worker)
{
	const __u64 round_ns = worker->stress->plan.round_ns;
	__u64 now = round_ns ? prof_stress_ns() : 0;

	if (!worker->due_ns || now > worker->due_ns + 32 * round_ns)
		worker->due_ns = now;
	prof_stress_sleep(worker,
			  worker->due_ns > now ? worker->due_ns - now : 0);
	worker->due_ns += round_ns;
}

/* Stops for good, with one more record in a buffer that is never sealed. */
PROF_FN void prof_stress_hang(struct prof_stress_worker *worker, __u32 run)
{
	struct prof_lane *lane = worker->queue.lanes;

	if (lane && !lane->count)
		prof_stress_write(worker, lane, run, 1);
	prof_store(&worker->strikes, 1);
	worker->hung = 1;
}

PROF_FN void prof_stress_produce(struct prof_stress_worker *worker, __u32 run)
{
	const struct prof_stress_plan *plan = &worker->stress->plan;
	const int hangs = plan->fault == PROF_FAULT_PRODUCER_HANG &&
			  prof_stress_is_target(worker, run);
	const __u32 tail = worker->queue.ready.tail;
	__u64 left = hangs ? plan->records / 2 : plan->records;
	int publishing = 0;

	while (left && worker->queue.lanes &&
	       !prof_load(&worker->stress->stop)) {
		__u32 count = left < plan->burst ? (__u32)left : plan->burst;

		prof_stress_pace(worker);
		prof_stress_round(worker, run, count);
		left -= count;
		if (!publishing && worker->queue.ready.tail != tail) {
			publishing = 1;
			prof_stress_progress(worker,
					     PROF_STRESS_PUBLISHING(run));
		}
	}
	if (hangs && plan->records)
		prof_stress_hang(worker, run);
}

/* Plays the queue's part in a run that the host has begun, or tried to. */
PROF_FN void prof_stress_run(struct prof_stress_worker *worker, __u32 run)
{
	struct prof_stress_tally *tallies =
		prof_stress_tallies(worker->stress, run);
	const struct prof_lane *lane;

	for (lane = worker->queue.lanes; lane; lane = lane->sibling) {
		tallies[lane->source.lane].attempted = 0;
		tallies[lane->source.lane].refused = 0;
	}
	worker->impatient = 0;
	if (!worker->hung && !prof_queue_begin(&worker->queue, run)) {
		prof_stress_produce(worker, run);
		if (!worker->hung)
			prof_queue_end(&worker->queue, run);
	}
	prof_stress_progress(worker, PROF_STRESS_FINISHED(run));
}

/* Fills in the tallies of a run that every worker has finished. */
PROF_FN void prof_stress_report(const struct prof_stress *stress,
				struct prof_stress_result *result)
{
	const struct prof_stress_tally *tallies =
		prof_stress_tallies(stress, result->run);
	__u32 i;

	for (i = 0; i < PROF_STRESS_PAGE; i++)
		if ((__u64)result->first_lane + i < stress->nr_lanes)
			result->tally[i] = tallies[result->first_lane + i];
}

#endif /* PROF_STRESS_WORKER_H */
