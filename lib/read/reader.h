/* SPDX-License-Identifier: MIT */
/*
 * The reader. Opening it indexes the files (index.c) and then settles what
 * they say together (settle.c). From then on it is constant, and each walk
 * (walk.c) reads the buffers again.
 */
#ifndef PROF_READ_READER_H
#define PROF_READ_READER_H

#include <profring/read.h>

#include "base/counts.h"
#include "base/map.h"
#include "format/decode.h"
#include "read/counter.h"
#include "sink/scan.h"

struct reader_file {
	char *path;
	int fd;
	uint64_t size; /* when it was opened: a writer may still append */
	uint64_t damage; /* damaged parts so far */
	bool blank; /* it is in a folder, and has nothing or zeros for a header */
	bool segment; /* it has a boundary */
	bool cut; /* it does not finish with a stream's end */
	size_t cut_stream; /* whose chunks break off, plus one; 0 if not known */
};

/* Where a chunk lies. */
struct reader_place {
	uint64_t offset;
	uint32_t size; /* 0 for nowhere */
	uint32_t file;
	uint32_t inner; /* as in struct prof_piece */
};

struct reader_stream {
	struct prof_description description;
	struct prof_counter counter;
	struct prof_curve real; /* from monotonic time, for all that share that */
	size_t boot; /* the stream that holds @real for this one */
	bool stepped; /* real time was, against monotonic time */
	uint64_t born_ns; /* the first monotonic time known of it, if any */
	/* The first run that a name with no time is for, in one file. */
	uint64_t naming_serial;
	uint32_t naming_file;
	uint64_t runs; /* the highest serial that is known of */
	uint64_t runs_found;
	bool segmented;
	uint64_t first_segment; /* that is here */
	uint64_t runs_before; /* the highest serial when that began */
	uint64_t paired_ns; /* the monotonic time of its last pair, or 0 */
};

struct reader_run {
	struct prof_capture_run run;
	struct prof_found found;
	uint64_t begin_ns, end_ns; /* as in @run, but monotonic */
	uint64_t first_published, last_published; /* ticks, or 0 */
	struct reader_place ledger;
	uint64_t absent; /* records in segments that are not here */
	bool unsegmented; /* a file that is no segment has some of it */
	uint32_t dumps; /* of a flight recorder, that tell of it */
	uint32_t file; /* that it began in */
	bool scattered; /* over other files too */
	uint64_t damage; /* of that file, by then */
	bool missing; /* records, with no known cause */
};

/* A copy of some records of a buffer that may never have been delivered. */
struct reader_salvaged {
	struct reader_place place;
	uint32_t stream;
	uint32_t first; /* of the buffer's records that it has */
	struct prof_buffer buffer; /* without its records */
};

/* A buffer of which only the head has been read. */
struct reader_head {
	struct reader_place place;
	uint32_t stream;
	bool skipped;
	uint8_t late; /* it is its lane's Nth after the chosen time, up to 3 */
	struct prof_stored_buffer stored;
};

struct prof_reader {
	struct prof_reader_options options;
	struct prof_capture_info info;
	struct prof_outcome outcome;
	struct reader_file *files;
	size_t nr_files;
	uint64_t total; /* bytes */
	uint64_t packed; /* those of files that may be compressed */
	bool heads_only; /* while it is indexed; see skip.c */
	struct reader_stream *streams;
	struct prof_map stream_ids; /* see prof_reader_find() */
	struct prof_map stream_boots; /* id, boot: index plus one */
	char **warnings;
	size_t nr_warnings;

