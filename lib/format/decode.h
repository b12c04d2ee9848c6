/* SPDX-License-Identifier: MIT */
/* Takes the payloads of chunks apart. They are untrusted. */
#ifndef PROF_FORMAT_DECODE_H
#define PROF_FORMAT_DECODE_H

#include "format/format.h"

/* Past the end or after nonsense, each call gives 0 or "", and sets @bad. */
struct prof_cursor {
	const uint8_t *at;
	const uint8_t *end;
	bool bad;
};

uint64_t prof_get(struct prof_cursor *cursor);
uint64_t prof_get_count(struct prof_cursor *cursor);
const char *prof_get_text(struct prof_cursor *cursor);
/* A name and the whole name that may follow it: the longer of the two. */
const char *prof_get_label(struct prof_cursor *cursor);
void prof_get_counts(struct prof_cursor *cursor, struct prof_counts *counts);

/* All of a RUN_END but its lanes' counts. Returns its time. */
uint64_t prof_get_ledger(struct prof_cursor *cursor,
			 struct prof_ledger *ledger);

/* A stream's description, and all that it points to. */
struct prof_description {
	struct prof_capture_stream stream;
	uint32_t first_lane[PROF_MAX_KINDS + 1];
	struct prof_kind *kinds;
	uint8_t *payload;
};

/* 0, -EBADMSG or -ENOMEM, with no message. */
int prof_description_decode(struct prof_description *description, uint64_t id,
			    const uint8_t *payload, size_t size);
void prof_description_free(struct prof_description *description);

/* False if the payload is no buffer of this stream. */
bool prof_decode_buffer(const struct prof_description *description,
			const uint8_t *payload, size_t size,
			struct prof_buffer *buffer);

/* The same for a SEQUEL, whose records follow the @first of their buffer. */
bool prof_decode_sequel(const struct prof_description *description,
			const uint8_t *payload, size_t size,
			struct prof_buffer *buffer, uint32_t *first);

#endif /* PROF_FORMAT_DECODE_H */
