// SPDX-License-Identifier: MIT
/* --kind and --run. */
#include <inttypes.h>
#include <string.h>

#include <profring/read.h>

#include "cli.h"
#include "output/export.h"

bool export_wants_kind(const struct export_job *job,
		       const struct prof_kind *kind)
{
	/* "span" stands for all that a thread records. */
	return !job->kind || !strcmp(job->kind, kind->name) ||
	       !strcmp(job->kind, kind->collector) ||
	       (!strcmp(job->kind, "span") &&
		!strcmp(kind->name, "span_event") &&
		!strcmp(kind->collector, PROF_SPANS_COLLECTOR));
}

bool export_wants(const struct export_job *job, uint32_t stream,
		  const struct prof_buffer *buffer)
{
	const struct prof_kind *kinds =
		prof_reader_stream(job->input.reader, stream)->kinds;

	if (job->one_run &&
	    (buffer->flags & PROF_BUFFER_NO_RUN || buffer->run != job->run))
		return false;
	return export_wants_kind(job, &kinds[buffer->kind]);
}

int export_walk_spans(struct export_job *job,
		      int (*visit)(void *context,
				   const struct prof_span_item *item),
		      void *context)
{
	return input_status(&job->input,
			    prof_span_reader_walk(job->spans, visit, context));
}

uint32_t export_verdict(const struct export_job *job)
{
	const struct prof_reader *reader = job->input.reader;
	uint32_t verdict = PROF_VERDICT_COMPLETE;
	const struct prof_capture_run *run;

	if (!job->one_run)
		return prof_reader_outcome(reader)->verdict;
	for (size_t i = 0; (run = prof_reader_run(reader, i)); i++) {
		if (run->ledger.run != job->run)
			continue;
		if (run->ledger.verdict == PROF_VERDICT_UNKNOWN)
			return PROF_VERDICT_UNKNOWN;
		if (run->ledger.verdict == PROF_VERDICT_LOSSY)
			verdict = PROF_VERDICT_LOSSY;
	}
	return verdict;
}

static bool is_listed(const char *list, const char *name)
{
	size_t length = strlen(name);

	for (; list; list = strstr(list, ", ")) {
		list += strspn(list, ", ");
		if (!strncmp(list, name, length) &&
		    (!list[length] || list[length] == ','))
			return true;
	}
	return false;
}

const char *export_list_kinds(const struct export_job *job, char *list,
			      size_t size)
{
	const struct prof_capture_stream *stream;
	size_t i, kind;

	*list = '\0';
	for (i = 0; (stream = prof_reader_stream(job->input.reader, i)); i++) {
		for (kind = 0; kind < stream->nr_kinds; kind++) {
			const char *name = stream->kinds[kind].name;
			size_t used = strlen(list);

			if (stream->records[kind] && !is_listed(list, name))
				snprintf(list + used, size - used, "%s%s",
					 used ? ", " : "", name);
		}
	}
	return *list ? list : "none";
}

static bool has_kind(const struct export_job *job)
{
	const struct prof_capture_stream *stream;
	size_t i, kind;

	for (i = 0; (stream = prof_reader_stream(job->input.reader, i)); i++)
		for (kind = 0; kind < stream->nr_kinds; kind++)
			if (export_wants_kind(job, &stream->kinds[kind]))
				return true;
	return false;
}

static bool has_run(const struct export_job *job)
{
	const struct prof_capture_run *run;
	size_t i;

	for (i = 0; (run = prof_reader_run(job->input.reader, i)); i++)
		if (run->ledger.run == job->run)
			return true;
	return false;
}

int export_check_filters(const struct export_job *job)
{
	char list[1024];

	if (!has_kind(job))
		return cli_error("--kind: there is no kind '%s'; these have records: %s",
				 job->kind,
				 export_list_kinds(job, list, sizeof(list)));
	if (job->one_run && !has_run(job))
		return cli_error("--run: there is no run %" PRIu64
				 "; 'profring report' lists the runs",
				 job->run);
	return CLI_OK;
}
