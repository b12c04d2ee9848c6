// SPDX-License-Identifier: MIT
/*
 * What really happened, as seen at the writers' hands, on the wire and in the
 * collector. None of it is taken from the producer's or the core's accounts.
 */
#include <inttypes.h>
#include <string.h>

#include "sim.h"

#define DESC_SIZE offsetof(struct prof_desc, reserved)

/* The request whose descriptor was written at @position, or null. */
struct request *record_at(uint32_t queue, uint64_t position)
{
	if (position >= sim.queues[queue].pushed)
		return NULL;
	return sim.at_position[queue][position - rig_shape()->start_index];
}

/* The tail that has reached memory. */
uint64_t record_tail(uint32_t queue)
{
	uint64_t pushed = sim.queues[queue].pushed;

	if (rig_words(queue)->live != PROF_QUEUE_LIVE)
		return pushed;
	return pushed - ((uint32_t)pushed - rig_words(queue)->tail);
}

static struct request *new_request(uint32_t index, uint32_t buffer)
{
	struct request *request = &sim.requests[sim.nr_requests++];
	struct sim_lane *lane = &sim.lanes[index];
	struct share *share = &lane->run->share[index];

	*request = (struct request){
		.run = lane->run,
		.next = share->requests,
		.lane = index,
		.buffer = buffer,
		.seq = lane->next_seq++,
		.first = lane->records,
		.dropped = share->dropped,
	};
	share->requests = request;
	sim.in_buffer[buffer] = request;
	sim_seen[SIM_SAW_WRAP] += request->seq == 1ULL << 32;
	return request;
}

/* The host must have this very buffer down as out on the lane. */
static bool is_lent(const struct request *request)
{
	const struct prof_lane_state *lane = &rig.core.lanes[request->lane];

	return request->seq >= lane->claimed && request->seq < lane->staged &&
	       lane->ring[request->seq & (lane->slots - 1)] ==
		       prof_free_slot(request->buffer, request->seq);
}

void record_commit(uint32_t index, const uint32_t *record)
{
	const struct prof_kind_shape *kind =
		&rig_shape()->kind[rig_lane_kind(index)];
	uint64_t offset = (const uint8_t *)record - rig.memory;
	uint32_t buffer = rig_buffer_at(offset);
	struct sim_lane *lane = &sim.lanes[index];
	struct request *request;

	offset -= rig.buffer_at[buffer];
	require(offset + kind->record_size <= kind->buffer_size,
		"lane %u writes past its buffer", index);
	offset -= sizeof(struct prof_buffer_header);
	if (!offset)
		lane->request = new_request(index, buffer);
	request = lane->request;
	require(request && request->buffer == buffer &&
			request->run == lane->run && !request->published &&
			offset == request->count * kind->record_size,
		"a record of lane %u lands in the wrong place", index);
	require(is_lent(request), "lane %u writes a buffer that is not its own",
		index);
	request->count++;
	lane->records++;
	lane->run->share[index].attempted++;
	sim_seen[SIM_SAW_RECORD]++;
}

/* A publisher that has raced with a slot's reuse damages the totals itself. */
static void note_totals(uint64_t offset)
{
	const struct prof_totals *totals = (void *)&rig.memory[offset];
	uint32_t lanes = rig.layout->lanes;
	uint32_t entry = totals - rig_totals(0, 0);
	struct sim_run *run;

	/* A lane that tells of its drops leaves the rest of the line as it was. */
	if (totals->check == prof_check(totals, entry % lanes) ||
	    !memcmp(totals, rig.overwritten,
		    offsetof(struct prof_totals, drops)))
		return;
	sim.damaged_slots |= 1ULL << entry / lanes;
	for_each_run(run) {
		require(run->token != totals->token || !run->run,
			"a producer damages the totals of an open run");
		if (PROF_TOKEN_SLOT(run->token) == entry / lanes)
			run->totals_spoiled = true;
	}
}

static void note_desc(uint64_t offset)
{
	uint32_t slots = rig_shape()->ready_slots;
	uint64_t entry = (offset - ((uint8_t *)rig_desc(0, 0) - rig.memory)) /
			 sizeof(struct prof_desc);
	uint32_t queue = entry >> __builtin_ctz(slots);
	struct request *request;
	struct prof_desc *desc;
	uint64_t position;

	position = sim.queues[queue].pushed++;
	desc = rig_desc(queue, position);
	require((uint8_t *)desc == &rig.memory[offset] &&
			desc->buffer < rig.layout->buffers,
		"queue %u writes a descriptor out of turn", queue);
	require(position < sim.queues[queue].acked + slots ||
			sim.queues[queue].misled,
		"queue %u overwrites a descriptor", queue);
	request = sim.in_buffer[desc->buffer];
	require(!request->published && desc->lane == request->lane &&
			desc->seq == (uint32_t)request->seq &&
			desc->count == request->count,
		"descriptor %" PRIu64 " of queue %u is untrue", position,
		queue);
	request->published = true;
	request->queue = queue;
	request->position = position;
	request->desc = *desc;
	request->misread =
		sim.queues[queue].misled; /* maybe before it was there */
	sim.at_position[queue][position - rig_shape()->start_index] = request;
	faults_forge(desc, position);
}

void record_written(uint64_t offset)
{
	uint64_t at = offset - rig.layout->area[PROF_AREA_PRODUCER].offset;

	if (at < rig.layout->tails)
		note_desc(offset);
	else if (at >= rig.layout->totals &&
		 at < rig.layout->area[PROF_AREA_PRODUCER].size)
		note_totals(offset);
}

