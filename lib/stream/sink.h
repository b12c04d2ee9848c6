/* SPDX-License-Identifier: MIT */
/*
 * What a stream asks of lib/sink, which comes after it and includes this.
 *
 * A sink is all that a stream keeps: its journal, in its own memory for salvage,
 * and its capture file or flight recorder, if it has one.
 *
 * Any thread may make any call at any time. What is for the output joins a line,
 * and only prof_sink_work() waits for the output. The sink starts no thread: it
 * asks for that call through @wake. Failures are a negative errno, with
 * prof_last_error() set.
 */
#ifndef PROF_STREAM_SINK_H
#define PROF_STREAM_SINK_H

#include <limits.h>

#include <profring/profring.h>

#include "base/request.h"
#include "format/encode.h"

struct prof_sink;

/* Beside the PROF_WRITER_ flags: takes an empty file, else PATH.PID.N. */
#define PROF_FILE_NUMBERED (1U << 16)
#define PROF_FILE_PACKED (1U << 17) /* a new one is of format 2 */

struct prof_target {
	const char *path; /* of the folder, if there is a limit to rotate at */
	const int *fd; /* if not null, a file or pipe that @path only names */
	uint32_t flags; /* a file's */
	uint64_t rotate_bytes;
	uint64_t rotate_ns;
	uint64_t folder_bytes;
	void (*warn)(void *context, const char *message); /* may be null */
	void *context;
};

/* All that it points to outlives the sink. */
struct prof_sink_config {
	const struct prof_layout *layout;
	const struct prof_kind *kinds; /* defaults filled in */
	const char *device;
	uint32_t wait;
	uint32_t mode;
	uint8_t *journal; /* layout->shape.journal_size zeroed bytes */
	int memory_fd; /* holds the buffers, for a recording parent; or -1 */
	/* It may have no path. Numbered, it has a parent. */
	struct prof_target output;
	uint64_t keep_bytes; /* of a flight recorder, or 0 */
	bool switchable; /* by prof_sink_switch() */
	/* prof_sink_work() has to be called. It may be, from here. */
	void (*wake)(void *context);
	void *context;
};

int prof_sink_open(const struct prof_sink_config *config,
		   struct prof_sink **out);

/* The capture's real name, which lasts as long as the sink; or null. */
const char *prof_sink_path(const struct prof_sink *sink);

/*
 * These two take their turn in the line, and wait for it. The first goes on with
 * @target, which may be null, and ends the present output. If @target cannot be
 * opened nothing changes. The second begins a folder's next segment.
 */
int prof_sink_switch(struct prof_sink *sink, const struct prof_target *target,
		     uint64_t unattributed);
int prof_sink_rotate(struct prof_sink *sink);

/*
 * From now on the flight recorder keeps buffers. Until then it counts them as
 * overwritten, and one that finds no output fails.
 */
void prof_sink_feed(struct prof_sink *sink);

/*
 * On return salvage can find the name. So it does wait for a file, if the
 * journal is full of names that have yet to be written.
 */
int prof_sink_name(struct prof_sink *sink, const char *table, uint64_t value,
		   const char *name);
int prof_sink_clock(struct prof_sink *sink, const struct prof_clock_pair *pair);
int prof_sink_run_begin(struct prof_sink *sink, uint64_t run, uint64_t serial,
			uint32_t token, uint32_t kinds);

/* Copies a buffer to the flight recorder, if there is one. */
void prof_sink_keep(struct prof_sink *sink, const struct prof_buffer *buffer);

/*
 * Puts @request in line for the output. When it is done with no error, its records
 * are with the kernel, and outlive this process.
 */
void prof_sink_post(struct prof_sink *sink, struct prof_request *request);

/* Puts whole chunks in line for the output, if there is one, and frees them. */
int prof_sink_chunks(struct prof_sink *sink, struct prof_bytes *chunks);

/* The same. Once they are written, *@segment, if not null, says where. */
int prof_sink_part(struct prof_sink *sink, struct prof_bytes *chunks,
		   uint64_t *segment);

/* The bytes of chunks, other than posted buffers, that wait for the output. */
uint64_t prof_sink_backlog(struct prof_sink *sink);

/* The number of the segment that is being written. A truncation begins one too. */
uint64_t prof_sink_segment(struct prof_sink *sink);

/* How many bytes a segment takes in, if a cap is going to drop it; else 0. */
uint64_t prof_sink_capped_size(struct prof_sink *sink);

/*
 * Once for each run, when its cut is done or it is retired without. @lanes has
 * an entry for each lane of the stream. So that the caller may hold a lock, it
 * leaves the waking to the caller.
 */
int prof_sink_run_end(struct prof_sink *sink, const struct prof_ledger *ledger,
		      const struct prof_counts *lanes);

/* Writes what is in line, or has the thread that is at it do so. True if any. */
bool prof_sink_work(struct prof_sink *sink);

/* @parts are the partial buffers, read before this call. It drops some. */
int prof_sink_dump(struct prof_sink *sink, const struct prof_target *target,
		   struct prof_bytes *parts);

/* Ends the capture, frees the sink and returns the first error it ever had. */
int prof_sink_close(struct prof_sink *sink, uint64_t unattributed);

/* Set-up failed: frees the sink and removes the file that it made. */
void prof_sink_cancel(struct prof_sink *sink);

/* In a forked child, so async-signal-safe: closes the descriptors. */
void prof_sink_disown(struct prof_sink *sink);

/*
 * Makes the folder if need be, and puts its absolute name in @whole. With
 * segments there already, @flags choose: PROF_WRITER_APPEND joins them,
 * PROF_WRITER_OVERWRITE removes them, and neither is -EEXIST.
 */
int prof_folder_claim(const char *path, uint32_t flags, char whole[PATH_MAX]);

/* Adds a segment in two steps, so that it is whole before it gets its name. */
void prof_folder_draft(char path[PATH_MAX], const char *folder, uint64_t id);
int prof_folder_publish(const char *folder, uint64_t id, char path[PATH_MAX]);

/*
 * Removes the oldest until the rest fit in @cap, with each live one taken to
 * grow to @size. Returns how many are live.
 */
uint32_t prof_folder_prune(const char *folder, uint64_t cap, uint64_t size);

#endif /* PROF_STREAM_SINK_H */
