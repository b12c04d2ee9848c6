/* SPDX-License-Identifier: MIT */
/*
 * What a file that begins in mid-stream has to say first: the description, the
 * names, some clock pairs and the open runs. It learns them from the chunks that
 * pass. One thread at a time uses it.
 */
#ifndef PROF_SINK_PREFACE_H
#define PROF_SINK_PREFACE_H

#include <sys/queue.h>
#include <sys/uio.h>

#include "base/map.h"
#include "format/encode.h"

#define PROF_PREFACE_CLOCKS 3U /* the first pair, and the latest */

/* Chunks end to end in the first part; or a buffer's head, and its records. */
struct prof_entry {
	struct iovec part[2];
	int err; /* why it was not written */
};

static inline size_t prof_entry_size(const struct prof_entry *entry)
{
	return entry->part[0].iov_len + entry->part[1].iov_len;
}

/* Steps through an entry's chunks, from @at = 0. Null after the last. */
const uint8_t *prof_entry_next(const struct prof_entry *entry, size_t *at,
			       struct prof_frame *frame);

struct prof_preface {
	const struct prof_bytes *description;
	uint64_t segment; /* the number of the one that is being written */
	uint64_t capped_size; /* of a segment that a cap will drop, less its preface */
	uint64_t runs; /* the highest serial */
	bool begun; /* there has been an output */
	bool strayed; /* buffers have passed since, with none */
	struct prof_map names; /* table, value: its chunk */
	struct prof_map open; /* serial: its chunk */
	struct prof_kept *clocks[PROF_PREFACE_CLOCKS];

	TAILQ_HEAD(, prof_kept) kept; /* all of those, in their order */
};

/* @description outlives it. */
void prof_preface_init(struct prof_preface *preface,
		       const struct prof_bytes *description);
void prof_preface_free(struct prof_preface *preface);

/* @entry has been written, or has failed to be. False with no memory. */
bool prof_preface_note(struct prof_preface *preface,
		       const struct prof_entry *entry);

/* Appends all but the description. */
void prof_preface_recite(const struct prof_preface *preface,
			 struct prof_bytes *bytes);

/* Appends the BOUNDARY that lies before segment @number. */
void prof_preface_boundary(const struct prof_preface *preface,
			   struct prof_bytes *bytes, uint64_t number,
			   uint32_t flags);

#endif /* PROF_SINK_PREFACE_H */
