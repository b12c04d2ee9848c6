/* SPDX-License-Identifier: MIT */
/*
 * A folder of segments, which any number of streams may share. A segment's name
 * is its number in the folder and its stream's id, and nothing with a name of
 * another form is ever touched. One that its writer still locks is live.
 */
#ifndef PROF_SINK_FOLDER_H
#define PROF_SINK_FOLDER_H

#include "sink/file.h"

/* Starts the next segment. Readers see it only once it holds @first. */
int prof_folder_add(const char *folder, uint64_t id, uint32_t flags,
		    const struct prof_bytes *first, struct prof_file **out);

/*
 * As prof_file_open(). But if @path is a folder that is to be appended to, it
 * opens the last segment of stream @id there, or else a new one.
 */
int prof_capture_open(const char *path, uint32_t flags, uint64_t id,
		      struct prof_file **out);

#endif /* PROF_SINK_FOLDER_H */
