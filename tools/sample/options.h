/* SPDX-License-Identifier: MIT */
#ifndef SAMPLE_OPTIONS_H
#define SAMPLE_OPTIONS_H

#include <stdbool.h>
#include <stdint.h>

enum {
	EXIT_USAGE = 2,
	EXIT_WRONG_RESULT = 3
};

struct options {
	const char *device;
	const char *collect;
	const char *output;
	const char *save_tiles;
	uint64_t tiles;
	uint64_t tile_size;
	uint64_t cores;
	uint64_t schedulers;
	uint64_t runs;
	uint64_t window;
	uint64_t lane_buffers;
	uint64_t buffer_size;
	uint64_t payload_limit;
	uint64_t nan_task;
	uint64_t slow_task;
	uint64_t slow_ns;
	uint32_t link;
	uint32_t policy;
	bool force;
};

/* Exits after --help, and on bad usage. */
void options_parse(struct options *options, int argc, char **argv);

static inline uint64_t tasks_in_a_run(const struct options *options)
{
	return options->tiles * (options->tiles + 1) * (options->tiles + 2) / 6;
}

#endif
