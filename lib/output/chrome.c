// SPDX-License-Identifier: MIT
/* Chrome's JSON trace, an event at a time. */
#include <inttypes.h>
#include <math.h>

#include "analysis/array.h"
#include "output/trace.h"

#define DAY_NS (86400 * 1000000000ULL)

/* A record with a flow's id. Here each arrow needs an id of its own. */
struct flow_step {
	uint64_t id, ns;
	uint32_t pid, tid;
	bool ends;
};

struct chrome {
	const struct export_job *job;
	FILE *out;
	const char *separator;
	/* Readers hold microseconds in doubles, too coarse for real time. */
	bool wants_origin;
	uint64_t origin_ns;
	DECLARE_ARRAY(steps, struct flow_step);
	bool too_many_steps;
	int err;
};

static void put_string(FILE *out, struct prof_value value)
{
	char text[TRACE_TEXT_SIZE];
	const char *at;

	value_format(text, sizeof(text), value);
	putc_unlocked('"', out);
	for (at = text; *at; at++) {
		if ((unsigned char)*at < 0x20 || *at == '"' || *at == '\\' ||
		    *at == '<')
			fprintf(out, "\\u%04x", *at);
		else
			putc_unlocked(*at, out);
	}
	putc_unlocked('"', out);
}

static void put_text(FILE *out, const char *key, const char *text)
{
	fputs(key, out);
	put_string(out, value_text(text, SIZE_MAX));
}

static bool is_number(struct prof_value value)
{
	return value.type < PROF_VALUE_REAL ||
	       (value.type == PROF_VALUE_REAL && isfinite(value.real));
}

static void put_value(FILE *out, const char *key, struct prof_value value)
{
	char text[NUMBER_SIZE];

	fputs(key, out);
	if (is_number(value))
		fwrite(text, 1, number_format(text, value) - text, out);
	else
		put_string(out, value);
}

/* A reader would round a larger integer, and so show another id. */
static void put_annotation(FILE *out, struct prof_value value)
{
	bool negative = value.type == PROF_VALUE_INT && value.i < 0;

	if (value.type >= PROF_VALUE_REAL ||
	    (negative ? -value.u : value.u) <= MAX_EXACT_DOUBLE) {
		put_value(out, ":", value);
		return;
	}
	putc_unlocked(':', out);
	put_string(out, value);
}

static void put_microseconds(FILE *out, const char *key, uint64_t ns)
{
	char fraction[NUMBER_SIZE];

	put_value(out, key, value_uint(ns / 1000));
	number_format(fraction, value_uint(1000 + ns % 1000));
	*fraction = '.';
	fputs(fraction, out);
}

/* Each row has to pass for a thread, and must not take a real one's id. */
static uint64_t tid_of(const struct row *row)
{
	if (row->thread && !row->parent)
		return row->thread;
	return TRACE_MADE_UP_IDS + row->id;
}

static void open_event(struct chrome *trace, const char *phase,
		       const struct row *row)
{
	fputs(trace->separator, trace->out);
	trace->separator = ",\n";
	put_text(trace->out, "{\"ph\":", phase);
	put_value(trace->out, ",\"pid\":", value_uint(row->pid));
	put_value(trace->out, ",\"tid\":", value_uint(tid_of(row)));
}

static void open_timed(struct chrome *trace, const char *phase,
		       const struct row *row, uint64_t ns)
{
	if (trace->wants_origin && ns > DAY_NS) {
		trace->origin_ns = ns - ns % DAY_NS - DAY_NS;
		trace->wants_origin = false;
	}
	open_event(trace, phase, row);
	if (ns < trace->origin_ns)
		put_microseconds(trace->out, ",\"ts\":-",
				 trace->origin_ns - ns);
	else
		put_microseconds(trace->out, ",\"ts\":", ns - trace->origin_ns);
}

static void write_name(struct chrome *trace, const char *what,
		       const struct row *row)
{
	open_event(trace, "M", row);
	put_text(trace->out, ",\"name\":", what);
	put_text(trace->out, ",\"args\":{\"name\":", row->name);
	fputs("}}", trace->out);
}

static void write_process(void *trace, const struct row *process)
{
	write_name(trace, "process_name", process);
}

static void write_row(void *trace, const struct row *row)
{
	char name[TRACE_TEXT_SIZE];
	struct row shown = *row;

	if (row->parent && row->thread) {
		snprintf(name, sizeof(name), "%s of thread %u", row->name,
			 row->thread);
		shown.name = name;
	}
	if (!row->counter)
		write_name(trace, "thread_name", &shown);
}

static void write_flows(struct chrome *trace, const char *phase,
			const struct row *row, uint64_t ns, const uint64_t *ids,
			size_t count)
{
	for (size_t i = 0; i < count; i++) {
		open_timed(trace, phase, row, ns);
		fprintf(trace->out,
			",\"cat\":\"flow\",\"name\":\"flow\",\"bp\":\"e\",\"id\":\"%#" PRIx64
			"\"}",
			ids[i]);
	}
}

