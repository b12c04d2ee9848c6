// SPDX-License-Identifier: MIT
/*
 * Reads a buffer's committed records beside its producer and its drain, with no
 * lock. A buffer is written again only after it has been marked done, and gets a
 * new header first. So a copy is sound if, after it, neither has happened.
 */
#include <string.h>

#include <profring/layout.h>

#include "core/internal.h"

#ifdef PROF_TSAN
/* The copy may race with the buffer's next use, and is then thrown away. */
void AnnotateIgnoreReadsBegin(const char *file, int line);
void AnnotateIgnoreReadsEnd(const char *file, int line);
#define racy_reads_begin() AnnotateIgnoreReadsBegin(__FILE__, __LINE__)
#define racy_reads_end() AnnotateIgnoreReadsEnd(__FILE__, __LINE__)
#else
#define racy_reads_begin() ((void)0)
#define racy_reads_end() ((void)0)
#endif

/* A token has the low bits of its run's serial above its slot. */
#define TOKEN_SERIALS ((UINT32_MAX / PROF_MAX_RUNS) + 1ULL)

static uint64_t records_at(struct prof_core *core, uint32_t index)
{
	return (const uint8_t *)core->bufs[index].view.records -
	       core->link->base;
}

static int read_header(struct prof_core *core, uint32_t index,
		       struct prof_buffer_header *header)
{
	return prof_read_aside(core, header,
			       records_at(core, index) - sizeof(*header),
			       offsetof(struct prof_buffer_header, reserved));
}

static bool is_done(struct prof_core *core, const struct prof_preview *preview)
{
	struct prof_done_mark *mark = &core->done[preview->index];

	return prof_get_acquire(&mark->valid) &&
	       prof_get_acquire(&mark->lane) == preview->header.lane &&
	       (uint32_t)prof_get_acquire(&mark->seq) == preview->header.seq;
}

/* A run that was retired unfinished has left only its token. 0 for no run. */
static uint64_t serial_of(struct prof_core *core, uint32_t token, uint64_t id)
{
	struct prof_run *run = prof_run_enter(core, token);
	uint64_t begun = prof_get(&core->stats->runs_begun);
	uint64_t back = (begun - token / PROF_MAX_RUNS) % TOKEN_SERIALS;
	uint64_t serial = back < begun ? begun - back : 0;

	if (run) {
		serial = run->id == id ? run->serial : 0;
		prof_run_leave(core, run);
	}
	return serial;
}

int prof_preview_take(struct prof_core *core, uint32_t index,
		      struct prof_preview *preview)
{
	const struct prof_buffer_header *header = &preview->header;
	const struct prof_kind_shape *shape;
	struct prof_lane_state *lane;
	uint64_t claimed;
	uint32_t kind;
	int err;

	if (index >= prof_get_acquire(&core->nr_bufs))
		return 0;
	preview->index = index;
	err = read_header(core, index, &preview->header);
	if (err)
		return err;
	kind = core->bufs[index].view.kind;
	shape = &core->layout.shape.kind[kind];
	if (!prof_header_tells(&core->layout, kind, index, header) ||
	    is_done(core, preview))
		return 0;
	lane = &core->lanes[header->lane];
	/* What a quarantine has counted as lost stays so. */
	if (prof_quarantined(prof_lane_queue(core, lane)) &&
	    !prof_get(&core->gone))
		return 0;

	claimed = prof_get(&lane->claimed);
	preview->view = (struct prof_buffer){
		.count = header->count,
		.record_size = shape->record_size,
		.kind = kind,
		.lane = header->lane,
		.queue = prof_get(&lane->queue),
		.run = prof_join(header->run),
		.serial =
			serial_of(core, header->token, prof_join(header->run)),
		.seq = claimed + (int32_t)(header->seq - (uint32_t)claimed),
		.dropped = header->dropped,
	};
	return 1;
}

int prof_preview_copy(struct prof_core *core,
		      const struct prof_preview *preview, uint32_t first,
		      void *to)
{
	const size_t each = preview->view.record_size;
	struct prof_buffer_header after;
	int err;

	racy_reads_begin();
	err = prof_read_aside(core, to,
			      records_at(core, preview->index) + first * each,
			      (preview->view.count - first) * each);
	racy_reads_end();
	err = err ?: read_header(core, preview->index, &after);
	if (err)
		return err;
	return !memcmp(&after, &preview->header,
		       offsetof(struct prof_buffer_header, count)) &&
	       after.count >= preview->header.count && !is_done(core, preview);
}

bool prof_lane_nth(struct prof_core *core, uint32_t number, uint32_t nth,
		   uint32_t *index)
{
	struct prof_lane_state *lane = &core->lanes[number];
	uint32_t seq = prof_get(&lane->claimed) + nth;

	*index = prof_free_slot_buffer(prof_get(&lane->ring[seq &
							    (lane->slots - 1)]),
				       seq);
	return nth < lane->slots && *index < PROF_MAX_BUFFERS;
}
