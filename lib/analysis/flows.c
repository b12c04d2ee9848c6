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
	struct flows_left_out left_out;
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

static int add_arrow(struct flows *flows, struct anchors *anchors,
		     const struct execution *from, const struct execution *to)
{
	if (flows->count == MAX_FLOWS || from->start > to->start) {
		flows->left_out.arrows++;
		return 0;
	}
	flows->count++;
	return add_anchor(anchors, from, flows->count, false) ?:
		       add_anchor(anchors, to, flows->count, true);
}

static bool is_of(const struct recording *recording,
		  const struct execution *execution, const struct node *node)
{
	return execution <
		       recording->executions.at + recording->executions.count &&
	       execution->task == node->task;
}

/* Where a graph ran again, each execution waited for the last one before it. */
static int add_arrows(struct flows *flows, const struct recording *recording,
		      const struct node *from, const struct node *to)
{
	const struct execution *before = from->first, *after = to->first;
	int err = 0;

	for (; !err && flows->count < MAX_FLOWS && is_of(recording, after, to);
	     after++) {
		while (is_of(recording, before + 1, from) &&
		       before[1].start <= after->start)
			before++;
		err = add_arrow(flows, &flows->runs[recording->index], before,
				after);
	}
	flows->left_out.arrows += is_of(recording, after, to);
	return err;
}

static int by_edge(const void *left, const void *right)
{
	const struct prof_dep_record *a = left, *b = right;

	return ORDER(a->task, b->task) ?: ORDER(a->after, b->after);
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
		flows->left_out.runs++;
		return 0;
	}
	err = graph_init(&graph, recording);
	if (err)
		return err;
	array_sort(&recording->deps, by_edge);
	array_for_each(dep, &recording->deps) {
		const struct node *from = graph_node(&graph, dep->after);
		const struct node *to = graph_node(&graph, dep->task);

		if (err || !from || !to || from == to || !from->last ||
		    !to->first)
			continue;
		if (from->last->start <= to->first->start)
			err = add_arrow(flows, anchors, from->last, to->first);
		else if (dep == recording->deps.at || by_edge(dep - 1, dep))
			err = add_arrows(flows, recording, from, to);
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
	       struct flows **out, struct flows_left_out *left_out)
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
	*left_out = (struct flows_left_out){};
	if (!capture_had_on(reader, KIND_BIT(DEP), 0, choice))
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
	*left_out = flows->left_out;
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
