// SPDX-License-Identifier: MIT
/* The writers and publishers: a runtime that keeps the producer's rules. */
#include <inttypes.h>

#include "sim.h"

static bool enter(struct processor *processor)
{
	if (processor->busy)
		return false;
	processor->busy = true;
	rig.cache = &processor->cache;
	return true;
}

static void leave(struct processor *processor)
{
	processor->busy = false;
	rig.cache = NULL;
}

static struct processor *writer_of(uint32_t lane)
{
	return sim.lanes[lane].apart ? &sim.writers[lane] :
				       &sim.publishers[sim.lanes[lane].queue];
}

/* A queue comes to life when it is first needed, so the host meets dead ones. */
static bool enter_queue(uint32_t queue)
{
	int err;

	if (!enter(&sim.publishers[queue]))
		return false;
	if (sim.queues[queue].live)
		return true;
	trace("queue %u starts", queue);
	err = prof_queue_init(&rig.queues[queue], &rig.producer, queue);
	for (uint32_t i = 0; !err && i < rig.layout->lanes; i++)
		if (sim.lanes[i].queue == queue)
			err = prof_lane_init(&rig.lanes[i], &rig.queues[queue],
					     rig_lane_kind(i), rig_lane_core(i),
					     sim.lanes[i].apart);
	require(!err, "queue %u cannot be set up: %d", queue, err);
	sim.queues[queue].live = true;
	return true;
}

static bool start_queue(uint32_t queue)
{
	if (!sim.queues[queue].live && enter_queue(queue))
		leave(&sim.publishers[queue]);
	return sim.queues[queue].live;
}

/* One of the newest runs that the queue has been told of, and has not ended. */
static struct sim_run *pick_run(uint32_t queue)
{
	struct sim_run *run, *found = NULL;
	uint32_t count = 0;

	for_each_run(run)
		if (run->announced && !(run->ending >> queue & 1) &&
		    one_in(++count))
			found = run;
	return found;
}

static void join(uint32_t index, struct sim_run *run)
{
	struct sim_lane *lane = &sim.lanes[index];
	struct share *share = &run->share[index];
	bool on = run->kinds >> rig_lane_kind(index) & 1;
	uint32_t token;
	int err;

	trace("lane %u joins run %" PRIu64, index, serial_of(run));
	err = prof_lane_begin(&rig.lanes[index], run->id);
	token = rig.lanes[index].part.run.token;
	if (run->run && !run->doubtful)
		require(err == (share->joined ? -PROF_EBUSY : 0) ||
				(share->joined && run->totals_spoiled),
			"lane %u joins run %" PRIu64 " with result %d", index,
			serial_of(run), err);
	if (!token) {
		require(err || !on || !run->run || run->doubtful,
			"lane %u is off, though its kind is on", index);
		return;
	}
	/* A runtime knows where it has been, even once the totals are gone. */
	if (token != run->token || share->joined) {
		require(!run->run || run->doubtful || run->totals_spoiled,
			"lane %u joins the wrong run", index);
		rig.lanes[index].part.run.token = 0;
		prof_post(&rig.lanes[index].serving, 0);
		return;
	}
	require(on, "lane %u is on, though its kind is off", index);
	share->joined = true;
	lane->run = run;
}

static void commit(uint32_t index)
{
	struct sim_lane *lane = &sim.lanes[index];

	rig_fill(lane->reserved, index, lane->records);
	record_commit(index, lane->reserved);
	lane->reserved = NULL;
	prof_commit(&rig.lanes[index]);
}

static bool reserve(uint32_t index)
{
	struct sim_lane *lane = &sim.lanes[index];
	struct share *share = &lane->run->share[index];

	sim.writing = share;
	lane->reserved = prof_reserve(&rig.lanes[index]);
	sim.writing = NULL;
	if (!lane->reserved) {
		share->attempted++;
		share->dropped++;
	}
	return lane->reserved;
}

static void write_records(uint32_t index, uint32_t count)
{
	trace("lane %u writes %u records", index, count);
	while (count-- && sim.nr_requests < SIM_PARCELS / 2)
		if (reserve(index))
			commit(index);
}

static void end_lane(uint32_t index)
{
	trace("lane %u leaves its run", index);
	if (sim.lanes[index].reserved)
		commit(index);
	prof_lane_end(&rig.lanes[index]);
	sim.lanes[index].run = NULL;
}

static void serve(uint32_t index)
{
	struct sim_lane *lane = &sim.lanes[index];
	uint32_t choice = below(16);

	if (lane->reserved) {
		trace("lane %u commits", index);
		commit(index);
	} else if (choice == 0) {
		trace("lane %u flushes", index);
		prof_lane_flush(&rig.lanes[index]);
	} else if (choice == 1) {
		trace("lane %u reserves, and thinks better of it", index);
		reserve(index);
		lane->reserved = NULL;
	} else if (choice < 4 && one_in(sim.stamina)) {
		end_lane(index);
	} else if (choice < 6 && lane->apart) {
		trace("lane %u reserves", index);
		reserve(index);
	} else {
		write_records(index, 1 + below(one_in(32) ? 80 : 6));
	}
}

