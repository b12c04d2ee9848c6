// SPDX-License-Identifier: MIT
/* The way into every export: its format, its choices and its notes. */
#include <inttypes.h>
#include <stdarg.h>
#include <string.h>

#include <profring/read.h>

#include "analysis/report.h"
#include "analysis/source.h"
#include "analysis/summary.h"
#include "output/export.h"
#include "output/text.h"

bool export_wants_kind(const struct export_job *job,
		       const struct prof_kind *kind)
{
	/* "span" stands for all that a thread records. */
	return !job->options.kind || !strcmp(job->options.kind, kind->name) ||
	       !strcmp(job->options.kind, kind->collector) ||
	       (!strcmp(job->options.kind, "span") &&
		!strcmp(kind->name, "span_event") &&
		!strcmp(kind->collector, PROF_SPANS_COLLECTOR));
}

bool export_wants(const struct export_job *job, uint32_t stream,
		  const struct prof_buffer *buffer)
{
	const struct prof_kind *kinds =
		prof_reader_stream(job->reader, stream)->kinds;

	return !(buffer->flags & PROF_BUFFER_SKIPPED) &&
	       choice_has_buffer(&job->choice, buffer) &&
	       export_wants_kind(job, &kinds[buffer->kind]);
}

uint32_t export_verdict(const struct export_job *job)
{
	return prof_reader_verdict(job->reader, job->choice.runs,
				   job->choice.nr_runs);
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
	for (i = 0; (stream = prof_reader_stream(job->reader, i)); i++) {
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

	for (i = 0; (stream = prof_reader_stream(job->reader, i)); i++)
		for (kind = 0; kind < stream->nr_kinds; kind++)
			if (export_wants_kind(job, &stream->kinds[kind]))
				return true;
	return false;
}

static int check_filters(struct export_job *job)
{
	char list[1024];

	if (!has_kind(job))
		return prof_fail(-ENOENT,
				 "--kind: there is no kind '%s'; these have records: %s",
				 job->options.kind,
				 export_list_kinds(job, list, sizeof(list)));
	return choice_init(&job->choice, job->reader, &job->options);
}

void export_note(const struct export_job *job, const char *fmt, ...)
{
	char text[PATH_MAX];
	va_list args;

	va_start(args, fmt);
	vsnprintf(text, sizeof(text), fmt, args);
	va_end(args);
	if (job->options.note)
		job->options.note(job->options.context, text);
}

static void tell_of_loss(const struct export_job *job)
{
	const struct prof_run_range *runs = job->choice.runs;
	uint32_t verdict = export_verdict(job);
	char headline[HEADLINE_SIZE];

	if (verdict == PROF_VERDICT_COMPLETE)
		return;
	if (job->choice.nr_runs > 1 || (runs && runs->first != runs->last))
		export_note(job,
			    "the verdict of the chosen runs is %s: see 'profring report'",
			    prof_verdict_name(verdict));
	else if (runs)
		export_note(job,
			    "the verdict of run %" PRIu64
			    " is %s: see 'profring report'",
			    runs->first, prof_verdict_name(verdict));
	else
		export_note(job, "%s: see 'profring report'",
			    summary_headline(headline, job->reader));
}

static void tell_of_times(const struct export_job *job)
{
	char text[CLOCK_WARNING_SIZE];

	for (size_t at = 0; next_clock_warning(job->reader, &at, text);)
		export_note(job, "%s", text);
	if (job->flawed)
		export_note(job,
			    "records whose times cannot be trusted, which are kept without them: %" PRIu64,
			    job->flawed);
}

static const struct format {
	const char *name;
	int (*write)(struct export_job *job);
	const char *suffixes[3];
} formats[] = {
	{ "perfetto",
	  export_perfetto,
	  { ".pftrace", ".perfetto-trace", ".perfetto" } },
	{ "chrome", export_chrome, { ".json" } },
	{ "ctf", export_ctf, { ".ctf" } },
	{ "csv", export_csv, { ".csv" } },
	{ "dot", export_dot, { ".dot", ".gv" } },
	{ "npy", export_npy },
};

const char *prof_export_format_of(const char *path)
{
	size_t length = strlen(path);

	while (length && path[length - 1] == '/')
		length--;
	length -= has_suffix(path, length, GZIP_SUFFIX) ? strlen(GZIP_SUFFIX) :
							  0;
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
		for (size_t n = 0; n < ARRAY_SIZE(formats->suffixes); n++)
			if (formats[i].suffixes[n] &&
			    has_suffix(path, length, formats[i].suffixes[n]))
				return formats[i].name;
	return NULL;
}

const char *prof_export_format(size_t index)
{
	return index < ARRAY_SIZE(formats) ? formats[index].name : NULL;
}

static int export_as(struct export_job *job, const struct format *format)
{
	int err;

	if ((job->options.task || job->options.function) &&
	    format->write != export_npy)
		return prof_fail(-EINVAL,
				 "--task and --function are for --format npy");
	if (job->options.kind &&
	    (format->write == export_dot || format->write == export_npy))
		return prof_fail(-EINVAL,
				 "--format %s chooses its own kinds: leave --kind out",
				 format->name);
	if (job->options.flags & ~(uint64_t)PROF_EXPORT_RAW_TEXT)
		return prof_fail(-EINVAL, "an export has no such flag");
	if (job->options.flags && format->write != export_csv)
		return prof_fail(-EINVAL, "--raw-text is for --format csv");
	if (output_is_gzip(&job->output) &&
	    (format->write == export_ctf || format->write == export_npy))
		return prof_fail(-EINVAL,
				 "--format %s writes a folder, which cannot be compressed: leave " GZIP_SUFFIX
				 " out",
				 format->name);
	err = check_filters(job);
	if (!err && format->write != export_csv)
		err = prof_span_reader_open(job->reader, &job->spans);
	err = err ?: format->write(job);
	if (!err) {
		tell_of_times(job);
		tell_of_loss(job);
	}
	prof_span_reader_close(job->spans);
	choice_free(&job->choice);
	return err;
}

int prof_export(const struct prof_reader *reader, const char *format,
		const struct prof_report_options *options,
		const struct prof_output *output)
{
	struct export_job job = { .reader = reader };
	int err = options_copy(&job.options, options);
	locale_t callers;
	size_t i = 0;

	err = err ?: output_init(&job.output, output);
	if (err)
		return err;
	if (!format)
		return prof_fail(-EINVAL, "an export needs a format");
	while (i < ARRAY_SIZE(formats) &&
	       strcasecmp(formats[i].name, format) != 0)
		i++;
	if (i == ARRAY_SIZE(formats))
		return prof_fail(-EINVAL, "there is no format '%s'", format);
	callers = locale_enter();
	err = export_as(&job, &formats[i]);
	locale_leave(callers);
	return err;
}
