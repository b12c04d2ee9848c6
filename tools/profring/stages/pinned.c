// SPDX-License-Identifier: MIT
/* Reads, clears and removes the pinned probes. */
#include <bpf/bpf.h>
#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli.h"
#include "stages/probes.h"

#define STOP_POLL_US 10000
#define STOP_POLLS 3000

enum {
	STATE,
	STREAMS,
	STAGES,
	FINE,
	NR_MAPS
};

static const struct {
	const char *path;
	uint32_t key_size, value_size;
} layouts[NR_MAPS] = {
	[STATE] = { PIN_DIR "/prof_state", sizeof(uint32_t),
		    sizeof(struct prof_state_value) },
	[STREAMS] = { PIN_DIR "/prof_streams", sizeof(uint64_t),
		      sizeof(struct prof_stream_value) },
	[STAGES] = { PIN_DIR "/prof_stages", sizeof(struct prof_stage_key),
		     sizeof(struct prof_stage_value) },
	[FINE] = { PIN_DIR "/prof_fine", sizeof(struct prof_stage_key),
		   sizeof(struct prof_fine_value) },
};

static void close_maps(const int *maps, int count)
{
	while (count--)
		close(maps[count]);
}

static int open_maps(int *maps)
{
	int i;

	for (i = 0; i < NR_MAPS; i++) {
		struct bpf_map_info info = { 0 };
		uint32_t size = sizeof(info);

		maps[i] = bpf_obj_get(layouts[i].path);
		if (maps[i] < 0) {
			close_maps(maps, i);
			return maps[i];
		}
		/* A lookup writes as many bytes as the map has, not as we have. */
		if (bpf_obj_get_info_by_fd(maps[i], &info, &size) ||
		    info.key_size != layouts[i].key_size ||
		    info.value_size != layouts[i].value_size) {
			close_maps(maps, i + 1);
			return -EPROTO;
		}
	}
	return 0;
}

/* Also how often the kernel has skipped the program of the module's doorbell. */
static int read_state(const int *maps, struct prof_state_value *value,
		      uint64_t *misses)
{
	int err, program = bpf_obj_get(PIN_DIR "/prof_kdoorbell");
	struct bpf_prog_info info = { 0 };
	uint32_t size = sizeof(info), zero = 0;

	if (program < 0)
		return program;
	err = bpf_obj_get_info_by_fd(program, &info, &size);
	close(program);
	*misses = info.recursion_misses;
	return err ?: bpf_map_lookup_elem(maps[STATE], &zero, value);
}

static void read_stream(const int *maps, struct prof_stream_timing *stream)
{
	struct prof_stage_key key = { .stream = stream->id };
	struct prof_stream_value info = { 0 };
	struct prof_stage_value stage;
	struct prof_fine_value fine;

	bpf_map_lookup_elem(maps[STREAMS], &stream->id, &info);
	stream->pid = info.pid;
	memcpy(stream->program, info.comm, sizeof(stream->program));
	stream->readback_old = info.readback_old;
	stream->readback_new = info.readback_new;
	stream->readback_unknown = info.readback_unknown;
	stream->quarantines = info.quarantines;
	stream->starved_lanes = info.starved_lanes;
	stream->unjoined = info.unjoined;
	for (key.stage = 0; key.stage < PROF_JOURNEY_POINTS; key.stage++)
		if (!bpf_map_lookup_elem(maps[FINE], &key, &fine) &&
		    !bpf_map_lookup_elem(maps[STAGES], &key, &stage))
			prof_timing_from_buckets(&stream->stages[key.stage],
						 &fine, stage.max_ns);
}

static int compare_streams(const void *a, const void *b)
{
	const struct prof_stream_timing *left = a, *right = b;

	if (left->pid != right->pid)
		return left->pid < right->pid ? -1 : 1;
	return (left->id > right->id) - (left->id < right->id);
}

