/* SPDX-License-Identifier: MIT */
/*
 * The names that stay in the journal. Once it is full, a value that is renamed
 * gives up its older names, so that salvage never takes one of them for the last.
 * The caller locks. It starts zeroed.
 */
#ifndef PROF_SINK_NOTED_H
#define PROF_SINK_NOTED_H

#include "format/journal.h"

struct prof_noted {
	struct prof_bytes chunks; /* a private copy of the journal's last bytes */
};

/* Adds each NAME of @chunks that leaves the journal within @room bytes. */
void prof_noted_add(struct prof_noted *noted, struct prof_journal *journal,
		    size_t room, const struct prof_bytes *chunks);

#endif /* PROF_SINK_NOTED_H */
