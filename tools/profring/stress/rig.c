// SPDX-License-Identifier: MIT
#include "stress/rig.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "cli.h"
#include "stress/clock.h"

/* In threadless mode a wait may run the collector, and must still return. */
static __thread uint64_t wait_ends = PROF_FOREVER;

int rig_wait(struct prof_cut *cut, uint64_t deadline)
{
	int err;

	wait_ends = deadline;
	err = prof_cut_wait(cut, deadline);
	wait_ends = PROF_FOREVER;
	return err;
}

static void dawdle(struct rig *rig)
{
	const uint64_t full = prof_deadline(rig->options->collector_delay_ns);
	const uint64_t end = MIN(full, wait_ends);
	struct timespec until;

	pthread_mutex_lock(&rig->lock);
	do
		until = timespec_at(MIN(end, rig->hurry_at));
	while (!pthread_cond_clockwait(&rig->hurried, &rig->lock,
				       CLOCK_MONOTONIC, &until));
	pthread_mutex_unlock(&rig->lock);
}

void rig_hurry(struct rig *rig, uint64_t at)
{
	pthread_mutex_lock(&rig->lock);
	rig->hurry_at = at;
	pthread_cond_broadcast(&rig->hurried);
	pthread_mutex_unlock(&rig->lock);
}

static int collect(void *context, const struct prof_buffer *buffer)
{
	struct rig *rig = context;

	/* The delay comes first, so that a buffer reused too soon shows. */
	if (rig->options->collector_delay_ns)
		dawdle(rig);
	audit_buffer(rig->audit, buffer);
	return 0;
}

static void log_warning(void *context, const char *message)
{
	cli_note("%s", message);
}

/* What the library will choose, since embedded copying needs our memory. */
static bool is_embedded(const char *device)
{
	const char *chosen = getenv("PROFRING_DEVICE");

	if (chosen && *chosen)
		device = chosen;
	if (!device)
		return access("/dev/prof0", F_OK);
	return !strcmp(device, "embedded");
}

static int open_stream(struct rig *rig)
{
	const struct stress_options *options = rig->options;
	struct prof_config config = options->config;
	int err;

	config.kinds = &options->kind;
	config.nr_kinds = 1;
	config.collect = collect;
	config.log = log_warning;
	config.context = rig;
	if (config.link == PROF_LINK_COPY && is_embedded(config.device))
		config.memory = &stress_memory_ops;
	err = prof_stream_open(&config, &rig->stream);
	if (err == -EEXIST && config.output)
		return cli_error("%s exists: --force overwrites it",
				 config.output);
	return err ? cli_error("%s", prof_last_error()) : CLI_OK;
}

int rig_open(struct rig *rig, const struct stress_options *options)
{
	struct prof_info info = { .size = sizeof(info) };
	int err;

	*rig = (struct rig){ .options = options,
			     .hurry_at = PROF_FOREVER,
			     .lock = PTHREAD_MUTEX_INITIALIZER,
			     .hurried = PTHREAD_COND_INITIALIZER };
	stress_memory_init(&rig->memory,
			   options->plan.fault != PROF_FAULT_NONE);
	rig->audit = audit_new(options->kind.lanes, options->config.queues,
			       cli_note);
	if (!rig->audit)
		return cli_errno(ENOMEM, "cannot set the audit up");
	if (open_stream(rig))
		return CLI_FAILED;

	prof_stream_info(rig->stream, &info);
	if (!info.kinds)
		return cli_error("PROFRING_COLLECT has the collector 'stress' off");
	if (info.mode == PROF_MODE_THREADLESS) {
		err = pump_start(&rig->pump, rig->stream);
		if (err)
			return cli_errno(err, "cannot start the event loop");
	}
	if (info.cpu_producer || rig->memory.base)
		rig->crew = crew_of_threads(rig->stream, &rig->memory,
					    &options->plan);
	else
		rig->crew = crew_of_simulator(&info, &options->plan);
	return rig->crew ? CLI_OK : CLI_FAILED;
}

int rig_close(struct rig *rig)
{
	const uint64_t deadline = prof_deadline(60 * SECOND);
	int err = 0;

	rig_hurry(rig, 0);
	if (rig->crew)
		rig->crew->dismiss(rig->crew);
	pump_stop(&rig->pump);
	if (rig->stream) {
		/* Once it is stopped, only the capture can fail the close. */
		prof_stream_stop(rig->stream, 0, prof_deadline(2 * SECOND));
		prof_stream_stop(rig->stream, PROF_STOP_NO_DRAIN, deadline);
		err = prof_stream_close(rig->stream, deadline);
	}
	if (err != -EBUSY)
		audit_free(rig->audit);
	return err ? cli_error("%s", prof_last_error()) : CLI_OK;
}
