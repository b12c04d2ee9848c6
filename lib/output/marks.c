// SPDX-License-Identifier: MIT
#include <inttypes.h>
#include <sys/param.h>

#include "output/marks.h"

struct mark {
	struct event event;
	struct annotation annotations[PROF_CAUSES + 4];
	char name[64];
};

static void begin_mark(struct mark *mark, const char *category,
		       uint64_t start_ns, uint64_t end_ns)
{
	mark->event = (struct event){ .category = category,
				      .name = mark->name,
				      .start_ns = start_ns,
				      .end_ns = end_ns,
				      .annotations = mark->annotations };
}

static void annotate(struct mark *mark, const char *name,
		     struct prof_value value)
{
	mark->annotations[mark->event.nr_annotations++] =
		(struct annotation){ name, value };
}

static void annotate_count(struct mark *mark, const char *name, uint64_t count)
{
	annotate(mark, name,
		 count == PROF_UNKNOWN ? value_text("unknown", SIZE_MAX) :
					 value_uint(count));
}

static void annotate_counts(struct mark *mark, const struct prof_counts *counts)
{
	unsigned int cause;

	annotate_count(mark, "produced", counts->produced);
	annotate_count(mark, "delivered", counts->delivered);
	for (cause = 0; cause < PROF_CAUSES; cause++)
		if (counts->lost[cause])
			annotate_count(mark, prof_cause_name(cause),
				       counts->lost[cause]);
}

static struct track *loss_track(struct timeline *timeline, uint32_t stream,
				const struct prof_kind *kind, uint32_t core)
{
	return timeline_track(timeline, stream, "%s %u loss", kind->name, core);
}

void mark_gap(struct timeline *timeline, uint32_t stream,
	      const struct prof_kind *kind, const struct prof_buffer *buffer,
	      const struct prof_gap *gap)
{
	struct mark mark;

	if (!gap->skipped && !gap->dropped)
		return;
	begin_mark(&mark, "loss", gap->since_ns, gap->first_ns);
	snprintf(mark.name, sizeof(mark.name), "gap");
	mark.event.serial = buffer->serial;
	if (gap->dropped)
		annotate_count(&mark, "dropped_records", gap->dropped);
	if (gap->skipped)
		annotate_count(&mark, "missing_buffers", gap->skipped);
	timeline_slice(timeline,
		       loss_track(timeline, stream, kind, buffer->core),
		       &mark.event);
}

/* From the host's begin to its end, or else as far as its records reach. */
static struct prof_extent run_extent(const struct prof_capture_run *run,
				     const struct prof_lanes *lanes,
				     uint32_t count, uint64_t near_ns)
{
	struct prof_extent all = { run->ledger.serial, PROF_UNKNOWN, 0 };

	while (count--) {
		const struct prof_extent *extent =
			prof_lanes_extent(lanes, run->stream, count,
					  all.serial);

		if (extent) {
			all.first_ns = MIN(all.first_ns, extent->first_ns);
			all.last_ns = MAX(all.last_ns, extent->last_ns);
		}
	}
	if (run->begin_ns != PROF_UNKNOWN)
		all.first_ns = run->begin_ns;
	if (run->end_ns != PROF_UNKNOWN)
		all.last_ns = run->end_ns;
	if (all.first_ns == PROF_UNKNOWN)
		all.first_ns = all.last_ns ?: near_ns;
	return all;
}

static uint64_t mark_lanes(struct timeline *timeline,
			   const struct prof_capture_run *run,
			   const struct prof_kind *kind,
			   const struct prof_counts *counts,
			   const struct prof_lanes *lanes, uint32_t first,
			   const struct prof_extent *all)
{
	uint64_t total = 0;
	uint32_t core;

	for (core = 0; core < kind->lanes; core++) {
		uint64_t lost = prof_counts_lost(&counts[core]);
		const struct prof_extent *extent =
			prof_lanes_extent(lanes, run->stream, first + core, all->serial) ?:
				all;
		struct mark mark;

		if (!lost)
			continue;
		begin_mark(&mark, "loss", extent->first_ns,
			   MAX(extent->last_ns, all->last_ns));
		snprintf(mark.name, sizeof(mark.name), "lost");
		mark.event.serial = run->ledger.serial;
		mark.event.recorded_ns = extent == all ? all->first_ns :
							 extent->last_ns;
		annotate(&mark, "run", value_uint(run->ledger.run));
		annotate_count(&mark, "records", lost);
		annotate_counts(&mark, &counts[core]);
		timeline_slice(timeline,
			       loss_track(timeline, run->stream, kind, core),
			       &mark.event);
		total += lost;
	}
	return total;
}

uint64_t mark_run(struct timeline *timeline, const struct export_job *job,
		  const struct prof_capture_run *run,
		  const struct prof_counts *counts,
		  const struct prof_lanes *lanes, uint64_t near_ns)
{
	const struct prof_capture_stream *stream =
		prof_reader_stream(job->reader, run->stream);
	const struct prof_extent all =
		run_extent(run, lanes, stream->lanes, near_ns);
	const char *verdict = prof_verdict_name(run->ledger.verdict);
	uint64_t lost = 0;
	struct mark mark;
	uint32_t i, first = 0;

	begin_mark(&mark, "run", all.first_ns, all.last_ns);
	snprintf(mark.name, sizeof(mark.name), "run %" PRIu64 " (%s)",
		 run->ledger.run, verdict);
	annotate(&mark, "run", value_uint(run->ledger.run));
	annotate(&mark, "verdict", value_text(verdict, SIZE_MAX));
	annotate_counts(&mark, &run->ledger.counts);
	timeline_slice(timeline, timeline_track(timeline, run->stream, "runs"),
		       &mark.event);

	for (i = 0; i < stream->nr_kinds; i++) {
		const struct prof_kind *kind = &stream->kinds[i];

		if (export_wants_kind(job, kind))
			lost += mark_lanes(timeline, run, kind, counts, lanes,
					   first, &all);
		counts += kind->lanes;
		first += kind->lanes;
	}
	return job->options.kind ? lost : prof_counts_lost(&run->ledger.counts);
}
