// SPDX-License-Identifier: MIT
/* The graph of tasks for Graphviz: a cluster for each run. */
#include <inttypes.h>

#include "analysis/graph.h"
#include "output/export.h"
#include "output/text.h"

/* Inside a quoted label, where Graphviz reads escapes and entities. */
static void put_name(FILE *out, const struct source *source, const char *table,
		     uint32_t value)
{
	char buf[NAME_SIZE], safe[SHOWN_SIZE];

	name_shown(safe, source_name(source, table, value, buf));
	for (const char *c = safe; *c; c++) {
		if (*c == '"' || *c == '\\')
			fputc('\\', out);
		if (*c == '&')
			fputs("&amp;", out);
		else
			fputc(*c, out);
	}
}

static void put_node(FILE *out, const struct recording *recording,
		     const struct node *node)
{
	char time[PROF_DURATION_SIZE];

	fprintf(out, "\t\tt%zu_%" PRIu64 " [label=\"task %" PRIu64,
		recording->index, node->task, node->task);
	if (!node->first) {
		fputs(recording->on & KIND_BIT(TASK) ? "\", style=dashed];\n" :
						       "\"];\n",
		      out);
		return;
	}
	fputs("\\n", out);
	put_name(out, recording->source, PROF_NAMES_FUNCTION,
		 node->first->function);
	if (!execution_untimed(node->last))
		fprintf(out, "\\n%s",
			prof_duration_text(time,
					   time_between(node->first->start,
							node->last->end)));
	fputs(node->last->critical ? "\", color=red, penwidth=2];\n" : "\"];\n",
	      out);
}

static void put_edge(FILE *out, const struct recording *recording,
		     const struct prof_dep_record *dep)
{
	fprintf(out, "\t\tt%zu_%llu -> t%zu_%llu [label=\"", recording->index,
		dep->after, recording->index, dep->task);
	put_name(out, recording->source, PROF_NAMES_CAUSE, dep->cause);
	if (dep->arg != PROF_NO_ARG)
		fprintf(out, "\\narg %u", dep->arg);
	fputs("\"];\n", out);
}

static int put_run(void *context, struct recording *recording)
{
	uint64_t run = recording->run->ledger.run;
	const struct export_job *job = context;
	FILE *out = job->output.file;
	struct graph graph;

	if (!(recording->on & KIND_BIT(DEP)))
		return 0;
	if (graph_init_marked(&graph, recording))
		return -ENOMEM;
	if (graph_partial(&graph))
		export_note(job,
			    "the graph of run %" PRIu64
			    " is partial: records may be missing",
			    run);

	fprintf(out, "\tsubgraph cluster_%zu {\n\t\tlabel=\"run %" PRIu64,
		recording->index, run);
	if (recording->source->index)
		fprintf(out, " of stream %u", recording->source->index);
	if (graph_partial(&graph))
		fputs(" (partial: records may be missing)", out);
	fputs("\";\n", out);
	array_for_each(node, &graph.nodes)
		put_node(out, recording, node);
	array_for_each(dep, &recording->deps)
		put_edge(out, recording, dep);
	fputs("\t}\n", out);
	graph_free(&graph);
	return 0;
}

int export_dot(struct export_job *job)
{
	struct recording_walk walk = {
		.kinds = GRAPH_KINDS,
		.choice = &job->choice,
		.visit = put_run,
		.context = job,
	};
	int err;

	if (!capture_had_on(job->reader, KIND_BIT(DEP), 0, walk.choice))
		return prof_fail(-ENOENT,
				 "there is no graph to export: record with --collect deps");
	err = output_open(&job->output, job->reader);
	if (err)
		return err;
	fputs("digraph tasks {\n\tnode [shape=box];\n\tedge [fontsize=9];\n",
	      job->output.file);
	err = recordings_walk(job->reader, &walk);
	fputs("}\n", job->output.file);
	return output_close(&job->output, err);
}
