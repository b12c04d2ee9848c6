// SPDX-License-Identifier: MIT
/* One kind of record as a table. */
#include <errno.h>
#include <string.h>

#include <profring/table.h>

#include "output/export.h"
#include "output/value.h"

#define BATCH_ROWS 256 /* read across, so they should stay in the cache */

/* A spreadsheet would run it, and some trim it first. */
static bool is_formula(const char *text, size_t size)
{
	size_t at = 0;

	if (size && (*text == '\t' || *text == '\r'))
		return true;
	while (at < size && (unsigned char)text[at] <= ' ')
		at++;
	return at < size && strchr("=+-@", text[at]);
}

static void put_text(const struct export_job *job, const char *text,
		     size_t size)
{
	FILE *out = job->output.file;
	bool quoted = false;

	for (size_t i = 0; i < size; i++)
		quoted |= text[i] == '"' || text[i] == ',' || text[i] == '\r' ||
			  text[i] == '\n';
	if (quoted)
		putc_unlocked('"', out);
	if (!(job->options.flags & PROF_EXPORT_RAW_TEXT) &&
	    is_formula(text, size))
		putc_unlocked('\'', out);
	for (size_t i = 0; i < size; i++) {
		if (text[i] == '"')
			putc_unlocked('"', out);
		putc_unlocked(text[i], out);
	}
	if (quoted)
		putc_unlocked('"', out);
}

/* Bytes, of which there may be any number, go a few at a time. */
static void put_value(const struct export_job *job, struct prof_value value)
{
	FILE *out = job->output.file;
	char text[NUMBER_SIZE];

	if (value.type == PROF_VALUE_TEXT) {
		put_text(job, value.data, value.size);
		return;
	}
	for (;;) {
		size_t length = value_format(text, sizeof(text), value) - text;

		fwrite_unlocked(text, 1, length, out);
		if (value.type != PROF_VALUE_BYTES || length == 2 * value.size)
			return;
		value.data += length / 2;
		value.size -= length / 2;
	}
}

/* With no @batch, the header. A variant shares the cell of the column before it. */
static void put_row(const struct export_job *job,
		    const struct prof_table *table,
		    const struct prof_batch *batch, size_t row)
{
	const struct prof_column *column;
	FILE *out = job->output.file;
	struct prof_value value;

	for (size_t i = 0; (column = prof_table_column(table, i)); i++) {
		bool own_cell = !(column->flags & PROF_COLUMN_VARIANT);

		if (i && own_cell)
			putc_unlocked(',', out);
		if (!batch && own_cell)
			put_text(job, column->name, strlen(column->name));
		else if (batch && prof_batch_value(batch, i, row, &value))
			put_value(job, value);
	}
	putc_unlocked('\n', out);
}

static int put_table(struct export_job *job, struct prof_table *table)
{
	const struct output *output = &job->output;
	size_t times = prof_table_find(table, "buffer_time_ns");
	struct prof_batch *batch;
	int err;

	if (times == SIZE_MAX)
		times = prof_table_find(table, "time_ns");
	put_row(job, table, NULL, 0);
	while ((err = prof_table_next(table, &batch)) > 0) {
		size_t rows = prof_batch_rows(batch);

		for (size_t row = 0; row < rows; row++)
			put_row(job, table, batch, row);
		if (times != SIZE_MAX)
			job->flawed += prof_batch_cells(batch, times)->nulls;
		err = output_check(output);
		prof_batch_free(batch);
		if (err)
			break;
	}
	return err;
}

/* How well a kind answers the request: by name, by records, by being no aside. */
static unsigned int rank(const struct export_job *job,
			 const struct prof_capture_stream *stream, size_t index)
{
	const struct prof_kind *kind = &stream->kinds[index];
	bool named = job->options.kind &&
		     !strcmp(job->options.kind, kind->name);
	uint64_t records = stream->records[index];

	if (!export_wants_kind(job, kind))
		return 0;
	/* The table of spans takes in the kind of their other events. */
	if (stream_has_spans(stream) && index == PROF_SPAN_KIND_RECORD &&
	    !named)
		return 0;
	if (stream_has_spans(stream) && index == PROF_SPAN_KIND_MARK) {
		named = job->options.kind;
		records |= stream->records[PROF_SPAN_KIND_RECORD];
	}
	return 1 + 4 * named + 2 * !(stream->flags & PROF_CAPTURE_AUXILIARY) +
	       !!records;
}

static const struct prof_kind *choose_kind(const struct export_job *job)
{
	const struct prof_capture_stream *stream;
	const struct prof_kind *chosen = NULL;
	bool several = false;
	unsigned int best = 0;
	size_t i, kind;
	char list[1024];

	for (i = 0; (stream = prof_reader_stream(job->reader, i)); i++) {
		for (kind = 0; kind < stream->nr_kinds; kind++) {
			unsigned int own = rank(job, stream, kind);

			if (own > best) {
				best = own;
				chosen = &stream->kinds[kind];
				several = false;
			} else if (own == best && chosen) {
				several |= !!strcmp(chosen->name,
						    stream->kinds[kind].name);
			}
		}
	}
	if (chosen && !several)
		return chosen;
	prof_set_error("csv holds one kind of record: choose it with --kind; these have records: %s",
		       export_list_kinds(job, list, sizeof(list)));
	return NULL;
}

int export_csv(struct export_job *job)
{
	const struct prof_kind *kind = choose_kind(job);
	const struct prof_selection selection = {
		.size = sizeof(selection),
		.kind = kind ? kind->name : NULL,
		.runs = job->choice.runs,
		.nr_runs = job->choice.nr_runs,
		.from_ns = job->choice.from_ns,
		.to_ns = job->choice.to_ns,
		.batch_rows = BATCH_ROWS,
	};
	struct prof_table *table;
	int err = kind ? prof_table_open(job->reader, &selection, &table) :
			 -EINVAL;

	if (err)
		return err;
	if (!kind->nr_fields)
		export_note(job,
			    "kind '%s' has no fields, so the rows lack its records' contents: set the kind's fields and nr_fields",
			    kind->name);
	err = output_open(&job->output, job->reader);
	err = err ?: output_close(&job->output, put_table(job, table));
	prof_table_close(table);
	return err;
}
