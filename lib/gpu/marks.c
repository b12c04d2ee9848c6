// SPDX-License-Identifier: MIT
/* Turns a chunk's slots into the stream's records. */
#include <sys/param.h>

#include <profring/span_records.h>

#include "collectors/kinds.h"
#include "gpu/gpu.h"

#define FIELD(member, type, role) \
	PROF_FIELD(struct prof_gpu_mark, member, type, role)
#define NAMED(member, field_role)                                 \
	{                                                         \
		.name = #member, .type = PROF_U16,                \
		.offset = offsetof(struct prof_gpu_mark, member), \
		.role = (field_role), .names = PROF_NAMES_SPAN    \
	}

static const struct prof_field fields[] = {
	FIELD(time, PROF_U64, PROF_ROLE_TIME),
	FIELD(value, PROF_U32, PROF_ROLE_NONE),
	NAMED(name, PROF_ROLE_NAME),
	FIELD(type, PROF_U8, PROF_ROLE_NONE),
	FIELD(depth, PROF_U8, PROF_ROLE_NONE),
	FIELD(writer, PROF_U32, PROF_ROLE_NONE),
	FIELD(block, PROF_U32, PROF_ROLE_NONE),
	NAMED(kernel, PROF_ROLE_NONE),
	FIELD(launch, PROF_U16, PROF_ROLE_NONE),
	FIELD(unit, PROF_U16, PROF_ROLE_TRACK),
	FIELD(row, PROF_U8, PROF_ROLE_NONE),
	FIELD(warp, PROF_U8, PROF_ROLE_NONE),
};

/* While the publisher waits, the device's pool fills, and its warps go on. */
const struct prof_kind prof_gpu_kind = {
	.name = PROF_GPU_KIND,
	.fields = fields,
	.nr_fields = sizeof(fields) / sizeof(*fields),
	.record_size = sizeof(struct prof_gpu_mark),
	.collector = PROF_GPU_COLLECTOR,
	.lanes = PROF_GPU_LANES,
	.buffer_size = 128 << 10,
	.slots = 16,
	.buffers = 64,
	.max_buffers = 512,
	.policy = PROF_POLICY_BLOCK,
	.budget_ns = PROF_NS_PER_S,
	.budget_period_ns = 2 * PROF_NS_PER_S,
};

int prof_gpu_kinds_match(const struct prof_kind *kinds, uint32_t count)
{
	return count == 1 && prof_same_schema(kinds, &prof_gpu_kind) &&
	       kinds->record_size == prof_gpu_kind.record_size;
}

static inline void put(struct prof_gpu *gpu, const struct prof_gpu_mark *from,
		       uint64_t time, uint32_t type, uint32_t name,
		       uint32_t depth, uint32_t value)
{
	struct prof_lane *lane = &gpu->lanes[PROF_GPU_LANE_MARKS];
	struct prof_gpu_mark *to = prof_reserve(lane);

	if (!to) {
		gpu->gap = true;
		return;
	}
	*to = *from;
	to->time = time;
	to->value = value;
	to->name = name;
	to->type = type;
	to->depth = MIN(depth, UINT8_MAX);
	prof_commit(lane);
	gpu->published++;
}

/* From the first two slots of a warp's first chunk. False if they are not that. */
bool prof_gpu_writer_open(struct prof_gpu *gpu, struct prof_gpu_writer *writer,
			  const prof_gpu_word *slots)
{
	uint32_t place = prof_gpu_slot_more(slots[0]);
	uint32_t warp = prof_gpu_slot_more(slots[1]);

	gpu->writers = gpu->writers + 1 ?: 1;
	writer->mark = (struct prof_gpu_mark){
		.writer = gpu->writers,
		.block = (uint32_t)slots[0],
		.kernel = (uint16_t)slots[1],
		.launch = (uint16_t)(slots[1] >> 16),
		.unit = place >> 8,
		.row = place & 255,
		.warp = warp & 255,
	};
	writer->anchor = (struct prof_gpu_anchor){ 0 };
	writer->flags = warp >> 8 ? PROF_GPU_MARK_AFTER_LOSS : 0;
	writer->depth = 0;
	return prof_gpu_slot_type(slots[0]) == PROF_GPU_BLOCK &&
	       prof_gpu_slot_type(slots[1]) == PROF_GPU_LAUNCH;
}

static inline uint32_t name_of(prof_gpu_word slot)
{
	uint32_t name = prof_gpu_slot_more(slot);

	return name < PROF_GPU_NAMES ? PROF_GPU_FIRST_NAME + name :
				       PROF_SPAN_NAME_EXCESS;
}

static inline void put_mark(struct prof_gpu *gpu,
			    struct prof_gpu_writer *writer,
			    const prof_gpu_word *slot, uint64_t time,
			    uint32_t flags)
{
	uint32_t type = prof_gpu_slot_type(*slot), name = name_of(*slot);
	uint32_t depth = writer->depth, value = 0;

	if (type == PROF_GPU_BEGIN) {
		if (!depth)
			writer->stated = gpu->published;
		if (depth < PROF_GPU_RESTATED) {
			writer->open[depth].time = time;
			writer->open[depth].name = name;
		}
		writer->depth++;
	} else if (type == PROF_GPU_END) {
		name = depth - 1 < PROF_GPU_RESTATED ?
			       writer->open[depth - 1].name :
			       0;
		depth -= !!depth;
		writer->depth = depth;
	} else {
		value = (uint32_t)slot[1];
	}
	put(gpu, &writer->mark, time, type | flags, name, depth, value);
}

