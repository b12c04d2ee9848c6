/* SPDX-License-Identifier: MIT */
/* Finds the chunks of a file, and its way past damage, in bounded memory. */
#ifndef PROF_SINK_SCAN_H
#define PROF_SINK_SCAN_H

#include "format/pack.h"

struct prof_pack_place {
	int fd;
	uint64_t offset;
	uint64_t size;
	uint64_t stream;
	const struct prof_unpacked *chunks;
	uint32_t count;
	uint32_t next;
};

struct prof_scan {
	const char *path;
	int fd;
	uint64_t end; /* of the file, or of as much as is to be read */
	uint64_t at; /* of the next piece */
	uint8_t *window;
	size_t capacity;
	uint64_t window_at;
	size_t window_size;
	size_t ahead; /* bytes to read beyond what is needed; 0 for many */
	uint64_t wasted; /* bytes of payloads that failed their checksums */

	/* Set after opening, to be given a PACK's chunks in its place. */
	bool unpacks;
	bool heads_only; /* likewise, to leave large buffers' records unread */
	bool checks_only; /* likewise, if no payload's records are looked at */
	uint32_t version;
	struct prof_unpacker *unpacker;
	struct prof_pack_place pack; /* the last one that was expanded */
};

enum prof_piece_type {
	PROF_PIECE_CHUNK = 1,
	PROF_PIECE_DAMAGED,
	PROF_PIECE_TORN,
};

struct prof_piece {
	uint64_t offset;
	uint64_t size;
	uint32_t inner; /* its number in the PACK that lies there, from 1; or 0 */
	bool head_only; /* a buffer with no records behind its head, and unchecked */
	/* Of a chunk. The payload lasts until the next piece. Records in it are aligned to 16. */
	struct prof_frame frame;
	const uint8_t *payload;
};

/* Checks the file's header. The scan borrows @fd and @path. */
int prof_scan_open(struct prof_scan *scan, int fd, const char *path,
		   uint64_t end);
void prof_scan_close(struct prof_scan *scan);

/*
 * Reads one piece again, by its @offset, @size and @inner, with a scan that is
 * zeroed or has done no other thing. Returns as prof_scan_next().
 */
int prof_scan_fetch(struct prof_scan *scan, int fd, const char *path,
		    struct prof_piece *piece);

/* Passes over the piece at @offset, if that is the next. */
bool prof_scan_skip(struct prof_scan *scan, uint64_t offset, uint64_t size);

/* Returns the piece's type, 0 at the end, or a negative errno. */
int prof_scan_next(struct prof_scan *scan, struct prof_piece *piece);

#endif /* PROF_SINK_SCAN_H */
