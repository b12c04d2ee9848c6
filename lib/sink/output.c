// SPDX-License-Identifier: MIT
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#include <profring/profring.h>

#include "base/error.h"
#include "format/pack.h"
#include "sink/folder.h"
#include "sink/output.h"

/* A segment's last chunk but the description: a BOUNDARY, or a CLOSE. */
#define END_ROOM(open_runs) (128 + 20 * ((open_runs) + PROF_MAX_ENTRIES))
/* Under a cap, segments that are cut by time take no more than this share. */
#define TIMED_SHARE 8U

struct prof_output {
	struct prof_target target;
	struct prof_preface *preface;
	struct prof_file *file;
	bool lasts;
	bool behind; /* the file lacks some of the preface */
	char path[PATH_MAX];

	struct prof_description description;
	struct prof_packer *packer; /* or null */
	struct prof_bytes packed;

	uint64_t limit; /* of this segment's size */
	uint64_t preface_size; /* of this segment */
	uint64_t since; /* its first entry, or 0 */

	int error;
	char message[PROF_MESSAGE_SIZE];
};

static bool rotates(const struct prof_output *output)
{
	return output->target.rotate_bytes || output->target.rotate_ns;
}

static int no_memory(const struct prof_output *output)
{
	return prof_fail(-ENOMEM, "out of memory writing %s", output->path);
}

static void warn(const struct prof_output *output, const char *format,
		 const char *text)
{
	char message[2 * PROF_MESSAGE_SIZE];

	snprintf(message, sizeof(message), format, text);
	if (output->target.warn)
		output->target.warn(output->target.context, message);
}

/* Keeps the first failure for the close, which may be weeks away. */
static int remember(struct prof_output *output, int err)
{
	if (!err || output->error)
		return err;
	output->error = err;
	snprintf(output->message, sizeof(output->message), "%s",
		 prof_last_error());
	return err;
}

static void pack(struct prof_output *output, const struct prof_entry *entries,
		 uint32_t count, struct prof_bytes *to)
{
	struct prof_frame frame;
	const uint8_t *chunk;

	for (const struct prof_entry *entry = entries; entry < entries + count;
	     entry++)
		for (size_t at = 0;
		     (chunk = prof_entry_next(entry, &at, &frame));)
			prof_packer_add(output->packer, chunk,
					entry->part[1].iov_base, to);
	prof_packer_flush(output->packer, to);
}

static void recite(struct prof_output *output, struct prof_bytes *to)
{
	struct prof_bytes plain = { .id = to->id };
	struct prof_entry entry;

	prof_preface_recite(output->preface, output->packer ? &plain : to);
	entry = (struct prof_entry){ .part = { { plain.data, plain.size } } };
	to->failed |= plain.failed;
	if (output->packer && !plain.failed)
		pack(output, &entry, 1, to);
	prof_bytes_free(&plain);
}

/* What segment @number begins with. The caller frees it. */
static struct prof_bytes introduce(struct prof_output *output, uint64_t number,
				   uint32_t flags)
{
	const struct prof_bytes *description = output->preface->description;
	struct prof_bytes bytes = { .id = description->id };

	prof_bytes_add(&bytes, description->data, description->size);
	if (number || rotates(output))
		prof_preface_boundary(output->preface, &bytes, number, flags);
	recite(output, &bytes);
	return bytes;
}

static uint64_t end_room(const struct prof_output *output)
{
	return output->preface->description->size +
	       END_ROOM(output->preface->open.count);
}

/*
 * Sets the segment's limit, and makes room for it to grow to that or to @size.
 * The next one's preface is written before the room for that is made.
 */
static void make_room(struct prof_output *output, uint64_t size)
{
	const struct prof_target *target = &output->target;
	uint64_t least = 2 * (output->preface_size + end_room(output));
	uint64_t cap = target->folder_bytes, limit = target->rotate_bytes;
	uint32_t live;

	if (cap) {
		limit = limit ? MIN(limit, cap / 2) : cap / TIMED_SHARE;
		live = prof_folder_prune(output->path, UINT64_MAX, 0);
		limit = MIN(limit, cap / 2 / MAX(live, 1));
	}
	output->limit = limit ? MAX(limit, least) : UINT64_MAX;
	if (cap)
		prof_folder_prune(output->path, cap - MIN(cap, least),
				  MAX(output->limit, size));
}

/* Other threads ask for these two. */
static void set_capped_size(struct prof_output *output)
{
	uint64_t size = output->limit - output->preface_size;

	__atomic_store_n(&output->preface->capped_size,
			 output->target.folder_bytes ? size : 0,
			 __ATOMIC_RELAXED);
}

