// SPDX-License-Identifier: MIT
/* The calls that begin, read and retire runs. */
#include <inttypes.h>

#include "stream/stream.h"

/* On success the caller holds the control lock. */
static int lock_run(struct prof_stream *stream, uint64_t id,
		    struct prof_run **run)
{
	int err = prof_stream_check(stream);

	if (err)
		return err;
	pthread_mutex_lock(&stream->control);
	*run = prof_run_lookup(&stream->core, id);
	if (*run && !(*run)->busy)
		return 0;
	pthread_mutex_unlock(&stream->control);
	if (!*run)
		return prof_fail(-ENOENT, "run %" PRIu64 " is not open", id);
	return prof_fail(-EBUSY,
			 "another thread is beginning or retiring run %" PRIu64,
			 id);
}

static void set_idle(struct prof_stream *stream, struct prof_run *run)
{
	pthread_mutex_lock(&stream->control);
	run->busy = false;
	pthread_mutex_unlock(&stream->control);
}

int prof_run_begin(struct prof_stream *stream, uint64_t id, uint32_t kinds)
{
	struct prof_core *core = &stream->core;
	uint32_t count = stream->plan.shape.kinds;
	int err = prof_stream_check_device(stream);
	struct prof_run *run;

	if (err)
		return err;
	if (kinds != PROF_ALL_KINDS && (uint64_t)kinds >> count)
		return prof_fail(-EINVAL,
				 "cannot begin run %" PRIu64
				 " with kinds %#x: the stream has %u",
				 id, kinds, count);

	pthread_mutex_lock(&stream->control);
	err = prof_run_reserve(core, id, kinds & stream->plan.on, &run);
	if (!err)
		stream->traffic_at_begin[run - core->runs] =
			prof_stream_traffic(stream);
	if (!err && run->serial && stream->plan.reachable)
		prof_set(&stream->remote.began[run - core->runs],
			 prof_monotonic());
	pthread_mutex_unlock(&stream->control);
	if (err)
		return err;

	/* If the capture fails, so will the run's buffers, and be counted. */
	if (run->serial)
		prof_sink_run_begin(stream->sink, id, run->serial, run->token,
				    run->kinds);
	prof_stream_update_watch(stream);
	prof_lock_take(&stream->announcer, PROF_FOREVER);
	prof_run_announce(core, run);
	prof_lock_give(&stream->announcer);
	set_idle(stream, run);
	return 0;
}

int prof_run_cut(struct prof_stream *stream, uint64_t id, struct prof_cut **cut)
{
	struct prof_run *run;
	int err = lock_run(stream, id, &run);

	if (err)
		return err;
	err = prof_cut_arm(&stream->core, run, PROF_MAX_CUTS, cut);
	pthread_mutex_unlock(&stream->control);
	if (!err)
		prof_cuts_prompt(stream);
	return err;
}

int prof_run_ledger(struct prof_stream *stream, uint64_t id,
		    struct prof_ledger *ledger)
{
	struct prof_run *run;
	int err = lock_run(stream, id, &run);

	if (err)
		return err;
	prof_ledger_read(&stream->core, run, ledger);
	pthread_mutex_unlock(&stream->control);
	return 0;
}

int prof_run_lane(struct prof_stream *stream, uint64_t id, uint32_t kind,
		  uint32_t core, struct prof_counts *counts)
{
	int lane = prof_stream_lane(stream, kind, core);
	struct prof_run *run;
	int err = lane < 0 ? lane : lock_run(stream, id, &run);

	if (err)
		return err;
	prof_ledger_lane(&stream->core, run, lane, counts);
	pthread_mutex_unlock(&stream->control);
	return 0;
}

static bool is_shut(void *run)
{
	return prof_run_is_shut(run);
}

/* The run's gate has shut. */
static void end(struct prof_stream *stream, struct prof_run *run,
		struct prof_ledger *ledger)
{
	bool cancelled = run->cut && !run->final;

	prof_run_conclude(&stream->core, run);
	if (ledger)
		*ledger = run->ledger;
	pthread_mutex_lock(&stream->control);
	prof_run_free(&stream->core, run);
	pthread_mutex_unlock(&stream->control);
	prof_stream_update_watch(stream);
	if (cancelled)
		prof_workers_kick(stream); /* to let go of the cut */
}

int prof_run_retire(struct prof_stream *stream, uint64_t id, uint64_t deadline,
		    struct prof_ledger *ledger)
{
	struct prof_run *run;
	int err = lock_run(stream, id, &run);

	if (err)
		return err;
	run->busy = true;
	pthread_mutex_unlock(&stream->control);

	prof_run_shut(run);
	if (!prof_stream_await(stream, is_shut, run, deadline) &&
	    prof_run_reprieve(run)) {
		set_idle(stream, run);
		return prof_fail(-ETIMEDOUT,
				 "cannot retire run %" PRIu64
				 ": a collector has, or holds, one of its buffers%s",
				 id,
				 stream->core.has_output ?
					 ", or the output lags" :
					 "");
	}
	end(stream, run, ledger);
	return 0;
}

int prof_run_finish(struct prof_stream *stream, uint64_t id, uint64_t deadline,
		    struct prof_ledger *ledger)
{
	struct prof_cut *cut;
	int err = prof_run_cut(stream, id, &cut);

	if (err)
		return err;
	err = prof_cut_wait(cut, deadline);
	prof_cut_release(cut);
	if (!err)
		err = prof_run_retire(stream, id, deadline, ledger);
	if (err == -ETIMEDOUT && ledger)
		prof_run_ledger(stream, id, ledger);
	return err ?: prof_stream_check_version(stream);
}

/* For closing: a run that its producer has ended deserves its verdict. */
void prof_runs_cut_all(struct prof_stream *stream)
{
	struct prof_core *core = &stream->core;
	struct prof_cut *cut;

	pthread_mutex_lock(&stream->control);
	for (uint32_t i = 0; i < PROF_MAX_RUNS; i++)
		if (core->runs[i].open &&
		    !prof_cut_arm(core, &core->runs[i], UINT32_MAX, &cut))
			prof_cut_put(cut);
	pthread_mutex_unlock(&stream->control);
}

/* No thread is left, and no buffer is held. */
void prof_runs_end_all(struct prof_stream *stream)
{
	for (uint32_t i = 0; i < PROF_MAX_RUNS; i++) {
		struct prof_run *run = &stream->core.runs[i];

		if (run->open) {
			prof_run_shut(run);
			end(stream, run, NULL);
		}
	}
}