	/* The rest is dropped when the files have to be indexed again. */
	struct reader_run *runs;
	struct {
		struct prof_outcome outcome;
		struct prof_map serials; /* stream, serial / 64: a bit each */
		struct reader_run
			stand_in; /* takes what later chunks say of any */
		size_t open; /* runs past the limit that the last look had to keep */
	} unlisted;
	struct prof_map run_ids; /* stream, serial: index */
	struct reader_salvaged *salvaged;
	size_t nr_salvaged;
	size_t salvaged_pruned; /* how many were left by the last pruning */
	struct prof_map names; /* see names.c */
	struct prof_map published; /* lane, seq: ticks, where stamps are narrow */
	struct prof_map seen; /* see prof_first_sight(); only while opening */
	struct prof_map strays; /* ids met ahead of a file's description */
	struct prof_map segments; /* stream, number: those that are here */
	struct reader_mark *marks;
	size_t nr_marks;
	struct reader_head
		*heads; /* in file order; once settled, all are skipped */
	size_t nr_heads;
	struct reader_ends *ends; /* see extent.c */
	size_t nr_ends;
	struct prof_map lane_ends; /* stream, lane: its place there, plus 1 */
	uint64_t buffers;
	bool stale; /* a description came after chunks that needed it */
	bool spoiled; /* by more than a torn end */
	struct prof_flaw *flaws;
	struct prof_flaw last_flaw;
};

/* One reading of all the files. It starts zeroed; close its @scan at the end. */
struct prof_pass {
	struct prof_scan scan;
	uint32_t file;
	bool open;
	bool heads_only, checks_only; /* as in struct prof_scan */
	uint64_t before; /* bytes of the files that are done */
	uint64_t shown; /* as progress */
	size_t skipped; /* buffers */
};

/* As prof_scan_next(), through one file after another. */
int prof_pass_next(const struct prof_reader *reader, struct prof_pass *pass,
		   struct prof_piece *piece);

static inline uint64_t prof_pass_bytes(const struct prof_pass *pass)
{
	return pass->before + (pass->open ? pass->scan.at : 0);
}

typedef int prof_visit_fn(void *context, uint32_t file, int type,
			  const struct prof_piece *piece);

/* Calls @visit for each piece, until it returns non-zero. It gets no records. */
int prof_reader_scan(const struct prof_reader *reader, prof_visit_fn *visit,
		     void *context);

/* Reads a chunk again, with a scan that does nothing else. -ESTALE if it is bad. */
int prof_reader_fetch(const struct prof_reader *reader, struct prof_scan *scan,
		      const struct reader_place *place,
		      struct prof_piece *piece);

/* skip.c. -ESTALE from the second means that all has to be read after all. */
int prof_skip_note(struct prof_reader *reader, uint32_t stream,
		   const struct reader_place *place, const void *head);
int prof_skip_settle(struct prof_reader *reader);
/* If the next piece is a buffer to skip, gives its head. */
bool prof_skip_next(const struct prof_reader *reader, struct prof_pass *pass,
		    struct prof_piece *piece);

/* Failing that, whether the head that the pass then found is of such a buffer. */
bool prof_skip_found(const struct prof_reader *reader, struct prof_pass *pass,
		     const struct prof_piece *piece);

/* extent.c. Returns 0 or -ENOMEM. */
int prof_extent_note(struct prof_reader *reader, uint32_t stream,
		     const struct prof_buffer *buffer,
		     const struct reader_place *place);

/* files.c: a file, a folder's captures, or standard input. */
int prof_reader_add(struct prof_reader *reader, const char *path);

/* segments.c. The first takes a BOUNDARY, as a chunk's handler does. */
int prof_segments_note(struct prof_reader *reader, uint32_t index,
		       struct reader_file *file, struct prof_cursor *cursor);
void prof_segments_settle(struct prof_reader *reader);

int prof_reader_index(struct prof_reader *reader);
void prof_reader_drop_index(struct prof_reader *reader);
int prof_reader_settle(struct prof_reader *reader);
bool prof_file_is_whole(const struct prof_reader *reader,
			const struct reader_file *file);
int prof_reader_find_warnings(struct prof_reader *reader);
/* Returns -ECANCELED if the caller's options ask for that, or else 0. */
int prof_reader_stopped(const struct prof_reader *reader);
void prof_reader_judge(struct prof_reader *reader);
/* Gives @outcome, which has the runs of @ranges added up, its verdict. */
void prof_outcome_judge(struct prof_outcome *outcome,
			const struct prof_reader *reader,
			const struct prof_run_range *ranges, size_t count);
