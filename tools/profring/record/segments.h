/* SPDX-License-Identifier: MIT */
/* Recording into a folder of segments. */
#ifndef PROFRING_RECORD_SEGMENTS_H
#define PROFRING_RECORD_SEGMENTS_H

#include <stdbool.h>
#include <stdint.h>

struct segments {
	const char *rotate; /* as typed; null for one file */
	const char *keep;
	uint64_t keep_bytes;
	bool append;
};

/* These three take the current option, or check them all, and may exit. */
void segments_take_rotate(struct segments *segments);
void segments_take_keep(struct segments *segments);
void segments_check(const struct segments *segments, bool force);

/* Puts the folder's absolute name in the PATH_MAX bytes of @path. */
int segments_prepare(const struct segments *segments, const char *name,
		     bool force, char *path);

/* Sets the environment, and returns as setenv(). */
int segments_export(const struct segments *segments);

/* Brings the folder back under its cap, after salvage has added to it. */
int segments_trim(const struct segments *segments, const char *path);

bool segments_none(const char *path);

#endif /* PROFRING_RECORD_SEGMENTS_H */
