/* SPDX-License-Identifier: MIT */
/* The stage probes in the kernel: loading, reading and removing them. */
#ifndef PROFRING_STAGES_PROBES_H
#define PROFRING_STAGES_PROBES_H

#include <profring/stages.h>

#include "bpf/stages.h"

#define BPFFS_DIR "/sys/fs/bpf"
#define PIN_DIR BPFFS_DIR "/profring"
#define PROBES_INSTEAD \
	"time the stages with PROFRING_LATREC_DIR and 'profring latrec'"

struct probes_options {
	uint32_t sample_every;
	bool thin; /* a fast drain may time fewer, each with a weight */
	uint32_t streams;
	uint32_t in_flight;
	const char **binaries; /* besides the library that this command uses */
	size_t nr_binaries;
	bool verbose;
};

struct probes_state {
	uint32_t sample_every;
	bool module_doorbells;
	uint64_t dropped; /* what no map had room for */
	uint64_t missed_doorbells; /* each interrupted another on its CPU */
	uint64_t estimated; /* sampled buffers that others were timed for */
};

/* NULL if that need is met, or else the cause and the remedy. */
const char *probes_lack_build(void);
const char *probes_lack_kernel(void); /* only the privileged can tell */
const char *probes_lack_privilege(void);
const char *probes_lack_btf(void);
const char *probes_lack_bpffs(void);

/* These two report their own errors, and return an exit status. */
int probes_start(const struct probes_options *options);
int probes_stop(void);

/* Removes every pin, and does not wait for the kernel to let go. */
int probes_unpin(void);

/*
 * These return 0, -ENOENT if the probes do not run, -EPROTO if another version
 * started them, -ENOPKG if this command was built without them, or another
 * negative errno.
 */
int probes_read(struct prof_timings *timings, struct probes_state *state);
/* One stream's histograms, by the point at which each stage ends. */
int probes_read_buckets(uint64_t stream,
			struct prof_fine_value fine[PROF_JOURNEY_POINTS]);
int probes_clear(void);

#endif
