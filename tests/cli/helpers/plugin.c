// SPDX-License-Identifier: MIT
/* A plugin that opens a stream, and closes it on unloading only if asked to. */
#include <stdlib.h>

#include <profring/profring.h>

int plugin_start(bool tidy);

static struct prof_stream *stream;

static void close_stream(void)
{
	if (prof_stream_close(stream, PROF_FOREVER))
		abort();
}

int plugin_start(bool tidy)
{
	const struct prof_kind kind = { .name = "number", .record_size = 8 };
	/* With a run open and no doorbell, its drain wakes all the time. */
	const struct prof_config config = { .size = sizeof(config),
					    .kinds = &kind,
					    .nr_kinds = 1,
					    .flags = PROF_STREAM_NO_DOORBELL };

	if (prof_stream_open(&config, &stream) ||
	    (tidy && atexit(close_stream)))
		return -1;
	return prof_run_begin(stream, 1, PROF_ALL_KINDS);
}
