// SPDX-License-Identifier: MIT
#include <stdlib.h>
#include <sys/param.h>

#include "format/decode.h"
#include "sink/preface.h"

struct prof_kept {
	TAILQ_ENTRY(prof_kept) link;
	uint64_t records; /* of a run, that have been written */
	size_t size;
	uint8_t chunk[];
};

const uint8_t *prof_entry_next(const struct prof_entry *entry, size_t *at,
			       struct prof_frame *frame)
{
	const uint8_t *chunk = entry->part[0].iov_base;

	if (*at >= entry->part[0].iov_len)
		return NULL;
	chunk += *at;
	memcpy(frame, chunk, sizeof(*frame));
	*at += sizeof(*frame) + frame->size;
	return chunk;
}

void prof_preface_init(struct prof_preface *preface,
		       const struct prof_bytes *description)
{
	*preface = (struct prof_preface){ .description = description };
	TAILQ_INIT(&preface->kept);
}

void prof_preface_free(struct prof_preface *preface)
{
	struct prof_kept *kept, *next;

	for (kept = TAILQ_FIRST(&preface->kept); kept; kept = next) {
		next = TAILQ_NEXT(kept, link);
		free(kept);
	}
	prof_map_free(&preface->names);
	prof_map_free(&preface->open);
}

static struct prof_kept *as_kept(uint64_t value)
{
	return (struct prof_kept *)(uintptr_t)value;
}

static void forget(struct prof_preface *preface, struct prof_kept *kept)
{
	if (kept)
		TAILQ_REMOVE(&preface->kept, kept, link);
	free(kept);
}

static struct prof_kept *keep(struct prof_preface *preface,
			      const uint8_t *chunk, size_t size)
{
	struct prof_kept *kept = malloc(sizeof(*kept) + size);

	if (!kept)
		return NULL;
	*kept = (struct prof_kept){ .size = size };
	memcpy(kept->chunk, chunk, size);
	TAILQ_INSERT_TAIL(&preface->kept, kept, link);
	return kept;
}

/* @slot is a map's, or null with no memory. */
static bool replace(struct prof_preface *preface, uint64_t *slot,
		    const uint8_t *chunk, size_t size)
{
	if (!slot)
		return false;
	forget(preface, as_kept(*slot));
	*slot = (uintptr_t)keep(preface, chunk, size);
	return *slot;
}

static bool note_clock(struct prof_preface *preface, const uint8_t *chunk,
		       size_t size)
{
	struct prof_kept **slot = preface->clocks;

	if (*slot) {
		forget(preface, slot[1]);
		for (slot++; slot < &preface->clocks[PROF_PREFACE_CLOCKS - 1];
		     slot++)
			slot[0] = slot[1];
	}
	*slot = keep(preface, chunk, size);
	return *slot;
}

/* A copy of a buffer that is still with its producer is in no ledger yet. */
static void count(struct prof_preface *preface, const uint8_t *payload)
{
	struct prof_stored_buffer buffer;
	const uint64_t *run;

	memcpy(&buffer, payload, sizeof(buffer));
	run = prof_map_find(&preface->open, buffer.serial, 0);
	if (run && *run && !(buffer.flags & PROF_BUFFER_SALVAGED))
		as_kept(*run)->records += buffer.count;
}

static bool note_chunk(struct prof_preface *preface, const uint8_t *chunk,
		       const struct prof_frame *frame)
{
	size_t size = sizeof(*frame) + frame->size;
	struct prof_cursor cursor = { .at = chunk + sizeof(*frame),
				      .end = chunk + size };
	uint64_t key;

	switch (frame->type) {
	case PROF_FRAME_NAME:
		key = prof_hash_text(prof_get_text(&cursor));
		return replace(preface,
			       prof_map_insert(&preface->names, key,
					       prof_get(&cursor)),
			       chunk, size);
	case PROF_FRAME_CLOCK:
		return note_clock(preface, chunk, size);
	case PROF_FRAME_RUN_BEGIN:
		key = prof_get(&cursor);
		preface->runs = MAX(preface->runs, key);
		return replace(preface, prof_map_insert(&preface->open, key, 0),
			       chunk, size);
	case PROF_FRAME_RUN_END:
		key = prof_get(&cursor);
		forget(preface, as_kept(prof_map_take(&preface->open, key, 0)));
		return true;
	default:
		return true;
	}
}

bool prof_preface_note(struct prof_preface *preface,
		       const struct prof_entry *entry)
{
	struct prof_frame frame;
	const uint8_t *chunk;
	bool kept = true;
	size_t at = 0;

	while ((chunk = prof_entry_next(entry, &at, &frame))) {
		if (frame.type != PROF_FRAME_BUFFER)
			kept &= note_chunk(preface, chunk, &frame);
		else if (!entry->err)
			count(preface, chunk + sizeof(frame));
	}
	return kept;
}

void prof_preface_recite(const struct prof_preface *preface,
			 struct prof_bytes *bytes)
{
	const struct prof_kept *kept;

	TAILQ_FOREACH(kept, &preface->kept, link)
		prof_bytes_add(bytes, kept->chunk, kept->size);
}

void prof_preface_boundary(const struct prof_preface *preface,
			   struct prof_bytes *bytes, uint64_t number,
			   uint32_t flags)
{
	const struct prof_map *open = &preface->open;
	size_t start = prof_chunk_begin(bytes);

	prof_put_number(bytes, number);
	prof_put_number(bytes, flags);
	prof_put_number(bytes, preface->runs);
	prof_put_number(bytes, open->count);
	for (size_t i = 0; i < open->capacity; i++) {
		const struct prof_kept *run = as_kept(open->slots[i].value);

		if (!open->slots[i].used)
			continue;
		prof_put_number(bytes, open->slots[i].key[0]);
		prof_put_number(bytes, run ? run->records : 0);
	}
	prof_chunk_end(bytes, start, PROF_FRAME_BOUNDARY);
}
