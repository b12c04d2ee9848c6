// SPDX-License-Identifier: MIT
/* A report's JSON, written as its runs are analysed. */
#include <string.h>

#include "analysis/analysis.h"
#include "output/document.h"
#include "output/text.h"

#define INDENT 2

struct writer {
	FILE *out;
	bool in_page;
	bool broken; /* in the middle of a run */
	int depth;
	size_t runs; /* written */
	size_t used;
	char text[4096]; /* Jansson gives a few bytes at a time */
};

static int flush(struct writer *writer)
{
	fwrite(writer->text, 1, writer->used, writer->out);
	writer->used = 0;
	return ferror(writer->out) ?
		       fail_errno(errno, "cannot write the JSON document") :
		       0;
}

/* In JSON a '<' can only be in a string, where it may be escaped. */
static int put(const char *text, size_t size, void *context)
{
	struct writer *writer = context;

	for (size_t i = 0; i < size; i++) {
		char *to;

		if (writer->used > sizeof(writer->text) - 16)
			flush(writer);
		to = writer->text + writer->used;
		if (text[i] == '<' && writer->in_page)
			to = stpcpy(to, "\\u003c");
		else if (text[i] != '\n')
			*to++ = text[i];
		else if (!writer->in_page)
			to = mempcpy(to, "\n    ", 1 + writer->depth * INDENT);
		writer->used = to - writer->text;
	}
	return 0;
}

static void put_text(struct writer *writer, const char *text)
{
	put(text, strlen(text), writer);
}

static int put_value(struct writer *writer, const json_t *value)
{
	size_t form = writer->in_page ?
			      JSON_COMPACT :
			      JSON_INDENT(INDENT) | JSON_REAL_PRECISION(15);

	if (json_dump_callback(value, put, writer, form | JSON_ENCODE_ANY))
		return no_memory();
	return flush(writer);
}

int html_put_json(FILE *out, const json_t *value)
{
	struct writer writer = { .out = out, .in_page = true };

	return put_value(&writer, value);
}

static int put_run(void *context, json_t *run)
{
	struct writer *writer = context;

	put_text(writer, writer->runs ? ",\n" : "\n");
	/* A run that breaks off cannot be written again, whatever the cause. */
	writer->broken = true;
	if (put_value(writer, run))
		return ferror(writer->out) ? -EIO : -ENOMEM;
	writer->broken = false;
	return 0;
}

/* Sets *@starved if analyses found no memory, and the later runs have only ledgers. */
static int put_runs(struct writer *writer, const struct prof_report *report,
		    bool *starved)
{
	int err;

	put_text(writer, "[");
	writer->depth++;
	err = runs_each(report, true, &writer->runs, put_run, writer);
	*starved = err == -ENOMEM && !writer->broken && !writer->in_page;
	if (*starved)
		err = runs_each(report, false, &writer->runs, put_run, writer);
	writer->depth--;
	put_text(writer, writer->runs ? "\n]" : "]");
	return err;
}

static int put_warnings(struct writer *writer, json_t *warnings)
{
	json_t *all = json_copy(warnings);
	int err;

	list_add(&all,
		 json_string("memory ran out, so the later runs lack their analyses"));
	err = put_value(writer, all);
	json_decref(all);
	return err;
}

int document_write(FILE *out, const struct prof_report *report, bool in_page)
{
	struct writer writer = { .out = out, .in_page = in_page, .depth = 1 };
	const char *key, *before = "{\n\"";
	bool starved = false;
	json_t *value;

	json_object_foreach(report->document, key, value) {
		int err;

		put_text(&writer, before);
		put_text(&writer, key);
		put_text(&writer, "\": ");
		before = ",\n\"";
		if (!strcmp(key, "runs"))
			err = put_runs(&writer, report, &starved);
		else if (starved && !strcmp(key, "warnings"))
			err = put_warnings(&writer, value);
		else
			err = put_value(&writer, value);
		if (err)
			return err;
	}
	writer.depth = 0;
	put_text(&writer, "\n}\n");
	return flush(&writer) ?: starved ? no_memory() : 0;
}

int prof_report_write_json(const struct prof_report *report, FILE *out)
{
	locale_t callers = locale_enter();
	int err = document_write(out, report, false);

	locale_leave(callers);
	return err;
}
