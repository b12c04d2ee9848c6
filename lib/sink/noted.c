// SPDX-License-Identifier: MIT
#include <string.h>
#include <sys/param.h>

#include "format/decode.h"
#include "sink/noted.h"

#define HEAD sizeof(struct prof_frame)

static size_t size_of(const uint8_t *chunk)
{
	struct prof_frame frame;

	memcpy(&frame, chunk, HEAD);
	return HEAD + frame.size;
}

/* A payload begins with its table and its value. */
static bool same_value(const uint8_t *chunk, const uint8_t *other)
{
	struct prof_cursor cursor = { chunk + HEAD, chunk + size_of(chunk) };

	prof_get_text(&cursor);
	prof_get(&cursor);
	return size_of(other) >= (size_t)(cursor.at - chunk) &&
	       !memcmp(chunk + HEAD, other + HEAD, cursor.at - chunk - HEAD);
}

/*
 * Drops the older names of @chunk's value. The newest of them stays, for the
 * records from just before, if the others free @lack bytes. Returns where the
 * first change is.
 */
static size_t drop_older(struct prof_bytes *kept, const uint8_t *chunk,
			 size_t lack)
{
	size_t first = kept->size, last = 0, freed = 0, to, size;

	for (size_t at = 0; at < kept->size; at += size_of(kept->data + at)) {
		if (!same_value(chunk, kept->data + at))
			continue;
		if (first < at)
			freed += size_of(kept->data + last);
		first = MIN(first, at);
		last = at;
	}
	to = first;
	for (size_t at = first; at < kept->size; at += size) {
		size = size_of(kept->data + at);
		if (same_value(chunk, kept->data + at) &&
		    (at != last || freed < lack))
			continue;
		memmove(kept->data + to, kept->data + at, size);
		to += size;
	}
	kept->size = to;
	return first;
}

static void add(struct prof_bytes *kept, struct prof_journal *journal,
		size_t room, const uint8_t *chunk)
{
	size_t base = journal->used - kept->size, from = kept->size;
	size_t size = size_of(chunk);

	if (journal->used + size > room)
		from = drop_older(kept, chunk, journal->used + size - room);
	if (base + kept->size + size <= room)
		prof_bytes_add(kept, chunk, size);
	/* With no memory, no name is better than an old one. */
	if (kept->failed) {
		prof_bytes_clear(kept);
		from = 0;
	}
	prof_journal_rewind(journal, base + from);
	if (from < kept->size)
		prof_journal_add(journal, &(struct prof_bytes){
						  .data = kept->data + from,
						  .size = kept->size - from });
}

void prof_noted_add(struct prof_noted *noted, struct prof_journal *journal,
		    size_t room, const struct prof_bytes *chunks)
{
	for (size_t at = 0; !chunks->failed && at < chunks->size;
	     at += size_of(chunks->data + at))
		add(&noted->chunks, journal, room, chunks->data + at);
}