static void keep_steps(struct chrome *trace, const struct row *row, uint64_t ns,
		       const uint64_t *ids, size_t count, bool ends)
{
	for (size_t i = 0; !trace->err && i < count; i++) {
		const struct flow_step step = { ids[i], ns, row->pid,
						tid_of(row), ends };

		if (trace->steps.count < MAX_FLOW_RECORDS)
			trace->err = array_push(&trace->steps, step);
		else
			trace->too_many_steps = true;
	}
}

static void write_arrows(struct chrome *trace, const struct row *row,
			 const struct event *event)
{
	const struct flow_ids *own = &event->flows, *chains = &event->chains;
	uint64_t ns = event->start_ns;

	write_flows(trace, "f", row, ns, own->in, own->nr_in);
	write_flows(trace, "s", row, ns, own->out, own->nr_out);
	keep_steps(trace, row, ns, chains->out, chains->nr_out, false);
	keep_steps(trace, row, ns, chains->in, chains->nr_in, true);
}

static int by_id_and_time(const void *left, const void *right)
{
	const struct flow_step *a = left, *b = right;
	int order = ORDER(a->id, b->id) ?: ORDER(a->ns, b->ns);

	return order ?: ORDER(a->ends, b->ends);
}

static void write_step(struct chrome *trace, const char *phase,
		       const struct flow_step *step, uint64_t id)
{
	const struct row row = { .pid = step->pid, .thread = step->tid };

	write_flows(trace, phase, &row, step->ns, &id, 1);
}

/* With some steps missing, an arrow would pass over them. */
static void write_chains(struct chrome *trace)
{
	if (trace->too_many_steps) {
		export_note(trace->job,
			    "the flows of over %u records are left out: choose fewer, or --format perfetto",
			    MAX_FLOW_RECORDS);
		return;
	}
	array_sort(&trace->steps, by_id_and_time);
	for (size_t i = 1; i < trace->steps.count; i++) {
		const struct flow_step *to = &trace->steps.at[i],
				       *from = to - 1;

		if (from->id != to->id || from->ends)
			continue;
		write_step(trace, "s", from, (uint64_t)MAX_FLOWS + i);
		write_step(trace, "f", to, (uint64_t)MAX_FLOWS + i);
	}
}

static void write_event(void *context, const struct row *row,
			enum trace_phase phase, const struct event *event)
{
	static const char *const phases[] = { "X", "i", "B", "E" };
	struct chrome *trace = context;
	FILE *out = trace->out;
	size_t i;

	open_timed(trace, phases[phase], row, event->start_ns);
	if (phase == TRACE_END) {
		putc_unlocked('}', out);
		return;
	}
	if (phase == TRACE_SLICE)
		put_microseconds(out,
				 ",\"dur\":", event->end_ns - event->start_ns);
	put_text(out, ",\"cat\":", event->category);
	put_text(out, ",\"name\":", event->name);
	fputs(",\"args\":{", out);
	for (i = 0; i < event->nr_annotations; i++) {
		put_text(out, i ? "," : "", event->annotations[i].name);
		put_annotation(out, event->annotations[i].value);
	}
	fputs("}}", out);
	write_arrows(trace, row, event);
}

static void write_level(void *context, const struct row *row, uint64_t ns,
			struct prof_value value)
{
	struct chrome *trace = context;

	if (!is_number(value))
		return;
	open_timed(trace, "C", row, ns);
	put_text(trace->out, ",\"name\":", row->name);
	put_value(trace->out, ",\"args\":{\"value\":", value);
	fputs("}}", trace->out);
}

static void write_end(void *context, uint64_t lost, uint32_t verdict)
{
	struct chrome *trace = context;
	FILE *out = trace->out;

	write_chains(trace);
	fprintf(out,
		"\n],\"displayTimeUnit\":\"ns\",\"otherData\":{\"origin_ns\":\"%" PRIu64
		"\"",
		trace->origin_ns);
	put_text(out, ",\"verdict\":", prof_verdict_name(verdict));
	if (verdict == PROF_VERDICT_UNKNOWN)
		fputs(",\"lost\":null", out);
	else
		put_value(out, ",\"lost\":", value_uint(lost));
	fputs("}}\n", out);
}

static const struct trace_ops chrome_ops = {
	.process = write_process,
	.row = write_row,
	.event = write_event,
	.level = write_level,
	.finish = write_end,
};

int export_chrome(struct export_job *job)
{
	struct chrome trace = {
		.job = job,
		.separator = "{\"traceEvents\":[\n",
		.wants_origin = prof_reader_info(job->reader)->real_time,
	};
	int err = output_open(&job->output, job->reader);

	if (err)
		return err;
	trace.out = job->output.file;
	err = trace_write(job, &chrome_ops, &trace);
	free(trace.steps.at);
	return output_close(&job->output, err ?: trace.err);
}
