// SPDX-License-Identifier: MIT
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/error.h"
#include "sink/scan.h"

#define READ_AHEAD ((size_t)128 << 10)
#define READ_AFTER_SKIP 256
/* A smaller buffer costs less to read than to skip. */
#define LEAST_SKIPPED 2048
#define WASTE_ALLOWED (4ULL * PROF_MAX_PAYLOAD)

/* Points @data at the @size bytes at @offset, which the file must hold. */
static int view(struct prof_scan *scan, uint64_t offset, size_t size,
		uint8_t **data)
{
	size_t want =
		MIN(size + (scan->ahead ?: READ_AHEAD), scan->end - offset);
	uint64_t window_end = scan->window_at + scan->window_size;
	size_t have = 0;

	if (offset >= scan->window_at && offset < window_end) {
		*data = scan->window + (offset - scan->window_at);
		have = window_end - offset;
		if (have >= size)
			return 0;
		memmove(scan->window, *data, have);
	}
	scan->ahead = scan->ahead < READ_AHEAD / 8 ? 8 * scan->ahead : 0;
	scan->window_at = offset;
	scan->window_size = have;
	if (!scan->window || want > scan->capacity) {
		uint8_t *grown = realloc(scan->window, want);

		if (!grown)
			return prof_fail(-ENOMEM, "out of memory reading %s",
					 scan->path);
		scan->window = grown;
		scan->capacity = want;
	}
	*data = scan->window;
	while (scan->window_size < size) {
		ssize_t got = pread(scan->fd, *data + scan->window_size,
				    want - scan->window_size,
				    (off_t)(offset + scan->window_size));

		if (got > 0)
			scan->window_size += got;
		else if (!got)
			return prof_fail(-EIO, "%s shrank while it was read",
					 scan->path);
		else if (errno != EINTR)
			return prof_fail(-errno, "cannot read %s: %m",
					 scan->path);
	}
	return 0;
}

/* What a capture looks like once a well-meaning tool has been at it. */
static int refuse_foreign(const struct prof_scan *scan, const uint8_t *data,
			  size_t size)
{
	static const struct {
		const char *magic;
		const char *tool;
	} wrappers[] = {
		{ "\x1f\x8b", "gzip" },
		{ "\x28\xb5\x2f\xfd", "zstd" },
		{ "\3757zXZ", "xz" },
		{ "BZh", "bzip2" },
	};

	for (size_t i = 0; i < sizeof(wrappers) / sizeof(*wrappers); i++) {
		const char *tool = wrappers[i].tool;
		size_t length = strlen(wrappers[i].magic);

		if (size >= length && !memcmp(data, wrappers[i].magic, length))
			return prof_fail(-EBADMSG,
					 "%s is compressed with %s: unpack it with '%s -d', or pipe it in, as in '%s -dc FILE | profring report -'",
					 scan->path, tool, tool, tool);
	}
	return prof_fail(-EBADMSG, "%s is not a profring capture", scan->path);
}

static int check_header(struct prof_scan *scan)
{
	struct prof_file_header header;
	size_t size = MIN(sizeof(header), scan->end);
	uint8_t *data;
	int err;

	if (!size)
		return prof_fail(-EBADMSG, "%s is empty, not a capture",
				 scan->path);
	err = view(scan, 0, size, &data);
	if (err)
		return err;
	if (memcmp(data, PROF_CAPTURE_MAGIC, MIN(size, sizeof(header.magic))) !=
	    0)
		return refuse_foreign(scan, data, size);
	if (size < sizeof(header))
		return prof_fail(-EBADMSG, "%s is cut off inside its header",
				 scan->path);
	memcpy(&header, data, size);
	if (!header.version || header.check != prof_head_check(&header))
		return prof_fail(-EBADMSG, "%s has a damaged header",
				 scan->path);
	if (header.version > PROF_PACKED_VERSION)
		return prof_fail(-EPROTONOSUPPORT,
				 "%s has format version %u, and this profring reads up to %u: use a newer profring",
				 scan->path, header.version,
				 PROF_PACKED_VERSION);
	scan->version = header.version;
	return 0;
}

