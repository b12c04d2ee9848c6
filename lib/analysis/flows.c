// SPDX-License-Identifier: MIT
/* Arrows on the timeline, from each task to those that wait for it. */
#include <inttypes.h>
#include <string.h>

#include "analysis/graph.h"
#include "output/value.h"
#include "output/timeline.h"

/* These bound an export's memory, and are more than a viewer can show. */
#define MAX_FLOWS 500000U
#define MAX_RECORDS (2 * MAX_FLOWS)

/* One end of an arrow, on the slice that these name. */
struct anchor {
	uint64_t start, task;
	uint32_t core;
	uint32_t id : 31, in : 1;
};

struct anchors {
	DECLARE_ARRAY(all, struct anchor);
};

struct flows {
	const struct prof_reader *reader;
	struct anchors *runs; /* by run index */
	uint32_t count;
	uint64_t skipped; /* runs */
	struct origin origin; /* of the last event */
	DECLARE_ARRAY(ids, uint64_t); /* likewise */
};

static int by_slice(const void *left, const void *right)
{
	const struct anchor *a = left, *b = right;
	int order = ORDER(a->start, b->start) ?: ORDER(a->core, b->core);

	return order ?: ORDER(a->task, b->task);
}

static int by_slice_and_end(const void *left, const void *right)
{
	const struct anchor *a = left, *b = right;

	return by_slice(a, b) ?: ORDER(a->in, b->in);
}

static void add_anchor(struct anchors *anchors,
		       const struct execution *execution, uint32_t id, bool in)
{
	*array_add(&anchors->all) = (struct anchor){ execution->start,
						     execution->task,
						     execution->core, id, in };
}

static int add_run(void *context, struct recording *recording)
{
	struct flows *flows = context;
	struct anchors *anchors = &flows->runs[recording->index];
	struct graph graph;

	if (!(recording->on & KIND_BIT(DEP)))
		return CLI_OK;
	if (recording->too_large ||
	    recording->deps.count > MAX_FLOWS - flows->count) {
		flows->skipped++;
		return CLI_OK;
	}
	graph_init(&graph, recording);
	array_for_each(dep, &recording->deps) {
		const struct node *from = graph_node(&graph, dep->after);
		const struct node *to = graph_node(&graph, dep->task);

		if (!from || !to || from == to || !from->last || !to->first)
			continue;
		add_anchor(anchors, from->last, ++flows->count, false);
		add_anchor(anchors, to->first, flows->count, true);
	}
	graph_free(&graph);
	array_sort(&anchors->all, by_slice_and_end);
	return CLI_OK;
}

static void flows_close(void *state, struct timeline *timeline)
{
	struct flows *flows = state;

	if (!flows)
		return;
	for (size_t i = 0; i < prof_reader_info(flows->reader)->runs; i++)
		free(flows->runs[i].all.at);
	free(flows->runs);
	free(flows->ids.at);
	free(flows);
}

static int flows_open(struct export_job *job, void **state)
{
	const struct prof_reader *reader = job->input.reader;
	struct recording_walk walk = {
		.kinds = KIND_BIT(TASK) | KIND_BIT(DEP),
		.run = job->one_run ? &job->run : NULL,
		.limit = MAX_RECORDS,
		.visit = add_run,
	};
	struct flows *flows;
	int status;

	*state = NULL;
	if (!capture_had_on(reader, PROF_KIND_DEP, walk.run))
		return CLI_OK;
	flows = must(calloc(1, sizeof(*flows)));
	flows->reader = reader;
	flows->runs = must(calloc(prof_reader_info(reader)->runs + 1,
				  sizeof(*flows->runs)));
	walk.context = flows;
	status = recordings_walk(&job->input, &walk);
	if (status) {
		flows_close(flows, NULL);
		return status;
	}
	if (flows->skipped)
		cli_note("runs left without flow arrows: %" PRIu64
			 ". An export draws %u, of runs with up to %u task and edge records; --run N picks a run",
			 flows->skipped, MAX_FLOWS, MAX_RECORDS);
	*state = flows;
	return CLI_OK;
}

static void flows_event(void *state, uint32_t stream,
			const struct prof_buffer *buffer, const void *record,
			struct event *event)
{
	struct anchor key = { .start = event->start_ns, .core = buffer->core };
	struct flows *flows = state;
	const struct anchors *anchors;
	const struct anchor *anchor;
	size_t index, out = 0;

	if (!flows)
		return;
	if (!flows->origin.stream || flows->origin.index != stream)
		origin_init(&flows->origin, flows->reader, stream);
	if (flows->origin.kind[PROF_KIND_TASK] != (int)buffer->kind)
		return;
	index = prof_reader_run_index(flows->reader, stream, buffer->serial);
	if (index == SIZE_MAX)
		return;
	anchors = &flows->runs[index];
	memcpy(&key.task,
	       (const char *)record + offsetof(struct prof_task_record, task),
	       sizeof(key.task));
	anchor = array_find(&anchors->all, &key, by_slice);
	if (!anchor)
		return;

	while (anchor > anchors->all.at && !by_slice(anchor - 1, &key))
		anchor--;
	flows->ids.count = 0;
	for (; anchor < anchors->all.at + anchors->all.count &&
	       !by_slice(anchor, &key);
	     anchor++) {
		*array_add(&flows->ids) = anchor->id;
		out += !anchor->in;
	}
	event->flows_out = flows->ids.at;
	event->nr_flows_out = out;
	event->flows_in = flows->ids.at + out;
	event->nr_flows_in = flows->ids.count - out;
}

static const struct timeline_plugin flows_plugin = {
	.open = flows_open,
	.event = flows_event,
	.close = flows_close,
};
TIMELINE_PLUGIN(flows_plugin);