int probes_read(struct prof_timings *timings, struct probes_state *state)
{
	uint64_t id, *previous = NULL, misses = 0;
	struct prof_state_value value = { 0 };
	int maps[NR_MAPS], err;

	*timings = (struct prof_timings){ 0 };
	err = open_maps(maps);
	if (err)
		return err;
	err = read_state(maps, &value, &misses);
	*state = (struct probes_state){
		.sample_every = value.sample_every,
		.module_doorbells = value.module_doorbells,
		.dropped = value.dropped,
		.missed_doorbells = misses - value.misses_at_clear,
		.estimated = value.estimated,
	};

	while (!err && !bpf_map_get_next_key(maps[STREAMS], previous, &id)) {
		struct prof_stream_timing *stream =
			prof_timings_add(timings, id);

		if (stream)
			read_stream(maps, stream);
		else
			err = -ENOMEM;
		previous = &id;
	}
	close_maps(maps, NR_MAPS);
	if (err)
		prof_timings_free(timings);
	else if (timings->count)
		qsort(timings->streams, timings->count,
		      sizeof(*timings->streams), compare_streams);
	return err;
}

int probes_read_buckets(uint64_t stream,
			struct prof_fine_value fine[PROF_JOURNEY_POINTS])
{
	struct prof_stage_key key = { .stream = stream };
	int maps[NR_MAPS], err = open_maps(maps);

	if (err)
		return err;
	for (key.stage = 0; key.stage < PROF_JOURNEY_POINTS; key.stage++)
		if (bpf_map_lookup_elem(maps[FINE], &key, &fine[key.stage]))
			fine[key.stage] = (struct prof_fine_value){ 0 };
	close_maps(maps, NR_MAPS);
	return 0;
}

/* Goes on from each key, not from the start: live streams come straight back. */
static void clear_map(int map)
{
	struct prof_stage_key key, next; /* the largest kind of key */
	int end = bpf_map_get_next_key(map, NULL, &next);

	while (!end) {
		key = next;
		end = bpf_map_get_next_key(map, &key, &next);
		bpf_map_delete_elem(map, &key);
	}
}

int probes_clear(void)
{
	struct prof_state_value state;
	int maps[NR_MAPS], err, i;
	uint64_t misses = 0;
	uint32_t zero = 0;

	err = open_maps(maps);
	if (err)
		return err;
	for (i = STREAMS; i < NR_MAPS; i++)
		clear_map(maps[i]);
	err = read_state(maps, &state, &misses);
	state.dropped = 0;
	state.estimated = 0;
	state.misses_at_clear = misses;
	if (!err)
		err = bpf_map_update_elem(maps[STATE], &zero, &state, BPF_ANY);
	close_maps(maps, NR_MAPS);
	return err;
}

int probes_unpin(void)
{
	DIR *dir = opendir(PIN_DIR);
	struct dirent *entry;

	if (!dir)
		return -errno;
	while ((entry = readdir(dir)))
		if (entry->d_name[0] != '.')
			unlinkat(dirfd(dir), entry->d_name, 0);
	closedir(dir);
	return rmdir(PIN_DIR) ? -errno : 0;
}

static uint32_t state_map_id(void)
{
	int map = bpf_obj_get(layouts[STATE].path);
	struct bpf_map_info info = { 0 };
	uint32_t size = sizeof(info);

	if (map >= 0) {
		bpf_obj_get_info_by_fd(map, &info, &size);
		close(map);
	}
	return info.id;
}

static bool map_exists(uint32_t id)
{
	uint32_t next;

	return id && !bpf_map_get_next_id(id - 1, &next) && next == id;
}

/*
 * The kernel detaches in the background, and until it has, the module cannot
 * be unloaded. Every program uses prof_state, so that goes last.
 */
int probes_stop(void)
{
	uint32_t id = state_map_id();
	int polls, err = probes_unpin();

	if (err == -ENOENT) {
		cli_note("the probes do not run");
		return CLI_OK;
	}
	if (err == -EACCES || err == -EPERM)
		return cli_error("removing the probes needs root: use sudo");
	if (err)
		return cli_errno(err, "cannot remove " PIN_DIR);

	for (polls = 0; map_exists(id); polls++) {
		if (polls == STOP_POLLS)
			return cli_error("the pins are gone, but another process holds the probes; 'bpftool link' names it");
		usleep(STOP_POLL_US);
	}
	return CLI_OK;
}