void act_write(void)
{
	uint32_t index = below(rig.layout->lanes);
	struct sim_lane *lane = &sim.lanes[index];
	struct sim_run *run;

	if (!start_queue(lane->queue) || !enter(writer_of(index)))
		return;
	if (!lane->run) {
		require(!prof_reserve(&rig.lanes[index]),
			"lane %u has room outside a run", index);
		run = pick_run(lane->queue);
		if (run)
			join(index, run);
	}
	if (lane->run)
		serve(index);
	leave(writer_of(index));
}

void act_publish(void)
{
	uint32_t queue = below(rig_shape()->queues);

	if (!enter_queue(queue))
		return;
	trace("queue %u polls its lanes", queue);
	prof_queue_poll(&rig.queues[queue]);
	leave(&sim.publishers[queue]);
}

static void end_queue(uint32_t queue, struct sim_run *run)
{
	int err;

	trace("queue %u ends run %" PRIu64, queue, serial_of(run));
	run->ending |= 1U << queue;
	err = prof_queue_end(&rig.queues[queue], run->id);
	for (uint32_t i = 0; i < rig.layout->lanes; i++) {
		struct sim_lane *lane = &sim.lanes[i];

		if (lane->queue == queue && lane->run == run && !lane->apart)
			lane->run = NULL;
	}
	if (err == -PROF_EBUSY) {
		run->ending &= ~(1U << queue);
		return;
	}
	require(!err || !run->run || run->doubtful,
		"queue %u cannot end run %" PRIu64 ": %d", queue,
		serial_of(run), err);
	run->ended |= 1U << queue;
}

/* The runtime's part: no writer is still on its way into the run. */
static bool writer_is_joining(uint32_t queue)
{
	for (uint32_t i = 0; i < rig.layout->lanes; i++)
		if (sim.lanes[i].queue == queue && sim.writers[i].busy &&
		    !sim.lanes[i].run)
			return true;
	return false;
}

void act_end(void)
{
	uint32_t queue = below(rig_shape()->queues);
	struct sim_run *run;

	if (!one_in(sim.stamina) || !enter_queue(queue))
		return;
	run = pick_run(queue);
	if (run && !writer_is_joining(queue))
		end_queue(queue, run);
	leave(&sim.publishers[queue]);
}

/* Each buffer is drained before the next is sealed, so any ring is enough. */
void device_join_all(struct sim_run *run, uint32_t records)
{
	for (uint32_t i = 0; i < rig.layout->lanes; i++) {
		uint32_t queue = sim.lanes[i].queue;

		enter(writer_of(i));
		join(i, run);
		if (records && reserve(i))
			commit(i);
		end_lane(i);
		leave(writer_of(i));
		if (!records)
			continue;
		enter_queue(queue);
		prof_queue_poll(&rig.queues[queue]);
		leave(&sim.publishers[queue]);
		drains_settle();
	}
}

void device_end_all(void)
{
	for (uint32_t i = 0; i < rig.layout->lanes; i++) {
		if (sim.lanes[i].run && enter(writer_of(i))) {
			end_lane(i);
			leave(writer_of(i));
		}
	}
	for (uint32_t queue = 0; queue < rig_shape()->queues; queue++) {
		struct sim_run *run;

		enter_queue(queue);
		while ((run = pick_run(queue))) {
			end_queue(queue, run);
			require(run->ended >> queue & 1,
				"queue %u waits for a writer that has left",
				queue);
		}
		prof_queue_poll(&rig.queues[queue]);
		leave(&sim.publishers[queue]);
	}
}

/* Rests an idle lane's writer and both publishers, so that it can be moved. */
bool device_pause(uint32_t lane, uint32_t to)
{
	uint32_t from = sim.lanes[lane].queue;

	if (!sim.queues[from].live || !sim.queues[to].live ||
	    sim.publishers[from].busy || sim.publishers[to].busy ||
	    sim.writers[lane].busy || sim.lanes[lane].run ||
	    rig.lanes[lane].sealed != rig.lanes[lane].published)
		return false;
	sim.publishers[from].busy = true;
	sim.publishers[to].busy = true;
	sim.writers[lane].busy = true;
	return true;
}

void device_resume(uint32_t lane, uint32_t to, bool moved)
{
	uint32_t from = sim.lanes[lane].queue;

	if (moved) {
		sim.lanes[lane].queue = to;
		rig.cache = &sim.publishers[to].cache;
		require(!prof_lane_move(&rig.lanes[lane], &rig.queues[to]),
			"lane %u cannot follow its move", lane);
	}
	leave(&sim.writers[lane]);
	leave(&sim.publishers[to]);
	leave(&sim.publishers[from]);
}

bool device_wait(void)
{
	uint32_t odds = sim.interrupt_odds;

	require(!sim.writing || ++sim.writing->waits <= SIM_WAITS,
		"a writer waits past its budget");
	sim.interrupt_odds = 1024;
	rig_interrupt();
	sim.interrupt_odds = odds;
	return true;
}
