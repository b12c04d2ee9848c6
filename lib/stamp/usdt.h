/* SPDX-License-Identifier: MIT */
/* The library's USDT probes. Each has one site, however many callers. */
#ifndef PROF_STAMP_USDT_H
#define PROF_STAMP_USDT_H

#include <stdbool.h>
#include <stdint.h>

#include "bpf/journey.h"

/* The N of "one buffer in N" that the tracer asked for. */
uint32_t prof_usdt_sample_every(void);
/* Whether it lets a fast drain time fewer than that, each with a weight. */
bool prof_usdt_sample_thins(void);

void prof_usdt_doorbell(uint64_t stream, uint32_t shard);
/* @ns holds the times of the points before PROF_POINT_PEEK. */
void prof_usdt_peek(uint64_t stream, uint32_t queue, uint64_t pos,
		    uint32_t shard, const uint64_t *ns, uint32_t weight);
void prof_usdt_step(uint32_t point, uint64_t stream, uint32_t queue,
		    uint64_t pos);
void prof_usdt_cut(uint32_t point, uint64_t stream, uint64_t cut);
void prof_usdt_event(uint32_t point, uint64_t stream, uint32_t where);

#endif /* PROF_STAMP_USDT_H */
