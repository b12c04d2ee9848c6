/* SPDX-License-Identifier: MIT */
/* A stream of the example devices' numbered records, each of which is checked. */
#ifndef SUPPORT_NUMBERED_H
#define SUPPORT_NUMBERED_H

#include "kmod/examples/job.h"
#include <profring/profring.h>

#define NUMBERED_LANES 2U

/* One run is open at a time. */
struct numbered {
	struct prof_stream *stream;
	struct prof_kind kind;
	uint64_t next[NUMBERED_LANES];
	uint64_t seen;
	uint64_t wrong; /* repeated, out of order, after a gap or damaged */
};

/* Clears @numbered. Its lanes block, so that nothing need be lost. */
struct prof_config numbered_config(struct numbered *numbered,
				   const char *device);
uint64_t numbered_deadline(void);
int numbered_begin(struct numbered *numbered, uint64_t run);
/*
 * Finishes a run of @records a lane, and returns its verdict; or -EBADMSG if the
 * ledger or a record was untrue; or the library's error.
 */
int numbered_finish(struct numbered *numbered, uint64_t run, uint64_t records);

/* A producer on this CPU. */
struct numbered_writer {
	struct prof_queue queue;
	struct prof_lane lanes[NUMBERED_LANES];
};

int numbered_writer_init(struct numbered_writer *writer,
			 const struct prof_producer *producer);
/* Writes a whole run. */
int numbered_write(struct numbered_writer *writer, uint64_t run,
		   uint64_t records);

#endif /* SUPPORT_NUMBERED_H */
