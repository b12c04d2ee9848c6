// SPDX-License-Identifier: MIT
/* What is amiss with a reader's files, in words for whoever shows its tables. */
#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/error.h"
#include "read/reader.h"

#define FLAWS_SHOWN 10

static __attribute__((__format__(__printf__, 2, 3))) bool
add(struct prof_reader *reader, const char *format, ...)
{
	char **all = prof_array_grow(reader->warnings, reader->nr_warnings,
				     sizeof(*all));
	va_list args;
	bool added;

	if (!all)
		return false;
	reader->warnings = all;
	va_start(args, format);
	added = vasprintf(&all[reader->nr_warnings], format, args) >= 0;
	va_end(args);
	reader->nr_warnings += added;
	return added;
}

static bool add_flaws(struct prof_reader *reader)
{
	static const char *const what[] = {
		[PROF_FLAW_DAMAGED] = "a damaged chunk",
		[PROF_FLAW_TORN] = "a last chunk that is cut off",
		[PROF_FLAW_STRAY] = "chunks of a stream with no description",
	};
	uint64_t count = reader->info.flaws;

	for (size_t i = 0; i < count && i < FLAWS_SHOWN; i++) {
		const struct prof_flaw *flaw = &reader->flaws[i];

		if (!add(reader,
			 "%s: skipped %s: %" PRIu64 " bytes at offset %" PRIu64,
			 flaw->path, what[flaw->type], flaw->size,
			 flaw->offset))
			return false;
	}
	return count <= FLAWS_SHOWN ||
	       add(reader, "skipped %" PRIu64 " more parts",
		   count - FLAWS_SHOWN);
}

static bool add_stream(struct prof_reader *reader, size_t index)
{
	const struct prof_capture_stream *stream =
		prof_reader_stream(reader, index);

	for (uint32_t flag = 1; flag; flag <<= 1) {
		const char *text = prof_clock_warning(stream->flags & flag);

		if (text && !add(reader, "stream %zu: %s", index, text))
			return false;
	}
	if (stream->dropped_segments &&
	    !add(reader,
		 "stream %zu: earlier segments that are not in the files: %" PRIu64,
		 index, stream->dropped_segments))
		return false;
	return !stream->missing_runs || stream->missing_runs == PROF_UNKNOWN ||
	       add(reader,
		   "stream %zu: runs that are not in the files: %" PRIu64,
		   index, stream->missing_runs);
}

int prof_reader_find_warnings(struct prof_reader *reader)
{
	bool done = add_flaws(reader);

	reader->info.flaw_warnings = reader->nr_warnings;
	for (size_t i = 0; done && i < reader->nr_files; i++)
		done = prof_file_is_whole(reader, &reader->files[i]) ||
		       add(reader,
			   "%s has no end: it is still being written, or was cut short, so more records may exist",
			   reader->files[i].path);
	for (size_t i = 0; done && i < reader->info.streams; i++)
		done = add_stream(reader, i);
	return done ? 0 : prof_reader_no_memory();
}

const char *prof_reader_warning(const struct prof_reader *reader, size_t index)
{
	return index < reader->nr_warnings ? reader->warnings[index] : NULL;
}
