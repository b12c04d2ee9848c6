// SPDX-License-Identifier: MIT
/* A report's JSON, written as its runs are analysed. */
#include <string.h>

#include "analysis/analysis.h"
#include "output/document.h"
#include "output/text.h"
#include "output/value.h"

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

static bool is_time(const char *key)
{
	size_t length = strlen(key);

	return length >= 3 && !strcmp(key + length - 3, "_ns");
}

static bool is_big(const json_t *value)
{
	return json_integer_value(value) > (json_int_t)MAX_EXACT_DOUBLE;
}

/* Whether it holds an id that a script would round. Times may be rounded. */
static bool has_big_id(json_t *value)
{
	const char *key;
	json_t *item;
	size_t i;

	json_array_foreach(value, i, item)
		if (has_big_id(item))
			return true;
	json_object_foreach(value, key, item)
		if (!is_time(key) && has_big_id(item))
			return true;
	return is_big(value);
}

/* A copy with those as strings. Null with no memory. */
static json_t *quote_big_ids(json_t *value)
{
	const char *key;
	json_t *copy, *item;
	size_t i;

	if (is_big(value))
		return json_sprintf("%" JSON_INTEGER_FORMAT,
				    json_integer_value(value));
	if (!has_big_id(value))
		return json_incref(value);
	copy = json_is_array(value) ? json_array() : json_object();
	json_array_foreach(value, i, item)
		list_add(&copy, quote_big_ids(item));
	json_object_foreach(value, key, item)
		object_set(&copy, key,
			   is_time(key) ? json_incref(item) :
					  quote_big_ids(item));
	return copy;
}

static int put_value(struct writer *writer, const json_t *value)
{
	size_t form = writer->in_page ?
			      JSON_COMPACT :
			      JSON_INDENT(INDENT) | JSON_REAL_PRECISION(15);
	json_t *exact = writer->in_page ? quote_big_ids((json_t *)value) :
					  json_incref((json_t *)value);
	bool failed =
		json_dump_callback(exact, put, writer, form | JSON_ENCODE_ANY);

	json_decref(exact);
	return failed ? no_memory() : flush(writer);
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
	*starved = err == -ENOMEM && !writer->broken;
	if (*starved)
		err = runs_each(report, false, &writer->runs, put_run, writer);
	writer->depth--;
	put_text(writer, writer->runs ? "\n]" : "]");
	return err;
}

static int put_warnings(struct writer *writer, json_t *warnings)
{
	json_t *all = whole_copy(warnings);
	int err;

	list_add(&all,
		 json_string("memory ran out, so the later runs lack their analyses"));
	err = put_value(writer, all);
	json_decref(all);
	return err;
}

static int write_document(FILE *out, const struct prof_report *report)
{
	struct writer writer = { .out = out, .depth = 1 };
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
	int err = write_document(out, report);

	locale_leave(callers);
	return err;
}
