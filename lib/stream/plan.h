/* SPDX-License-Identifier: MIT */
/* A configuration, checked, copied and with every default filled in. */
#ifndef PROF_STREAM_PLAN_H
#define PROF_STREAM_PLAN_H

#include "link/backend.h"

/* What the environment asks of a flight recorder. */
struct prof_dump_plan {
	const char *folder; /* or null */
	uint64_t folder_bytes;
	uint64_t after_ns;
	uint64_t every_ns;
};

struct prof_plan {
	struct prof_config config; /* points only into this plan */
	struct prof_memory_ops memory;
	struct prof_kind kinds[PROF_MAX_KINDS];
	uint32_t on; /* the kinds that runs can have on */
	uint32_t unsized; /* those that leave slots and pool to the defaults */
	bool first_release; /* its program counts on that release's defaults */
	bool requested; /* the capture is the environment's wish */
	bool reachable; /* by profring ctl */
	bool dormant; /* it records only what the standing order says */
	bool keeps; /* its flight recorder was asked for, and is no mere default */
	struct prof_dump_plan dumps;
	const char *stray; /* a collector that it names and no kind has */
	struct prof_copy *copies;

	/* Once the device is known. */
	struct prof_shape shape;
	uint32_t batch[PROF_MAX_KINDS]; /* buffers that a kind grows by */
	uint32_t sparse; /* kinds whose first buffers are not faulted in */
	uint32_t shallow; /* those whose lanes also start with few */
};

/* config.c. The plan starts zeroed, and is to be freed even after a failure. */
int prof_plan_read(struct prof_plan *plan, const struct prof_config *from);
void prof_plan_free(struct prof_plan *plan);

/* Whether the environment leaves @collector on. It is safe in a signal handler. */
bool prof_plan_collects(const char *collector);

/* Likewise: whether it asks for standby, and for a flight recorder. */
bool prof_plan_standby(void);
bool prof_plan_flight(void);

int prof_plan_check_rotation(const struct prof_config *config);

/* A copy that lasts as long as the plan. Null stays null; else false: no memory. */
bool prof_plan_keep(struct prof_plan *plan, void *pointer, size_t size);
bool prof_plan_keep_text(struct prof_plan *plan, const char **text);

/* kinds.c */
int prof_plan_kinds(struct prof_plan *plan);
int prof_plan_collectors(struct prof_plan *plan, bool strict);
int prof_plan_check_names(const struct prof_plan *plan);

/* shape.c */
int prof_plan_shape(struct prof_plan *plan, const struct prof_backend *backend);

/* The default pool of a kind whose lanes have all their slots. */
static inline uint32_t prof_full_pool(const struct prof_kind *kind)
{
	uint32_t out = kind->lanes * kind->slots;

	return out + (out + 1) / 2;
}

static inline uint32_t prof_chunk_buffers(const struct prof_kind *kind)
{
	return PROF_CHUNK_SIZE / kind->buffer_size;
}

#endif /* PROF_STREAM_PLAN_H */
