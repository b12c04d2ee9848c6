/* SPDX-License-Identifier: MIT */
/*
 * The five collectors: timeline, pmu, deps, args and scopes. This is the host's
 * side; producers write their records with <profring/tracer.h>.
 */
#ifndef PROF_COLLECTORS_H
#define PROF_COLLECTORS_H

#include <profring/assembler.h>
#include <profring/profring.h>
#include <profring/tracer.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* The tables in which prof_stream_name() names the runtime's numbers. */
#define PROF_NAMES_FUNCTION "function"
#define PROF_NAMES_PHASE "phase"
#define PROF_NAMES_COUNTER "counter"
#define PROF_NAMES_CAUSE "cause"
/* By core: its type, such as "cube" or "vector". */
#define PROF_NAMES_CORE_TYPE "core type"

/* Room for a stream's kinds, needed until the stream is open. */
struct prof_collectors {
	struct prof_kind kind[PROF_MAX_KINDS];
	uint32_t home[PROF_MAX_LANES];
};

/*
 * Puts the collectors' kinds into @config, ahead of any that it has, which then
 * count from PROF_COLLECTOR_KINDS, and sets its queues: scheduler s publishes
 * on queue s for itself and for each core c with c % @schedulers == s, and
 * orchestrator o on queue @schedulers + o.
 *
 * Before opening the stream, the caller may change the buffers, policy and
 * queues of any of collectors->kind[].
 */
int prof_collectors_init(struct prof_collectors *collectors,
			 struct prof_config *config, uint32_t cores,
			 uint32_t schedulers, uint32_t orchestrators);

/* Which enum prof_collector_kind a capture's kind is, or -ENOENT. */
int prof_collector_kind_of(const struct prof_kind *kind);

/* Null for a value out of range. */
const char *prof_element_name(uint32_t element);
const char *prof_dep_cause_name(uint32_t cause);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif /* PROF_COLLECTORS_H */
