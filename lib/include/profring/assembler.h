/* SPDX-License-Identifier: MIT */
/* The host's side of <profring/payload.h>: fragments become payloads again. */
#ifndef PROF_ASSEMBLER_H
#define PROF_ASSEMBLER_H

#include <profring/payload.h>
#include <profring/schema.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

struct prof_assembler;

#define PROF_PAYLOAD_CUT (1U << 0) /* by the sender's limit, or by @limit */
#define PROF_PAYLOAD_MISSING (1U << 1) /* a fragment was lost or damaged */

/* With no flag, @length equals @size. Nothing past a gap is given. */
struct prof_payload {
	const void *data; /* valid during the call */
	uint64_t length; /* of @data, which is the start of the payload */
	uint64_t size; /* that the sender stated */
	uint64_t id;
	uint64_t run;
	uint64_t serial; /* of the run */
	uint32_t core;
	uint32_t lane;
	uint32_t tag;
	uint32_t flags;
};

struct prof_assembler_config {
	size_t size; /* of this structure */
	/* Gets each payload of which anything came. Its error is passed on. */
	int (*deliver)(void *context, const struct prof_payload *payload);
	void *context;
	uint64_t limit; /* bytes kept of one payload; 0 for no limit */
};

/* Describes a kind of fragments that hold @bytes of data each. */
int prof_payload_kind(struct prof_kind *kind, const char *name, uint32_t bytes);

/* An assembler serves one stream. */
int prof_assembler_open(const struct prof_assembler_config *config,
			struct prof_assembler **assembler);

/*
 * Takes a buffer of fragments, from a collector or a capture. A lane's buffers
 * come in order; different lanes' may come from different threads at once.
 */
int prof_assembler_feed(struct prof_assembler *assembler,
			const struct prof_buffer *buffer);

/* Delivers the payloads whose end never came. No feeding meanwhile. */
int prof_assembler_flush(struct prof_assembler *assembler);

void prof_assembler_close(struct prof_assembler *assembler);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif /* PROF_ASSEMBLER_H */
