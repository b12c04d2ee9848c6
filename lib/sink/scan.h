/* SPDX-License-Identifier: MIT */
/* Finds the chunks of a file, and its way past damage, in bounded memory. */
#ifndef PROF_SINK_SCAN_H
#define PROF_SINK_SCAN_H

#include "format/format.h"

struct prof_scan {
	const char *path;
	int fd;
	uint64_t end; /* of the file, or of as much as is to be read */
	uint64_t at; /* of the next piece */
	uint8_t *window;
	size_t capacity;
	uint64_t window_at;
	size_t window_size;
	uint64_t wasted; /* bytes of payloads that failed their checksums */
};

enum prof_piece_type {
	PROF_PIECE_CHUNK = 1,
	PROF_PIECE_DAMAGED,
	PROF_PIECE_TORN,
};

struct prof_piece {
	uint64_t offset;
	uint64_t size;
	/* Of a chunk. The payload is aligned to 16, until the next piece. */
	struct prof_frame frame;
	const uint8_t *payload;
};

/* Checks the file's header. The scan borrows @fd and @path. */
int prof_scan_open(struct prof_scan *scan, int fd, const char *path,
		   uint64_t end);
void prof_scan_close(struct prof_scan *scan);

/* Turns a scan that is open or zeroed to @size bytes of any file. */
void prof_scan_aim(struct prof_scan *scan, int fd, const char *path,
		   uint64_t offset, uint64_t size);

/* Returns the piece's type, 0 at the end, or a negative errno. */
int prof_scan_next(struct prof_scan *scan, struct prof_piece *piece);

#endif /* PROF_SINK_SCAN_H */
