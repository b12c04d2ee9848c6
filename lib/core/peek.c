// SPDX-License-Identifier: MIT
/*
 * The first half of a queue's turn: reads the tail and the descriptors, judges
 * them in private memory, and copies their payloads. Nothing is acknowledged
 * here, so whatever fails can be tried again.
 */
#include "core/internal.h"

#define DECLARATION_READS 8

/* Reads a tail that lies within one ring of @base, or returns false. */
bool prof_read_tail(struct prof_queue_state *queue, uint64_t base,
		    uint64_t *tail)
{
	const size_t size = offsetof(struct prof_queue_words, declaration);
	struct prof_queue_words words;
	uint32_t ahead;

	if (prof_read(queue->shard, &words, prof_words_at(queue), size))
		return false;
	if (!queue->live) {
		*tail = base;
		if (words.live != PROF_QUEUE_LIVE)
			return !words.live;
		/* The tail may have been read before it was first set. */
		queue->live = true;
		if (prof_read(queue->shard, &words, prof_words_at(queue), size))
			return false;
	}
	ahead = words.tail - (uint32_t)base;
	*tail = base + ahead;
	return words.live == PROF_QUEUE_LIVE &&
	       ahead <= queue->core->layout.shape.ready_slots;
}

/* The descriptors do not wrap around the ring. */
int prof_read_descs(struct prof_queue_state *queue, struct prof_desc *descs,
		    uint64_t position, uint32_t count)
{
	const struct prof_layout *layout = &queue->core->layout;
	uint64_t slots = layout->shape.ready_slots;
	uint64_t entry = queue->index * slots + (position & (slots - 1));

	return prof_read(queue->shard, descs,
			 prof_producer_at(queue->core,
					  layout->rings +
						  entry * sizeof(*descs)),
			 count * sizeof(*descs));
}

static bool look_at_tail(struct prof_queue_state *queue)
{
	if (prof_read_tail(queue, queue->head, &queue->tail) &&
	    queue->tail >= queue->floor &&
	    (!queue->shard->parts || prof_cuts_capture(queue))) {
		prof_unstall(queue, PROF_STALL_TAIL);
		return true;
	}
	queue->tail = queue->head;
	if (prof_stall(queue, PROF_STALL_TAIL))
		prof_quarantine(queue,
				"its tail cannot be read, or is impossible");
	return false;
}

static void refuse_version(struct prof_queue_state *queue, uint32_t word)
{
	prof_set(&queue->core->alien, word);
	prof_core_warn(queue->core,
		       "queue %u's producer speaks protocol version %u, and this library version %u",
		       queue->index, word - PROF_DECLARATION(0),
		       PROF_PROTOCOL_VERSION);
	prof_quarantine(queue, "its producer speaks another protocol version");
}

/* Entries wait until this has a verdict. */
static bool judge_declaration(struct prof_queue_state *queue)
{
	uint64_t at = prof_words_at(queue) +
		      offsetof(struct prof_queue_words, declaration);
	uint32_t word;

	if (prof_read(queue->shard, &word, at, sizeof(word)) ||
	    word == UINT32_MAX) {
		if (++queue->failed_reads < DECLARATION_READS) {
			prof_stall(queue, PROF_STALL_DECLARATION);
			return false;
		}
		queue->declaration = PROF_UNREADABLE;
	} else if (word == PROF_DECLARATION(PROF_PROTOCOL_VERSION)) {
		queue->declaration = PROF_DECLARED;
	} else if (word - PROF_DECLARATION(0) > UINT16_MAX) {
		queue->declaration = PROF_UNDECLARED;
	} else {
		refuse_version(queue, word);
		return false;
	}
	prof_unstall(queue, PROF_STALL_DECLARATION);
	if (queue->declaration != PROF_DECLARED)
		prof_core_warn(queue->core,
			       "queue %u's declaration is %s: its buffers belong to no run",
			       queue->index,
			       queue->declaration == PROF_UNREADABLE ?
				       "unreadable" :
				       "missing");
	return true;
}

/* The buffer that our own record has out under this descriptor, or null. */
static struct prof_buf *validate(struct prof_queue_state *queue,
				 const struct prof_desc *desc)
{
	struct prof_core *core = queue->core;
	const struct prof_kind_shape *kind;
	struct prof_lane_state *lane;
	struct prof_buf *buf;
	uint32_t skipped;

	if (desc->lane >= core->layout.lanes)
		return NULL;
	lane = &core->lanes[desc->lane];
	if (prof_get(&lane->queue) != queue->index)
		return NULL;
	skipped = desc->seq - (uint32_t)lane->claimed;
	if (skipped >= lane->offered - lane->claimed)
		return NULL;
	buf = prof_lane_buffer(core, lane, desc->seq);
	kind = &core->layout.shape.kind[lane->kind];
	if (desc->buffer != buf - core->bufs || !desc->count ||
	    desc->bytes != (uint64_t)desc->count * kind->record_size ||
	    desc->bytes > kind->buffer_size - sizeof(struct prof_buffer_header))
		return NULL;

	buf->view.count = desc->count;
	buf->view.dropped = desc->dropped;
	buf->view.queue = queue->index;
	buf->view.published = prof_join(desc->time);
	if (queue->declaration == PROF_DECLARED) {
		buf->view.run = prof_join(desc->run);
		buf->view.flags = 0;
		buf->token = desc->token;
	} else {
		buf->view.run = 0;
		buf->view.flags = PROF_BUFFER_NO_RUN;
		buf->token = 0;
	}
	return buf;
}