static void set_segment(struct prof_output *output, uint64_t number)
{
	__atomic_store_n(&output->preface->segment, number, __ATOMIC_RELAXED);
}

static int add_segment(struct prof_output *output, uint64_t number,
		       struct prof_file **file)
{
	struct prof_bytes first = introduce(output, number, 0);
	int err = prof_folder_add(output->path, first.id,
				  output->target.flags & PROF_FILE_PACKED,
				  &first, file);

	prof_bytes_free(&first);
	if (err)
		return err;
	set_segment(output, number);
	output->preface_size = prof_file_size(*file);
	output->since = 0;
	output->behind = false;
	return 0;
}

/* The description goes in again, as all is lost without it. */
static void finish(struct prof_output *output, struct prof_file *file,
		   const struct prof_bytes *last)
{
	prof_file_bytes(file, output->preface->description);
	prof_file_bytes(file, last);
	remember(output, prof_file_close(file));
}

int prof_output_rotate(struct prof_output *output)
{
	struct prof_bytes last = { .id = output->packed.id };
	struct prof_file *old = output->file, *file;
	int err;

	if (!rotates(output))
		return prof_fail(-EINVAL,
				 "%s is one file, not a folder of segments",
				 output->path);
	err = add_segment(output, output->preface->segment + 1, &file);
	if (err)
		return err;
	/* In this order, so that a child that is forked meanwhile finds a file. */
	__atomic_store_n(&output->file, file, __ATOMIC_RELEASE);
	prof_preface_boundary(output->preface, &last, output->preface->segment,
			      PROF_BOUNDARY_END);
	finish(output, old, &last);
	prof_bytes_free(&last);
	make_room(output, 0);
	set_capped_size(output);
	return 0;
}

/* What is left of the file goes on as a new segment would. */
static int start_again(struct prof_output *output)
{
	uint64_t number = output->preface->segment + 1;
	struct prof_bytes first =
		introduce(output, number, PROF_BOUNDARY_TRUNCATED);
	int err = prof_file_restart(output->file, &first);

	set_segment(output, number);
	if (!err)
		warn(output,
		     "%s was truncated while it was written: it goes on as a capture of what follows",
		     prof_file_path(output->file));
	prof_bytes_free(&first);
	return err;
}

static int put(struct prof_output *output, const struct iovec *parts, int count)
{
	int err = prof_file_write(output->file, parts, count);

	if (prof_file_truncated(output->file))
		err = start_again(output) ?:
			      prof_file_write(output->file, parts, count);
	return err;
}

static bool is_due(const struct prof_output *output, uint64_t size,
		   uint64_t now)
{
	uint64_t age = output->target.rotate_ns;

	return prof_file_size(output->file) + size + end_room(output) >
		       output->limit ||
	       (age && output->since && now - output->since >= age);
}

/* Returns 1 if the entries are to be written in smaller lots. */
static int write_lot(struct prof_output *output,
		     const struct prof_entry *entries, uint32_t count)
{
	uint64_t now = rotates(output) ? prof_host_clock(PROF_CLOCK_MONOTONIC) :
					 0;
	struct prof_bytes *packed = &output->packed;
	struct iovec parts[2 * PROF_MAX_ENTRIES];
	int used = 0, err = 0;
	uint64_t size = 0;

	if (output->packer) {
		prof_bytes_clear(packed);
		pack(output, entries, count, packed);
		if (packed->failed)
			return no_memory(output);
		parts[used++] = (struct iovec){ packed->data, packed->size };
	}
	for (uint32_t i = 0; !output->packer && i < 2 * count; i++)
		if (entries[i / 2].part[i % 2].iov_len)
			parts[used++] = entries[i / 2].part[i % 2];
	for (int i = 0; i < used; i++)
		size += parts[i].iov_len;

	if (rotates(output) && is_due(output, size, now)) {
		if (count > 1)
			return 1;
		err = output->since ? prof_output_rotate(output) : 0;
		if (err || is_due(output, size, now))
			make_room(output, output->preface_size + size +
						  end_room(output));
	}
	err = err ?: put(output, parts, used);
	if (!err && !output->since)
		output->since = now;
	/* A disk that is nearly full may have room for some. */
	return err && count > 1 && output->lasts ? 1 : err;
}

/* Names and beginnings that found the disk full follow once it is not. */
static void catch_up(struct prof_output *output)
{
	struct prof_bytes bytes = { .id = output->packed.id };
	struct prof_entry entry;

	prof_preface_recite(output->preface, &bytes);
	entry = (struct prof_entry){ .part = { { bytes.data, bytes.size } } };
	output->behind = bytes.failed ||
			 (bytes.size && write_lot(output, &entry, 1));
	prof_bytes_free(&bytes);
}

