/* SPDX-License-Identifier: MIT */
/* The bytes of a capture. docs/capture.md is their specification. */
#ifndef PROF_FORMAT_FORMAT_H
#define PROF_FORMAT_FORMAT_H

#include <string.h>

#include <profring/capture.h>

#include "base/crc32c.h"

#define PROF_PLAIN_VERSION 1U
#define PROF_PACKED_VERSION 2U /* it may have PACKs */

struct prof_file_header {
	char magic[8];
	uint32_t version;
	uint32_t check;
};

#define PROF_FRAME_MAGIC 0x4b4843f7U /* 0xf7 "CHK" */
#define PROF_MAX_PAYLOAD (8U << 20)

enum prof_frame_type {
	PROF_FRAME_STREAM = 1,
	PROF_FRAME_NAME,
	PROF_FRAME_CLOCK,
	PROF_FRAME_RUN_BEGIN,
	PROF_FRAME_BUFFER,
	PROF_FRAME_RUN_END,
	PROF_FRAME_RUN_TOTALS, /* salvage's RUN_END: only the producer's part */
	PROF_FRAME_OVERWRITTEN,
	PROF_FRAME_CLOSE,
	PROF_FRAME_SALVAGE_END,
	PROF_FRAME_SEQUEL, /* further records of a partial buffer */
	PROF_FRAME_BOUNDARY, /* between two segments, and stored in both */
	PROF_FRAME_PACK, /* other chunks, compressed: see pack.h */
	PROF_FRAME_TYPES
};

#define PROF_BOUNDARY_END (1U << 0) /* it ends the earlier segment */
#define PROF_BOUNDARY_TRUNCATED \
	(1U << 1) /* that was cut from under its writer */

/* The header of each chunk of a file. struct prof_chunk is one of a pool. */
struct prof_frame {
	uint32_t magic;
	uint32_t type;
	uint64_t stream;
	uint32_t size; /* of the payload, which follows */
	uint32_t payload_check;
	uint32_t reserved;
	uint32_t check;
};

/* The start of a buffer's payload. Its records follow. */
struct prof_stored_buffer {
	uint64_t run;
	uint64_t serial;
	uint64_t seq;
	uint64_t published;
	uint32_t lane;
	uint32_t count;
	uint32_t dropped;
	uint16_t queue;
	uint16_t flags;
};

#define PROF_STORED_FLAGS (PROF_BUFFER_SALVAGED | PROF_BUFFER_PARTIAL)

struct prof_buffer_head {
	struct prof_frame frame;
	struct prof_stored_buffer buffer;
};

/* The checksum of all that comes before a structure's member @check. */
#define prof_head_check(ptr) \
	prof_crc32c(0, ptr, offsetof(__typeof__(*(ptr)), check))

static inline bool prof_frame_valid(const struct prof_frame *frame)
{
	return frame->magic == PROF_FRAME_MAGIC &&
	       frame->size <= PROF_MAX_PAYLOAD &&
	       frame->check == prof_head_check(frame);
}

/* @label as it is stored in @room bytes, and a NUL. Returns @to. */
static inline char *prof_stored_label(char *to, uint32_t room,
				      const char *label)
{
	to[prof_label_cut(to, room, label, strlen(label))] = '\0';
	return to;
}

/* The members of struct prof_counts that are stored, taken as an array. */
#define PROF_STORED_COUNTS (PROF_CAUSE_SLOTS + 4)

#endif /* PROF_FORMAT_FORMAT_H */
