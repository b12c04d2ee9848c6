/* SPDX-License-Identifier: MIT */
/* A capture that is being written. One thread at a time uses it. */
#ifndef PROF_SINK_FILE_H
#define PROF_SINK_FILE_H

#include <sys/uio.h>

#include "stream/sink.h"

struct prof_file;

int prof_file_open(const char *path, uint32_t flags, struct prof_file **out);
/* The same on a copy of @fd, which may be an empty file; by @path if it is -1. */
int prof_file_adopt(int fd, const char *path, uint32_t flags,
		    struct prof_file **out);
/* @path is absolute. */
int prof_file_rename(struct prof_file *file, const char *path);

const char *prof_file_path(const struct prof_file *file);
uint64_t prof_file_size(const struct prof_file *file);
bool prof_file_regular(const struct prof_file *file);

/* Each is written whole or, as far as the file allows, not at all. */
int prof_file_write(struct prof_file *file, const struct iovec *parts,
		    int count);
int prof_file_bytes(struct prof_file *file, const struct prof_bytes *bytes);
int prof_file_buffer(struct prof_file *file, uint64_t id,
		     const struct prof_buffer *buffer);

/* A write has found it cut short. Each fails, until it is begun anew with @first. */
bool prof_file_truncated(const struct prof_file *file);
int prof_file_restart(struct prof_file *file, const struct prof_bytes *first);

/* Frees the file, and returns the first error that it ever had. */
int prof_file_close(struct prof_file *file);

/* Frees the file, and takes back all that was written to it. */
void prof_file_cancel(struct prof_file *file);

/* Closes the descriptor, and is async-signal-safe. */
void prof_file_disown(struct prof_file *file);

#endif /* PROF_SINK_FILE_H */