uint32_t prof_output_write(struct prof_output *output,
			   struct prof_entry *entries, uint32_t count)
{
	int err;

	while ((err = write_lot(output, entries, count)) > 0)
		count /= 2;
	if (err && !output->error)
		warn(output,
		     "%s; records count as sink_failed for as long as that lasts",
		     prof_last_error());
	remember(output, err);
	for (uint32_t i = 0; i < count; i++) {
		entries[i].err = err;
		output->behind |= err && !entries[i].part[1].iov_base;
		if (!prof_preface_note(output->preface, &entries[i]))
			remember(output, no_memory(output));
	}
	if (output->behind && !err)
		catch_up(output);
	return count;
}

int prof_output_bytes(struct prof_output *output,
		      const struct prof_bytes *chunks)
{
	const struct prof_entry entry = { .part = { { chunks->data,
						      chunks->size } } };

	if (chunks->failed)
		return remember(output, no_memory(output));
	return chunks->size ? remember(output, write_lot(output, &entry, 1)) :
			      0;
}

static int open_packer(struct prof_output *output)
{
	const struct prof_bytes *chunk = output->preface->description;
	const size_t head = sizeof(struct prof_frame);

	if (!prof_description_decode(&output->description, chunk->id,
				     chunk->data + head, chunk->size - head))
		output->packer = prof_packer_new(&output->description);
	return output->packer ? 0 : no_memory(output);
}

static int open_folder(struct prof_output *output, uint64_t number)
{
	uint32_t flags = output->target.flags;
	int err;

	if (flags & PROF_FILE_NUMBERED)
		flags = PROF_WRITER_APPEND;
	output->lasts = true;
	err = prof_folder_claim(output->target.path, flags, output->path);
	if (!err && output->target.folder_bytes)
		make_room(output, 0);
	err = err ?: add_segment(output, number, &output->file);
	if (!err)
		make_room(output, 0);
	return err;
}

static int open_file(struct prof_output *output, uint64_t number)
{
	const struct prof_target *target = &output->target;
	struct prof_bytes first;
	int err;

	err = prof_file_adopt(target->fd ? *target->fd : -1, target->path,
			      target->flags, &output->file);
	if (err)
		return err;
	snprintf(output->path, sizeof(output->path), "%s",
		 prof_file_path(output->file));
	output->lasts = prof_file_regular(output->file);
	set_segment(output, number);
	first = introduce(output, number, 0);
	err = prof_file_bytes(output->file, &first);
	prof_bytes_free(&first);
	return err;
}

int prof_output_open(const struct prof_target *target,
		     struct prof_preface *preface, struct prof_output **out)
{
	struct prof_output *output = calloc(1, sizeof(*output));
	/* A number is left out for the buffers that went elsewhere. */
	uint64_t number = preface->runs ?
				  MAX(preface->segment + preface->begun +
					      preface->strayed,
				      1) :
				  0;
	int err = 0;

	if (!output)
		return prof_fail(-ENOMEM, "out of memory opening %s",
				 target->path);
	output->target = *target;
	output->preface = preface;
	output->packed.id = preface->description->id;
	snprintf(output->path, sizeof(output->path), "%s", target->path);
	if (target->flags & PROF_FILE_PACKED)
		err = open_packer(output);
	if (!err)
		err = rotates(output) ? open_folder(output, number) :
					open_file(output, number);
	if (err) {
		prof_output_cancel(output);
		return err;
	}
	set_capped_size(output);
	preface->begun = true;
	preface->strayed = false;
	*out = output;
	return 0;
}

const char *prof_output_path(const struct prof_output *output)
{
	return output->path;
}

bool prof_output_lasts(const struct prof_output *output)
{
	return output->lasts;
}

static void destroy(struct prof_output *output)
{
	prof_packer_free(output->packer);
	prof_description_free(&output->description);
	prof_bytes_free(&output->packed);
	free(output);
}

int prof_output_close(struct prof_output *output, const struct prof_bytes *last)
{
	int err;

	if (output->behind)
		catch_up(output);
	remember(output, put(output, NULL, 0));
	finish(output, output->file, last);
	err = output->error;
	if (err)
		prof_set_error("%s", output->message);
	destroy(output);
	return err;
}

void prof_output_cancel(struct prof_output *output)
{
	if (output->file)
		prof_file_cancel(output->file);
	destroy(output);
}

void prof_output_disown(struct prof_output *output)
{
	prof_file_disown(output->file);
}