int prof_scan_open(struct prof_scan *scan, int fd, const char *path,
		   uint64_t end)
{
	int err;

	*scan = (struct prof_scan){
		.path = path,
		.fd = fd,
		.end = end,
		.at = sizeof(struct prof_file_header),
	};
	err = check_header(scan);
	if (err)
		prof_scan_close(scan);
	return err;
}

void prof_scan_close(struct prof_scan *scan)
{
	free(scan->window);
	scan->window = NULL;
	prof_unpacker_free(scan->unpacker);
	scan->unpacker = NULL;
	scan->pack.count = 0;
}

/* Moves to the first valid header from @offset on, or else to the end. */
static int resynchronise(struct prof_scan *scan, uint64_t offset)
{
	struct prof_frame frame;
	uint8_t *data, *next;
	size_t left;

	for (; scan->end - offset >= sizeof(frame); offset++) {
		int err = view(scan, offset, sizeof(frame), &data);

		if (err)
			return err;
		memcpy(&frame, data, sizeof(frame));
		if (prof_frame_valid(&frame)) {
			scan->at = offset;
			return 0;
		}
		/* On to just before the next byte at hand that could begin one. */
		left = scan->window_at + scan->window_size - offset - 1;
		next = memchr(data + 1, PROF_FRAME_MAGIC & 0xff, left);
		offset += next ? (size_t)(next - data) - 1 : left;
	}
	scan->at = scan->end;
	return 0;
}

/* Slides a payload back over its header, which has been copied out. */
static const uint8_t *align_payload(uint8_t *payload, size_t size)
{
	uint8_t *aligned = payload - (uintptr_t)payload % 16;

	if (aligned != payload)
		memmove(aligned, payload, size);
	return aligned;
}

bool prof_scan_skip(struct prof_scan *scan, uint64_t offset, uint64_t size)
{
	if (scan->at != offset || scan->pack.next < scan->pack.count)
		return false;
	scan->at += size;
	scan->ahead = READ_AFTER_SKIP;
	return true;
}

/* Returns PROF_PIECE_CHUNK if it has taken a delivered buffer by its head alone. */
static int take_head(struct prof_scan *scan, struct prof_piece *piece)
{
	struct prof_buffer_head head;
	uint8_t *data;
	int err;

	if (!scan->heads_only || piece->frame.type != PROF_FRAME_BUFFER ||
	    piece->frame.size < LEAST_SKIPPED)
		return 0;
	err = view(scan, scan->at, sizeof(head), &data);
	if (err)
		return err;
	memcpy(&head, data, sizeof(head));
	if (head.buffer.flags)
		return 0;
	piece->head_only = true;
	piece->payload = data + sizeof(head.frame);
	prof_scan_skip(scan, scan->at, piece->size);
	return PROF_PIECE_CHUNK;
}

static int next_stored(struct prof_scan *scan, struct prof_piece *piece)
{
	const struct prof_frame *frame = &piece->frame;
	uint64_t left = scan->end - scan->at;
	uint64_t skip = 1;
	bool torn = false;
	uint8_t *data;
	int err;

	piece->offset = scan->at;
	piece->inner = 0;
	piece->head_only = false;
	piece->size = left;
	if (left < sizeof(*frame)) {
		scan->at = scan->end;
		return left ? PROF_PIECE_TORN : 0;
	}
	err = view(scan, scan->at, sizeof(*frame), &data);
	if (err)
		return err;
	memcpy(&piece->frame, data, sizeof(*frame));
	if (prof_frame_valid(frame)) {
		piece->size = sizeof(*frame) + frame->size;
		torn = piece->size > left;
		if (!torn) {
			err = take_head(scan, piece) ?:
				      view(scan, scan->at, piece->size, &data);
			if (err)
				return err;
			data += sizeof(*frame);
		}
		if (!torn &&
		    prof_crc32c(0, data, frame->size) == frame->payload_check) {
			piece->payload =
				frame->type != PROF_FRAME_BUFFER ||
						scan->checks_only ?
					data :
					align_payload(data, frame->size);
			scan->at += piece->size;
			return PROF_PIECE_CHUNK;
		}
		/* Headers within headers must not cost the square of the file. */
		scan->wasted += torn ? 0 : frame->size;
		if (!torn && scan->wasted > WASTE_ALLOWED + 2 * scan->at)
			skip = piece->size;
	}

	/* Not by the header's size: a later chunk may have cut this one short. */
	err = resynchronise(scan, scan->at + skip);
	if (err)
		return err;
	piece->size = scan->at - piece->offset;
	return torn && scan->at == scan->end ? PROF_PIECE_TORN :
					       PROF_PIECE_DAMAGED;
}

