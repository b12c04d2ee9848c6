/* SPDX-License-Identifier: MIT */
/* Streams whose owners died. Each returns a status, and has said its part. */
#ifndef PROFRING_RECORD_ORPHAN_H
#define PROFRING_RECORD_ORPHAN_H

#include <profring/capture.h>

struct orphan {
	uint64_t id;
	const char *node; /* any node of the module's */
	bool dying; /* its owner may not have let go of everything yet */
};

/* Saves the stream that @fd maps. Takes PROF_WRITER_ flags. */
int orphan_save_memory(const struct orphan *orphan, int fd, const char *output,
		       uint32_t flags);
/* The same for a stream that the module keeps. */
int orphan_save(const struct orphan *orphan, const char *output,
		uint32_t flags);
/* A write can still fail on its way to the disk: call this before discarding. */
int orphan_sync(const struct orphan *orphan, const char *output);
int orphan_discard(const struct orphan *orphan, bool force);

#endif