/* Publishes the marks between two pairs. The one at @last gets @last_flags. */
static void put_stretch(struct prof_gpu *gpu, struct prof_gpu_writer *writer,
			const prof_gpu_word *slot, const prof_gpu_word *end,
			const prof_gpu_word *last, uint32_t last_flags)
{
	const uint64_t base =
		prof_gpu_anchor_ticks(&gpu->clock, &writer->anchor);
	const double rate = writer->anchor.rate * gpu->clock.slope;
	const uint32_t cycles = writer->anchor.cycles, flags = writer->flags;
	uint64_t time = writer->mark.time;

	for (; slot < end; slot++) {
		uint32_t since = (uint32_t)*slot - cycles;
		uint64_t now;

		if (prof_gpu_slot_type(*slot) == PROF_GPU_VALUE)
			continue;
		/* A thread that has moved to another counter may seem early. */
		now = base + (int64_t)(MAX((int32_t)since, 0) * rate);
		time = MAX(time, now);
		put_mark(gpu, writer, slot, time,
			 flags | (slot == last ? last_flags : 0));
	}
	writer->mark.time = time;
}

static bool is_mark(prof_gpu_word slot)
{
	return prof_gpu_slot_type(slot) - PROF_GPU_BEGIN <=
	       PROF_GPU_INSTANT - PROF_GPU_BEGIN;
}

static bool starts_two(const prof_gpu_word *slot, const prof_gpu_word *end,
		       uint32_t type)
{
	return end - slot >= 2 && prof_gpu_slot_type(slot[0]) == type &&
	       prof_gpu_slot_type(slot[1]) == type + 1;
}

static const prof_gpu_word *skip_marks(const prof_gpu_word *slot,
				       const prof_gpu_word *end)
{
	while (slot < end) {
		if (prof_gpu_slot_type(*slot) - PROF_GPU_BEGIN < 2)
			slot++;
		else if (starts_two(slot, end, PROF_GPU_INSTANT))
			slot += 2;
		else
			break;
	}
	return slot;
}

/*
 * Publishes the whole marks at the start of @slots, which have all landed, and
 * returns how many slots that was. @last_flags say that they are the warp's last.
 */
uint32_t prof_gpu_publish(struct prof_gpu *gpu, struct prof_gpu_writer *writer,
			  const prof_gpu_word *slots, uint32_t count,
			  uint32_t last_flags)
{
	const prof_gpu_word *slot = slots, *end = slots + count, *last = NULL;

	for (uint32_t i = count; last_flags && !last && i--;)
		last = is_mark(slots[i]) ? &slots[i] : NULL;
	for (;;) {
		const prof_gpu_word *stop =
			writer->anchor.rate ? skip_marks(slot, end) : slot;
		bool paired = starts_two(stop, end, PROF_GPU_CYCLES);

		if (paired && writer->anchor.rate)
			prof_gpu_anchor_aim(&gpu->clock, &writer->anchor, stop);
		if (stop != slot)
			put_stretch(gpu, writer, slot, stop, last, last_flags);
		slot = stop;
		if (!paired)
			break;
		prof_gpu_anchor_move(&gpu->clock, &writer->anchor, slot);
		slot += 2;
	}
	if (last_flags && !last && writer->depth)
		put(gpu, &writer->mark, writer->mark.time,
		    PROF_GPU_MARK_EXIT | last_flags, 0, writer->depth, 0);
	return slot - slots;
}

/*
 * Says again which spans the warps are in, where the flight recorder may soon
 * have overwritten that, or the stream has dropped records.
 */
void prof_gpu_restate(struct prof_gpu *gpu)
{
	const uint64_t age = gpu->keep_records / 2, now = gpu->published;
	const bool all = gpu->gap;

	if (!all && (!age || now - gpu->restated < age / 2))
		return;
	gpu->gap = false;
	for (uint32_t i = 0; i < gpu->first[2] && !gpu->gap; i++) {
		struct prof_gpu_writer *writer = gpu->chunks[i].writer;

		if (!writer || (!all && now - writer->stated < age))
			continue;
		writer->stated = gpu->published;
		for (uint32_t at = 0;
		     at < MIN(writer->depth, PROF_GPU_RESTATED); at++)
			put(gpu, &writer->mark, writer->open[at].time,
			    PROF_GPU_BEGIN | PROF_GPU_MARK_REPEATED |
				    writer->flags,
			    writer->open[at].name, at, 0);
	}
	gpu->restated = gpu->published;
}

/* On a lane of their own, so that a reader can tell them from the stream's. */
void prof_gpu_count_drops(struct prof_gpu *gpu, uint64_t marks)
{
	struct prof_lane *lane = &gpu->lanes[PROF_GPU_LANE_DROPS];

	if (!marks || !prof_lane_on(lane))
		return;
	lane->part.no_buffer += marks - 1;
	prof_part_drop(&lane->part, &lane->source, false);
}