static int next_packed(struct prof_scan *scan, struct prof_piece *piece)
{
	struct prof_pack_place *pack = &scan->pack;
	const struct prof_unpacked *chunk = &pack->chunks[pack->next++];

	*piece = (struct prof_piece){
		.offset = pack->offset,
		.size = pack->size,
		.inner = pack->next,
		.head_only = scan->heads_only &&
			     chunk->type == PROF_FRAME_BUFFER,
		.frame = { .type = chunk->type,
			   .stream = pack->stream,
			   .size = chunk->size },
		.payload = chunk->payload,
	};
	return PROF_PIECE_CHUNK;
}

static int expand(struct prof_scan *scan, const struct prof_piece *piece)
{
	struct prof_pack_place *pack = &scan->pack;
	int count = -ENOMEM;

	*pack = (struct prof_pack_place){ .fd = scan->fd,
					  .offset = piece->offset,
					  .size = piece->size,
					  .stream = piece->frame.stream };
	scan->unpacker = scan->unpacker ?: prof_unpacker_new();
	if (scan->unpacker)
		count = prof_unpack(scan->unpacker, piece->payload,
				    piece->frame.size,
				    scan->heads_only  ? PROF_UNPACK_HEADS :
				    scan->checks_only ? PROF_UNPACK_CHECKED :
							PROF_UNPACK_ALL,
				    &pack->chunks);
	if (count == -ENOMEM)
		return prof_fail(count, "out of memory reading %s", scan->path);
	pack->count = MAX(count, 0);
	return 0;
}

int prof_scan_next(struct prof_scan *scan, struct prof_piece *piece)
{
	int ret;

	if (scan->pack.next < scan->pack.count)
		return next_packed(scan, piece);
	ret = next_stored(scan, piece);
	if (ret != PROF_PIECE_CHUNK || piece->frame.type != PROF_FRAME_PACK ||
	    !scan->unpacks || scan->version < PROF_PACKED_VERSION)
		return ret;
	ret = expand(scan, piece);
	if (ret || !scan->pack.count)
		return ret ?: PROF_PIECE_DAMAGED;
	return next_packed(scan, piece);
}

int prof_scan_fetch(struct prof_scan *scan, int fd, const char *path,
		    struct prof_piece *piece)
{
	struct prof_pack_place *pack = &scan->pack;
	uint32_t inner = piece->inner;
	int ret;

	/* The runs that share a PACK ask for their ledgers one after another. */
	if (!inner || !pack->count || pack->fd != fd ||
	    pack->offset != piece->offset) {
		scan->fd = fd;
		scan->path = path;
		scan->at = piece->offset;
		scan->end = piece->offset + piece->size;
		scan->window_size = 0;
		ret = next_stored(scan, piece);
		if (ret != PROF_PIECE_CHUNK || !inner)
			return ret;
		ret = expand(scan, piece);
		if (ret)
			return ret;
	}
	if (inner > pack->count)
		return PROF_PIECE_DAMAGED;
	pack->next = inner - 1;
	return next_packed(scan, piece);
}
