// SPDX-License-Identifier: MIT
/* Drives the runs back to back, and has each one's ledger audited. */
#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#include "cli.h"
#include "interrupt.h"
#include "progress.h"
#include "stress/clock.h"
#include "stress/print.h"
#include "stress/rig.h"

struct drive {
	struct rig rig;
	struct stress_summary summary;
	struct progress bar;
	struct prof_counts lanes[PROF_MAX_LANES];
	struct prof_stress_tally tallies[PROF_MAX_LANES];
};

static int library_error(void)
{
	return cli_error("%s", prof_last_error());
}

static int begin(struct rig *rig, uint32_t run)
{
	audit_open(rig->audit, run);
	return prof_run_begin(rig->stream, run, PROF_ALL_KINDS) ?
		       library_error() :
		       CLI_OK;
}

/* Threads of ours outlive their device, and would produce on for nobody. */
static bool device_has_gone(struct rig *rig, const struct prof_info *info)
{
	return info->queues.health == PROF_QUEUE_QUARANTINED &&
	       prof_stream_quiesce(rig->stream, prof_deadline(100 * MS)) ==
		       -ENODEV;
}

static int await_crew(struct drive *drive, uint32_t release, uint32_t progress)
{
	struct prof_stress_advance to = { release, progress };
	struct prof_info *info = &drive->summary.info;
	struct rig *rig = &drive->rig;
	int err;

	while ((err = rig->crew->advance(rig->crew, &to)) == -EAGAIN) {
		prof_stream_info(rig->stream, info);
		if (interruption || device_has_gone(rig, info))
			break;
		progress_update(&drive->bar, info->queues.delivered);
	}
	progress_finish(&drive->bar);
	if (interruption)
		return cli_error("interrupted: the open runs end unknown");
	if (err == -EAGAIN)
		return library_error();
	return err ? cli_errno(err, "the producers are gone") : CLI_OK;
}

static int fetch_tallies(struct drive *drive, uint32_t run)
{
	const uint32_t lanes = drive->rig.options->kind.lanes;
	struct prof_stress_result result = { .run = run };
	struct crew *crew = drive->rig.crew;

	for (uint32_t i = 0; i < lanes; i++) {
		if (!(i % PROF_STRESS_PAGE)) {
			int err;

			result.first_lane = i;
			err = crew->result(crew, &result);
			if (err)
				return cli_errno(err, "the producers are gone");
		}
		drive->tallies[i] = result.tally[i % PROF_STRESS_PAGE];
	}
	drive->summary.strikes = result.strikes;
	return CLI_OK;
}

/* Returns 0, or a negative errno: -ETIMEDOUT has been told, and is no error. */
static int cut_run(struct drive *drive, uint32_t run)
{
	const struct stress_options *options = drive->rig.options;
	const uint64_t deadline = prof_deadline(options->timeout_ns);
	struct prof_stream *stream = drive->rig.stream;
	struct prof_cut *cut;
	int err = prof_run_cut(stream, run, &cut);

	if (err)
		return err;
	err = rig_wait(cut, deadline);
	/* Retiring waits for the collector, so it is woken once that has begun. */
	rig_hurry(&drive->rig, deadline + 50 * MS);
	if (err == -ETIMEDOUT)
		cli_note("%s", prof_last_error());
	prof_cut_release(cut);
	for (uint32_t i = 0; !err && i < options->kind.lanes; i++)
		err = prof_run_lane(stream, run, 0, i, &drive->lanes[i]);
	return err;
}

/* In a mix the link comes back. A queue that stays down is tried again. */
static void recover(struct rig *rig, const struct prof_ledger *ledger)
{
	for (uint32_t i = 0; i < rig->options->config.queues; i++)
		if (ledger->failed[i / 64] >> i % 64 & 1)
			prof_stream_recover(rig->stream, i,
					    prof_deadline(rig->options
								  ->timeout_ns));
}

static int settle(struct drive *drive, uint32_t run)
{
	struct rig *rig = &drive->rig;
	struct prof_ledger ledger;
	int late = cut_run(drive, run);

	if (late && late != -ETIMEDOUT)
		return library_error();
	if (prof_run_retire(rig->stream, run, prof_deadline(60 * SECOND),
			    &ledger))
		return library_error();
	rig_hurry(rig, PROF_FOREVER);
	if (fetch_tallies(drive, run))
		return CLI_FAILED;
	audit_close(rig->audit, &ledger, late ? NULL : drive->lanes,
		    drive->tallies);
	if (rig->options->plan.fault == PROF_FAULT_RANDOM)
		recover(rig, &ledger);
	return stress_print_run(&drive->summary, &ledger);
}

static int play(struct drive *drive)
{
	const struct stress_options *options = drive->rig.options;
	const uint64_t end = prof_deadline(options->duration_ns);
	uint32_t run;

	if (begin(&drive->rig, 1))
		return CLI_FAILED;
	for (run = 1; run < options->runs; run++) {
		if (options->duration_ns && prof_deadline(0) >= end)
			break;
		if (begin(&drive->rig, run + 1) ||
		    await_crew(drive, run + 1,
			       PROF_STRESS_PUBLISHING(run + 1)) ||
		    settle(drive, run))
			return CLI_FAILED;
	}
	if (await_crew(drive, run, PROF_STRESS_FINISHED(run)))
		return CLI_FAILED;
	return settle(drive, run);
}

static int play_and_print(struct drive *drive)
{
	const struct stress_options *options = drive->rig.options;
	struct stress_summary *summary = &drive->summary;
	const uint64_t start = prof_deadline(0);
	uint64_t total;
	int status;

	progress_start(&drive->bar, "records", 0);
	if (!options->duration_ns &&
	    !__builtin_mul_overflow(options->plan.records * options->kind.lanes,
				    options->runs, &total))
		progress_start(&drive->bar, "records", total);
	summary->options = options;
	summary->info.size = sizeof(summary->info);
	prof_stream_info(drive->rig.stream, &summary->info);
	if (summary->info.output)
		catch_interruptions();
	stress_print_start(summary);

	status = play(drive);

	summary->elapsed_ns = prof_deadline(0) - start;
	summary->finished = !status;
	summary->violations = audit_violations(drive->rig.audit);
	prof_stream_info(drive->rig.stream, &summary->info);
	if (stress_print_end(summary))
		status = CLI_FAILED;
	return summary->violations ? CLI_CHECK_FAILED : status;
}

int stress_main(const struct stress_options *options)
{
	struct drive *drive = calloc(1, sizeof(*drive));
	int status, closed;

	if (!drive)
		return cli_errno(ENOMEM, "cannot start");
	status = rig_open(&drive->rig, options);
	if (!status)
		status = play_and_print(drive);
	closed = rig_close(&drive->rig);
	free(drive);
	if (interruption) {
		fflush(stdout);
		raise(interruption);
	}
	return status ?: closed;
}
