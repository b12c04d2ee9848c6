/* SPDX-License-Identifier: MIT */
/*
 * How `profring ctl` talks to a process.
 *
 * The process listens on an abstract SOCK_SEQPACKET socket, whose name is
 * PROF_CONTROL_PREFIX, its pid, a slash and a random number. /proc/net/unix lists
 * it. Anyone can take such a name, so ask SO_PEERCRED who has answered.
 *
 * The process speaks first, with an answer that gives its state. The client may
 * then send one request, and gets one more answer. An answer is any number of
 * replies that each tell of a stream, and a last one of another type. Replies may
 * grow at their end. A request that is not known in every byte is refused.
 */
#ifndef PROF_CONTROL_H
#define PROF_CONTROL_H

#include <stdint.h>

#define PROF_CONTROL_PREFIX "profring/"
#define PROF_CONTROL_VERSION 1U
#define PROF_CONTROL_STREAMS 16U /* the most in one process */

enum prof_control_command {
	PROF_CONTROL_START = 1,
	PROF_CONTROL_STOP,
	PROF_CONTROL_DUMP,
	PROF_CONTROL_ROTATE,
};

#define PROF_CONTROL_OVERWRITE (1U << 0) /* a file need not be empty */
#define PROF_CONTROL_COMPRESS (1U << 1)

/* With it come descriptors of regular files, one for each stream that writes. */
struct prof_control_request {
	uint32_t version;
	uint32_t command;
	uint32_t flags;
	uint32_t reserved;
	/* A start answers twice, and stops after this or at the client's shutdown(). */
	uint64_t for_ns;
	/* As in struct prof_config. A start with these takes no descriptors. */
	uint64_t rotate_bytes;
	uint64_t rotate_ns;
	uint64_t folder_bytes;
	/* Absolute: that folder, or the first file. Later streams add .PID.N. */
	char path[4096];
};

enum prof_control_type {
	PROF_CONTROL_STREAM = 1, /* @text is its output or its dump, if any */
	PROF_CONTROL_DONE, /* @text explains @error */
};

#define PROF_CONTROL_ON (1U << 0) /* runs that begin now are recorded */
#define PROF_CONTROL_WRITING (1U << 1) /* to an output */
#define PROF_CONTROL_KEPT (1U << 2) /* its flight recorder can be dumped */
#define PROF_CONTROL_SPANS (1U << 3) /* with an id of 0, they have no stream */

struct prof_control_reply {
	uint32_t version;
	uint32_t type;
	int32_t error; /* 0, or a negative errno */
	uint32_t state; /* of the stream; in the last reply, of those yet to open */
	uint64_t id;
	uint64_t runs; /* that have been recorded */
	uint64_t open_runs; /* of those */
	uint64_t delivered;
	uint64_t lost;
	uint64_t dumps; /* that slow runs have set off */
	uint64_t skipped_dumps; /* slow runs that have had none */
	char device[64];
	char text[4096];
};

#endif /* PROF_CONTROL_H */