void prof_outcome_add(struct prof_outcome *outcome,
		      const struct prof_ledger *ledger);

/* unlisted.c. The first moves runs, so call it between chunks. */
int prof_reader_bound(struct prof_reader *reader);
bool prof_run_is_unlisted(const struct prof_reader *reader, uint32_t stream,
			  uint64_t serial);

/* Counts a buffer, and returns as prof_first_sight() does. */
int prof_reader_count(struct prof_reader *reader, uint32_t index,
		      const struct prof_buffer *buffer, uint32_t file);

/* undelivered.c. The first two return 0 or -ENOMEM. */
int prof_undelivered_add(struct prof_reader *reader,
			 const struct reader_salvaged *copy);
int prof_undelivered_settle(struct prof_reader *reader);

/*
 * Once settled: describes the buffer whose first copy is at @index, without its
 * records, and returns how many copies make it up.
 */
size_t prof_undelivered_buffer(const struct prof_reader *reader, size_t index,
			       struct prof_buffer *buffer);

/* 1 for a buffer that is new to @seen, 0 for a duplicate, or -ENOMEM. */
int prof_first_sight(struct prof_map *seen, uint32_t stream,
		     const struct prof_buffer *buffer);

bool prof_was_seen(const struct prof_map *seen, uint32_t stream,
		   const struct prof_buffer *buffer);

/* names.c. The first takes a NAME, as a chunk's handler does. */
int prof_names_note(struct prof_reader *reader, uint32_t stream,
		    uint64_t serial, struct prof_cursor *cursor);
void prof_names_free(struct prof_map *names);

/* timeline.c. The first two return 0 or -ENOMEM. @run may be null. */
int prof_timeline_note(struct prof_reader *reader, uint32_t index,
		       const struct prof_buffer *buffer,
		       struct reader_run *run);
int prof_timeline_settle(struct prof_reader *reader);
uint64_t prof_reader_time(const struct prof_reader *reader, uint32_t stream,
			  uint64_t monotonic_ns);

/* time.c: whether the pairs put a buffer of the run outside that. */
bool prof_run_adrift(const struct prof_reader *reader,
		     const struct reader_run *run, uint64_t published);

static inline const struct prof_curve *
prof_real_curve(const struct prof_reader *reader, uint32_t stream)
{
	return &reader->streams[reader->streams[stream].boot].real;
}

static inline bool prof_roles_narrow(const struct prof_roles *roles)
{
	return (roles->time && roles->time->type != PROF_U64) ||
	       (roles->end && roles->end->type != PROF_U64);
}

static inline uint64_t prof_lane_key(uint32_t stream,
				     const struct prof_buffer *buffer)
{
	return (uint64_t)stream << 32 | buffer->lane;
}

/*
 * The index of the stream that @id means in @file. Only a boot keeps ids apart,
 * so that is the one which the file describes; failing that, the first one.
 */
static inline const uint64_t *prof_reader_find(const struct prof_reader *reader,
					       uint64_t id, uint32_t file)
{
	const uint64_t *own =
		prof_map_find(&reader->stream_ids, id, file + 1ULL);

	return own ?: prof_map_find(&reader->stream_ids, id, 0);
}

static inline uint64_t prof_boot_key(const struct prof_capture_stream *stream)
{
	return prof_hash_text(*stream->boot_id ? stream->boot_id :
						 stream->host);
}

static inline struct prof_cursor
prof_piece_cursor(const struct prof_piece *piece)
{
	return (struct prof_cursor){
		.at = piece->payload, .end = piece->payload + piece->frame.size
	};
}

#define prof_reader_changed() \
	prof_fail(-ESTALE, "a capture changed while it was read")

#define prof_reader_no_memory() \
	prof_fail(-ENOMEM, "out of memory reading the capture")

#endif /* PROF_READ_READER_H */