static void note_descs(const struct rig_access *access)
{
	const struct prof_desc *descs = (const void *)access->words;
	uint64_t head = rig.core.queues[access->index].head;

	if (rig_quarantined(access->index))
		return; /* recovery is looking for proof */
	for (uint32_t i = 0; i < access->size / sizeof(*descs); i++) {
		struct request *request = record_at(access->index, head + i);

		if (request)
			request->misread =
				memcmp(&descs[i], &request->desc, DESC_SIZE);
	}
}

static void note_copy(const struct rig_access *access)
{
	struct request *request = sim.in_buffer[access->index];

	require(access->size ==
			sizeof(struct prof_buffer_header) + request->desc.bytes,
		"a copy is not of the bytes in use");
	if (!access->fault)
		request->copy_fails_since = 0;
	else if (!request->copy_fails_since)
		request->copy_fails_since = rig.now;
}

static void note_head(const struct rig_access *access)
{
	struct sim_queue *queue = &sim.queues[access->index];
	uint32_t ahead = access->words[0] - (uint32_t)queue->acked;

	require(ahead <= rig_shape()->ready_slots,
		"the head of queue %u goes back, or leaps", access->index);
	for (; ahead; ahead--) {
		struct request *request =
			record_at(access->index, queue->acked++);

		if (!request)
			continue;
		request->acked_at = rig.now;
		if (request->copy_fails_since)
			sim.losing = request->run;
	}
}

static void note_fault(const struct rig_access *access)
{
	struct sim_run *run;

	if (access->target == RIG_DECLARATION)
		sim.queues[access->index].undeclared = true;
	if (access->target == RIG_FREE_SLOTS && access->fault == RIG_GARBLED)
		sim.lanes[access->index].slots_garbled = true;
	if (access->target == RIG_RUN && sim.announcing)
		sim.announcing->doubtful = true;
	for_each_run(run) {
		if (access->target == RIG_MARKS)
			run->marks_spoiled |= 1U << access->index;
		if (access->target == RIG_TOTALS)
			run->totals_spoiled = true;
	}
}

void record_access(const struct rig_access *access)
{
	if (access->fault)
		note_fault(access);
	if (access->target == RIG_DESC)
		note_descs(access);
	else if (access->target == RIG_PAYLOAD)
		note_copy(access);
	else if (access->target == RIG_HEAD && access->op == RIG_WRITE &&
		 sim.primed)
		note_head(access);
}

void record_quarantine(uint32_t queue)
{
	struct sim_run *run;

	trace("queue %u is quarantined: %s", queue,
	      rig.core.queues[queue].reason);
	require(sim.faults, "queue %u is quarantined with no fault", queue);
	sim_seen[SIM_SAW_QUARANTINE]++;
	sim.queues[queue].troubled = true;
	for (uint64_t i = rig.core.queues[queue].head;
	     i < sim.queues[queue].acked && record_at(queue, i); i++)
		record_at(queue, i)->doubted = true;
	for (uint32_t i = 0; i < SIM_CUTS; i++)
		sim.cuts[i].quarantined |= (uint32_t)sim.cuts[i].open << queue;
	for_each_run(run)
		run->cut.quarantined |= (uint32_t)run->cut.open << queue;
}

static void check_attribution(const struct request *request,
			      const struct prof_buffer *buffer)
{
	const struct sim_run *run = request->run;

	if (buffer->flags & PROF_BUFFER_NO_RUN)
		require(sim.queues[request->queue].undeclared && !buffer->run &&
				!buffer->serial,
			"a declared producer's buffer has no run");
	else
		require(buffer->run == run->id &&
				buffer->serial == serial_of(run) &&
				!run->final && !run->concluding,
			"a buffer of run %" PRIu64
			" is delivered to another run, or after its end",
			serial_of(run));
}

struct request *record_collect(const struct prof_buffer *buffer)
{
	uint64_t offset = (const uint8_t *)buffer->records - rig.link.base;
	struct request *request = sim.in_buffer[rig_buffer_at(offset)];
	struct sim_lane *lane = &sim.lanes[request->lane];

	require(request->published && buffer->lane == request->lane &&
			buffer->seq == request->seq &&
			buffer->count == request->count &&
			buffer->queue == request->queue &&
			buffer->kind == rig_lane_kind(request->lane) &&
			buffer->core == rig_lane_core(request->lane) &&
			buffer->dropped == request->dropped &&
			buffer->published == prof_join(request->desc.time),
		"buffer %" PRIu64 " of lane %u is not what was published",
		buffer->seq, buffer->lane);
	require(!request->collected && buffer->seq >= lane->collected_seq,
		"buffer %" PRIu64 " of lane %u comes twice, or out of order",
		buffer->seq, buffer->lane);
	require(!request->doubted, "a buffer in doubt is delivered");
	check_attribution(request, buffer);
	request->collected = true;
	lane->collected_seq = buffer->seq + 1;
	return request;
}

/* The callback is about to return. */
void record_collected(struct request *request, const struct prof_buffer *buffer,
		      bool failed)
{
	struct share *share = &request->run->share[request->lane];

	require(rig_intact(buffer, request->first),
		"buffer %" PRIu64 " of lane %u holds the wrong bytes",
		buffer->seq, buffer->lane);
	require(request->position >= sim.queues[request->queue].settled,
		"a cut was done before a buffer published ahead of it was");
	if (buffer->flags & PROF_BUFFER_NO_RUN) {
		request->no_run = true;
	} else if (failed) {
		share->sink_failed += buffer->count;
	} else {
		share->delivered += buffer->count;
		share->buffers++;
	}
}
