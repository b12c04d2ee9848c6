// SPDX-License-Identifier: MIT
/* Opening and closing a reader, and asking it what it has found. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/error.h"
#include "base/sized.h"
#include "read/reader.h"

#define PROGRESS_STEP (1U << 20)
/* Less is read and checked whole, whatever is chosen. */
#define LEAST_TO_SKIP (32U << 20)
#define PACKED_WEIGHT 32 /* the bytes that a compressed one stands for */

static int index_and_settle(struct prof_reader *reader, const char *path)
{
	int err = prof_reader_index(reader);

	reader->heads_only = false;
	if (!err && !reader->info.streams)
		err = prof_fail(-EBADMSG,
				"%s holds no stream that can be read: its description is damaged or cut off",
				path);
	return err ?: prof_reader_settle(reader);
}

int prof_reader_open(const char *const *paths, size_t nr_paths,
		     const struct prof_reader_options *options,
		     struct prof_reader **out)
{
	struct prof_reader *reader;
	int err = 0;

	if (!nr_paths)
		return prof_fail(-EINVAL, "a reader needs at least one file");
	reader = calloc(1, sizeof(*reader));
	if (!reader)
		return prof_reader_no_memory();
	if (options)
		err = prof_read_sized(&reader->options, options,
				      prof_reader_options, context);
	for (size_t i = 0; !err && i < nr_paths; i++)
		err = prof_reader_add(reader, paths[i]);
	reader->heads_only =
		reader->total + (PACKED_WEIGHT - 1) * reader->packed >=
			LEAST_TO_SKIP &&
		!reader->options.max_runs &&
		(reader->options.nr_runs || reader->options.from_ns ||
		 reader->options.to_ns);
	err = err ?: index_and_settle(reader, paths[0]);
	if (err == -ESTALE) {
		prof_reader_drop_index(reader);
		err = index_and_settle(reader, paths[0]);
	}
	err = err ?: prof_reader_find_warnings(reader);
	if (err) {
		prof_reader_close(reader);
		return err;
	}
	prof_reader_judge(reader);
	*out = reader;
	return 0;
}

void prof_reader_close(struct prof_reader *reader)
{
	size_t i;

	if (!reader)
		return;
	prof_reader_drop_index(reader);
	for (i = 0; i < reader->info.streams; i++)
		prof_description_free(&reader->streams[i].description);
	free(reader->streams);
	prof_map_free(&reader->stream_ids);
	prof_map_free(&reader->stream_boots);
	for (i = 0; i < reader->nr_files; i++) {
		close(reader->files[i].fd);
		free(reader->files[i].path);
	}
	free(reader->files);
	for (i = 0; i < reader->nr_warnings; i++)
		free(reader->warnings[i]);
	free(reader->warnings);
	free(reader);
}

int prof_reader_stopped(const struct prof_reader *reader)
{
	const struct prof_reader_options *options = &reader->options;

	if (options->stop && options->stop(options->context))
		return prof_fail(-ECANCELED, "the reading was stopped");
	return 0;
}

static void show_progress(const struct prof_reader *reader, uint64_t done)
{
	if (reader->options.progress)
		reader->options.progress(reader->options.context, done,
					 reader->total);
}

int prof_pass_next(const struct prof_reader *reader, struct prof_pass *pass,
		   struct prof_piece *piece)
{
	if (!pass->file && !pass->open)
		show_progress(reader, 0);
	for (; pass->file < reader->nr_files; pass->file++) {
		const struct reader_file *file = &reader->files[pass->file];
		int type = 0;

		if (file->blank) {
			pass->before += file->size;
			continue;
		}
		if (!pass->open)
			type = prof_scan_open(&pass->scan, file->fd, file->path,
					      file->size);
		pass->open = true;
		pass->scan.unpacks = true;
		pass->scan.heads_only = pass->heads_only;
		pass->scan.checks_only = pass->checks_only;
		type = type ?: prof_scan_next(&pass->scan, piece);
		if (type > 0 &&
		    prof_pass_bytes(pass) - pass->shown >= PROGRESS_STEP) {
			pass->shown = prof_pass_bytes(pass);
			show_progress(reader, pass->shown);
			type = prof_reader_stopped(reader) ?: type;
		}
		if (type)
			return type;
		prof_scan_close(&pass->scan);
		pass->open = false;
		pass->before += file->size;
	}
	show_progress(reader, reader->total);
	return 0;
}

int prof_reader_fetch(const struct prof_reader *reader, struct prof_scan *scan,
		      const struct reader_place *place,
		      struct prof_piece *piece)
{
	const struct reader_file *file = &reader->files[place->file];
	int type;

	*piece = (struct prof_piece){ .offset = place->offset,
				      .size = place->size,
				      .inner = place->inner };
	type = prof_scan_fetch(scan, file->fd, file->path, piece);
	if (type < 0)
		return type;
	return type == PROF_PIECE_CHUNK ? 0 : prof_reader_changed();
}

int prof_reader_scan(const struct prof_reader *reader, prof_visit_fn *visit,
		     void *context)
{
	struct prof_pass pass = { .heads_only = reader->heads_only,
				  .checks_only = true };
	struct prof_piece piece;
	int type = 0, err = 0;

	while (!err && (type = prof_pass_next(reader, &pass, &piece)) > 0)
		err = visit(context, pass.file, type, &piece);
	prof_scan_close(&pass.scan);
	return err ?: type;
}

const struct prof_capture_info *
prof_reader_info(const struct prof_reader *reader)
{
	return &reader->info;
}

const struct prof_capture_stream *
prof_reader_stream(const struct prof_reader *reader, size_t index)
{
	if (index >= reader->info.streams)
		return NULL;
	return &reader->streams[index].description.stream;
}

const struct prof_capture_run *prof_reader_run(const struct prof_reader *reader,
					       size_t index)
{
	return index < reader->info.runs ? &reader->runs[index].run : NULL;
}

const struct prof_flaw *prof_reader_flaw(const struct prof_reader *reader,
					 size_t index)
{
	if (index >= MIN(reader->info.flaws, PROF_MAX_FLAWS))
		return NULL;
	return &reader->flaws[index];
}

const char *prof_reader_path(const struct prof_reader *reader, size_t index)
{
	return index < reader->nr_files ? reader->files[index].path : NULL;
}
