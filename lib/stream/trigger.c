// SPDX-License-Identifier: MIT
/* Dumps the flight recorder when a run has lasted too long, at a bounded rate. */
#include <inttypes.h>
#include <sys/param.h>
#include <unistd.h>

#include "stream/stream.h"

/* Under another name until it is whole. */
int prof_trigger_dump(struct prof_stream *stream, char *path)
{
	const struct prof_dump_plan *dumps = &stream->plan.dumps;
	const struct prof_target target = { .path = path,
					    .flags = PROF_WRITER_OVERWRITE };
	uint64_t id = stream->core.layout.id;
	int err;

	prof_lock_take(&stream->remote.draft, PROF_FOREVER);
	prof_folder_draft(path, dumps->folder, id);
	err = prof_stream_dump_to(stream, &target);
	if (err)
		unlink(path); /* the cap does not count a draft */
	else
		err = prof_folder_publish(dumps->folder, id, path);
	prof_lock_give(&stream->remote.draft);
	if (!err && dumps->folder_bytes)
		prof_folder_prune(dumps->folder, dumps->folder_bytes, 0);
	return err;
}

/*
 * Returns when the next open run is due. With @take, those that are due by @now
 * are counted there, and never come again.
 */
static uint64_t look(struct prof_stream *stream, uint64_t now, uint64_t *take)
{
	uint64_t limit = stream->plan.dumps.after_ns;
	/* No run that has yet to begin can be due sooner. */
	uint64_t next = prof_get(&stream->core.standby) ? PROF_FOREVER :
							  now + limit;

	for (uint32_t i = 0; i < PROF_MAX_RUNS; i++) {
		uint64_t began = prof_get(&stream->remote.began[i]);

		if (!began || began == PROF_RUN_DUMPED)
			continue;
		if (!take || began + limit > now)
			next = MIN(next, began + limit);
		else if (prof_cas(&stream->remote.began[i], &began,
				  PROF_RUN_DUMPED))
			++*take;
	}
	return next;
}

static void dump(struct prof_stream *stream)
{
	uint64_t ms = stream->plan.dumps.after_ns / 1000000;
	char path[PATH_MAX];

	if (prof_trigger_dump(stream, path)) {
		prof_add(&stream->remote.skipped, 1);
		prof_core_warn(&stream->core,
			       "a run has lasted %" PRIu64
			       " ms, but there is no dump: %s",
			       ms, prof_last_error());
		return;
	}
	prof_add(&stream->remote.dumps, 1);
	prof_core_warn(&stream->core,
		       "a run has lasted %" PRIu64 " ms: dumped %s", ms, path);
}

/* In the pause after a dump, a slow run that ends is passed over; others wait. */
void prof_trigger_main(void *arg)
{
	struct prof_stream *stream = arg;
	struct prof_remote *remote = &stream->remote;
	uint64_t allowed = 0;
	bool paused = false;

	for (;;) {
		uint32_t key = prof_event_key(&remote->event);
		bool running = prof_get_acquire(&stream->running);
		uint64_t now = prof_monotonic(), next;
		uint64_t slow = prof_swap(&remote->slow, 0);

		if (paused) {
			prof_add(&remote->skipped, slow);
			slow = 0;
		}
		paused = now < allowed;
		next = look(stream, now, paused || !running ? NULL : &slow);
		if (slow) {
			dump(stream);
			allowed = prof_deadline(stream->plan.dumps.every_ns);
			paused = true;
		} else if (running) {
			prof_event_sleep(&remote->event, key,
					 paused ? allowed : next);
		}
		if (!running)
			return;
	}
}