/* A dead device's reads succeed, so the header has to vouch for the copy. */
static bool copy(struct prof_queue_state *queue, struct prof_buf *buf,
		 const struct prof_desc *desc)
{
	const struct prof_buffer_header *header = buf->view.records;

	header--;
	return !prof_fetch_payload(queue->shard,
				   (const uint8_t *)header -
					   queue->core->link->base,
				   sizeof(*header) + desc->bytes) &&
	       header->lane == desc->lane && header->seq == desc->seq &&
	       header->check == prof_check(header, desc->buffer);
}

/* True once a torn descriptor has had its time. */
static bool give_up_torn(struct prof_queue_state *queue, uint64_t position)
{
	if (position < queue->condemned)
		return true;
	if (!(queue->stalls >> PROF_STALL_DESC & 1))
		queue->torn_tail = queue->tail;
	if (!prof_stall(queue, PROF_STALL_DESC))
		return false;
	/* Those that were published with it have had the same time. */
	queue->condemned = queue->torn_tail;
	return true;
}

/* Adds one entry to the batch, unless it has to wait. */
static bool take(struct prof_queue_state *queue, const struct prof_desc *desc)
{
	uint64_t position = queue->head + queue->pending;
	struct prof_core *core = queue->core;
	struct prof_buf *buf = NULL;

	if (desc->check == prof_check(desc, (uint32_t)position))
		buf = validate(queue, desc);
	else if (!give_up_torn(queue, position))
		return false;
	prof_unstall(queue, PROF_STALL_DESC);

	if (buf) {
		struct prof_lane_state *lane = &core->lanes[desc->lane];

		if (prof_probe_wants(queue->index, position))
			prof_probe_peek(core->layout.id, queue->shard->index,
					queue->index, position,
					core->ops
						->ticks_to_ns(core,
							      buf->view
								      .published));
		buf->position = position;
		buf->unreadable = core->link->fetch && !copy(queue, buf, desc);
		if (buf->unreadable && !prof_stall(queue, PROF_STALL_COPY))
			return false;
		if (core->link->fetch && !buf->unreadable)
			prof_probe_copy(core->layout.id, queue->index,
					position);

		if (lane->claimed != buf->view.seq)
			prof_lane_reclaim(queue, lane, buf->view.seq);
		prof_bump(&lane->claimed, 1);
		queue->out--;
	}
	prof_unstall(queue, PROF_STALL_COPY);
	queue->batch[queue->pending++] = buf;
	return true;
}

/* With many lanes their state is cold: has a batch's misses overlap. */
static void warm_up(struct prof_core *core, const struct prof_desc *desc)
{
	const struct prof_lane_state *lane;
	const struct prof_buf *buf;

	if (desc->lane >= core->layout.lanes ||
	    desc->buffer >= core->layout.shape.max_buffers)
		return;
	lane = &core->lanes[desc->lane];
	buf = &core->bufs[desc->buffer];
	prof_port_prefetch(lane);
	prof_port_prefetch(&lane->refill_link);
	prof_port_prefetch(buf);
	prof_port_prefetch(&buf->view.seq);
	prof_port_prefetch(&buf->unreadable);
	prof_port_prefetch(&core->done[desc->buffer]);
}

/* Fills the batch with what is ready to be acknowledged. */
void prof_peek(struct prof_queue_state *queue)
{
	uint32_t slots = queue->core->layout.shape.ready_slots;
	struct prof_desc descs[PROF_QUANTUM];
	uint32_t count, to_wrap;

	if (!look_at_tail(queue))
		return;
	count = queue->tail - queue->head;
	prof_set(&queue->stats->fill, count);
	if (!count) {
		/* A tail that went back takes its entries' troubles along. */
		prof_unstall(queue, PROF_STALL_DECLARATION);
		prof_unstall(queue, PROF_STALL_DESC);
		prof_unstall(queue, PROF_STALL_COPY);
		return;
	}
	if (!queue->declaration && !judge_declaration(queue))
		return;

	to_wrap = slots - (queue->head & (slots - 1));
	if (count > to_wrap)
		count = to_wrap;
	if (count > PROF_QUANTUM)
		count = PROF_QUANTUM;
	if (prof_read_descs(queue, descs, queue->head, count)) {
		if (prof_stall(queue, PROF_STALL_DESC))
			prof_quarantine(queue,
					"its descriptors cannot be read");
		return;
	}
	for (uint32_t i = 1; i < count; i++)
		warm_up(queue->core, &descs[i]);
	for (uint32_t i = 0; i < count; i++)
		if (!take(queue, &descs[i]))
			break;
}
