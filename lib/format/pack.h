/* SPDX-License-Identifier: MIT */
/*
 * A PACK holds other chunks, compressed. Its buffers' records form a table for
 * each kind, whose columns are differenced and then split into planes of bytes.
 */
#ifndef PROF_FORMAT_PACK_H
#define PROF_FORMAT_PACK_H

#include "format/decode.h"
#include "format/encode.h"

#define PROF_PACK_CHUNKS 1024U
#define PROF_PACK_TABLES (1 + PROF_MAX_KINDS) /* the first has buffers' heads */
#define PROF_PACK_COLUMNS 256U
#define PROF_PACK_RATIO 1024U /* the most that a payload expands by */
#define PROF_PACK_PLAIN_ROWS 2U /* that a table begins with */
#define PROF_PACK_SLACK \
	8U /* after a table, as each access takes so many bytes */

/* One of over 8 bytes is no number, and is stored as it is. */
struct prof_pack_column {
	uint32_t size;
	uint32_t planes;
	uint32_t distance; /* back to the number that it differs from, or 0 */
};

static inline uint64_t prof_pack_load(const uint8_t *at)
{
	uint64_t value;

	memcpy(&value, at, sizeof(value));
	return value;
}

struct prof_packer;

/* Null with no memory. @stream outlives it. */
struct prof_packer *prof_packer_new(const struct prof_description *stream);
void prof_packer_free(struct prof_packer *packer);

/*
 * Takes a chunk, whose payload lies in two parts: for a buffer, its head and its
 * records. They must stay until the flush. Either call may append to @out.
 */
void prof_packer_add(struct prof_packer *packer, const void *chunk,
		     const void *records, struct prof_bytes *out);
void prof_packer_flush(struct prof_packer *packer, struct prof_bytes *out);

struct prof_unpacked {
	uint32_t type;
	uint32_t size;
	/* Aligned to 16 if all was expanded. Else a buffer may have only its head. */
	const uint8_t *payload;
};

/* How much of a PACK is expanded. */
enum prof_unpack_depth {
	PROF_UNPACK_ALL,
	PROF_UNPACK_CHECKED, /* all but records, which are seen to be there */
	PROF_UNPACK_HEADS, /* likewise, but nothing is seen of them */
};

struct prof_unpacker;

struct prof_unpacker *prof_unpacker_new(void);
void prof_unpacker_free(struct prof_unpacker *unpacker);

/*
 * Expands an untrusted payload. Returns how many @chunks it holds, which last
 * until the next call; or -EBADMSG or -ENOMEM, with no message.
 */
int prof_unpack(struct prof_unpacker *unpacker, const uint8_t *payload,
		size_t size, enum prof_unpack_depth depth,
		const struct prof_unpacked **chunks);

#endif /* PROF_FORMAT_PACK_H */
