/* SPDX-License-Identifier: MIT */
/*
 * A folder of segments, which any number of streams may share. A segment's name
 * is its number in the folder and its stream's id, and nothing with a name of
 * another form is ever touched. One that its writer still locks is live.
 */
#ifndef PROF_SINK_FOLDER_H
#define PROF_SINK_FOLDER_H

#include <limits.h>

#include "sink/file.h"

/*
 * Makes the folder if need be, and puts its absolute name in @whole. With
 * segments there already, @flags choose: PROF_WRITER_APPEND joins them,
 * PROF_WRITER_OVERWRITE removes them, and neither is -EEXIST.
 */
int prof_folder_claim(const char *path, uint32_t flags, char whole[PATH_MAX]);

/* Starts the next segment. Readers see it only once it holds @first. */
int prof_folder_add(const char *folder, uint64_t id, uint32_t flags,
		    const struct prof_bytes *first, struct prof_file **out);

/* The same in two steps, for a file that is whole before it gets its name. */
void prof_folder_draft(char path[PATH_MAX], const char *folder, uint64_t id);
int prof_folder_publish(const char *folder, uint64_t id, char path[PATH_MAX]);

/*
 * Removes the oldest until the rest fit in @cap, with each live one taken to
 * grow to @size. Returns how many are live.
 */
uint32_t prof_folder_prune(const char *folder, uint64_t cap, uint64_t size);

/*
 * As prof_file_open(). But if @path is a folder that is to be appended to, it
 * opens the last segment of stream @id there, or else a new one.
 */
int prof_capture_open(const char *path, uint32_t flags, uint64_t id,
		      struct prof_file **out);

#endif /* PROF_SINK_FOLDER_H */
