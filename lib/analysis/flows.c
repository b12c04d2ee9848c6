// SPDX-License-Identifier: MIT
#include <string.h>

#include "analysis/flows.h"
#include "analysis/graph.h"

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
	struct source source; /* of the last event */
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

static int add_anchor(struct anchors *anchors,
		      const struct execution *execution, uint32_t id, bool in)
{
	return array_push(&anchors->all,
			  (struct anchor){ execution->start, execution->task,
					   execution->core, id, in });
}

static int add_run(void *context, struct recording *recording)
{
	struct flows *flows = context;
	struct anchors *anchors = &flows->runs[recording->index];
	struct graph graph;
	int err;

	if (!(recording->on & KIND_BIT(DEP)))
		return 0;
	if (recording->too_large ||
	    recording->deps.count > MAX_FLOWS - flows->count) {
		flows->skipped++;
		return 0;
	}
	err = graph_init(&graph, recording);
	if (err)
		return err;
	array_for_each(dep, &recording->deps) {
		const struct node *from = graph_node(&graph, dep->after);
		const struct node *to = graph_node(&graph, dep->task);

		if (!from || !to || from == to || !from->last || !to->first)
			continue;
		err = err   ?:
			      add_anchor(anchors, from->last, ++flows->count,
					 false);
		err = err ?: add_anchor(anchors, to->first, flows->count, true);
	}
	graph_free(&graph);
	array_sort(&anchors->all, by_slice_and_end);
	return err;
}

void flows_close(struct flows *flows)
{
	if (!flows)
		return;
	for (size_t i = 0;
	     flows->runs && i < prof_reader_info(flows->reader)->runs; i++)
		free(flows->runs[i].all.at);
	free(flows->runs);
	free(flows->ids.at);
	free(flows);
}

int flows_open(const struct prof_reader *reader, const struct choice *choice,
	       struct flows **out, uint64_t *skipped)
{
	struct recording_walk walk = {
		.kinds = KIND_BIT(TASK) | KIND_BIT(DEP),
		.choice = choice,
		.limit = MAX_FLOW_RECORDS,
		.visit = add_run,
	};
	struct flows *flows;
	int err;

	*out = NULL;
	*skipped = 0;
	if (!capture_had_on(reader, PROF_KIND_DEP, choice))
		return 0;
	flows = calloc(1, sizeof(*flows));
	if (!flows)
		return no_memory();
	*out = flows;
	flows->reader = reader;
	flows->runs = calloc(prof_reader_info(reader)->runs + 1,
			     sizeof(*flows->runs));
	walk.context = flows;
	err = flows->runs ? recordings_walk(reader, &walk) : no_memory();
	*skipped = flows->skipped;
	return err;
}

int flows_find(struct flows *flows, uint32_t stream,
	       const struct prof_buffer *buffer, const void *record,
	       uint64_t start_ns, struct flow_ids *ids)
{
	struct anchor key = { .start = start_ns, .core = buffer->core };
	const struct anchors *anchors;
	const struct anchor *anchor;
	size_t index, out = 0;

	if (!flows)
		return 0;
	if (!flows->source.stream || flows->source.index != stream)
		source_init(&flows->source, flows->reader, stream);
	if (flows->source.kind[PROF_KIND_TASK] != (int)buffer->kind)
		return 0;
	index = prof_reader_run_index(flows->reader, stream, buffer->serial);
	if (index == SIZE_MAX)
		return 0;
	anchors = &flows->runs[index];
	memcpy(&key.task,
	       (const char *)record + offsetof(struct prof_task_record, task),
	       sizeof(key.task));
	anchor = array_find(&anchors->all, &key, by_slice);
	if (!anchor)
		return 0;

	while (anchor > anchors->all.at && !by_slice(anchor - 1, &key))
		anchor--;
	flows->ids.count = 0;
	for (; anchor < anchors->all.at + anchors->all.count &&
	       !by_slice(anchor, &key);
	     anchor++) {
		if (array_push(&flows->ids, anchor->id))
			return -ENOMEM;
		out += !anchor->in;
	}
	ids->out = flows->ids.at;
	ids->nr_out = out;
	ids->in = flows->ids.at + out;
	ids->nr_in = flows->ids.count - out;
	return 0;
}
