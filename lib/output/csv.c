// SPDX-License-Identifier: MIT
/* One kind of record as a table. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "output/export.h"
#include "output/value.h"

#define COLUMN_SIZE (PROF_MAX_NAME + 2 * NUMBER_SIZE)

struct table {
	struct export_job *job;
	const struct prof_kind *kind;
	struct prof_roles roles;
	bool timed;
	bool lasting;
	FILE *out;
	char *cell; /* room for any one value */
};

/* A spreadsheet would run text that starts like a formula. */
static void put_text(const struct table *table, struct prof_value value)
{
	const char *at = table->cell;
	bool quoted;

	value_format(table->cell, value_room(value), value);
	quoted = strpbrk(at, "\",\r\n");
	if (quoted)
		putc_unlocked('"', table->out);
	if (*at && strchr("=+-@\t\r", *at))
		putc_unlocked('\'', table->out);
	for (; *at; at++) {
		if (*at == '"')
			putc_unlocked('"', table->out);
		putc_unlocked(*at, table->out);
	}
	if (quoted)
		putc_unlocked('"', table->out);
}

static void put_cell(const struct table *table, struct prof_value value)
{
	char text[NUMBER_SIZE] = ",";

	if (value.type < PROF_VALUE_TEXT) {
		fwrite_unlocked(text, 1, number_format(text + 1, value) - text,
				table->out);
	} else {
		putc_unlocked(',', table->out);
		put_text(table, value);
	}
}

/* A field keeps its own name, and our column gives way. */
static void put_own_column(const struct table *table, const char *before,
			   const char *name)
{
	uint32_t i;

	fputs(before, table->out);
	for (i = 0; i < table->kind->nr_fields; i++) {
		if (!strcmp(table->kind->fields[i].name, name)) {
			fputs("buffer_", table->out);
			break;
		}
	}
	fputs(name, table->out);
}

static void put_field_columns(const struct table *table,
			      const struct prof_field *field)
{
	char name[COLUMN_SIZE];
	uint32_t i;

	if (prof_field_values(field) == 1)
		put_cell(table, value_text(field->name, SIZE_MAX));
	for (i = 0; prof_field_values(field) > 1 && i < field->count; i++) {
		snprintf(name, sizeof(name), "%s_%u", field->name, i);
		put_cell(table, value_text(name, SIZE_MAX));
	}
	if (prof_field_is_named(field)) {
		snprintf(name, sizeof(name), "%s_name", field->name);
		put_cell(table, value_text(name, SIZE_MAX));
	}
}

static void put_header(const struct table *table)
{
	uint32_t i;

	put_own_column(table, "", "stream_index");
	put_own_column(table, ",", "run");
	put_own_column(table, ",", "lane");
	if (table->timed)
		put_own_column(table, ",", "time_ns");
	if (table->lasting)
		put_own_column(table, ",", "duration_ns");
	for (i = 0; i < table->kind->nr_fields; i++)
		put_field_columns(table, &table->kind->fields[i]);
	putc('\n', table->out);
}

static void put_record(const struct table *table, uint32_t stream,
		       const struct prof_buffer *buffer, const void *record)
{
	const struct prof_reader *reader = table->job->reader;
	uint32_t i, element;

	if (table->timed) {
		struct prof_interval span =
			prof_record_time(reader, stream, &table->roles, record,
					 buffer->published);

		put_cell(table, value_uint(span.start_ns));
		if (table->lasting && span.flaw)
			putc_unlocked(',', table->out);
		else if (table->lasting)
			put_cell(table,
				 value_uint(span.end_ns - span.start_ns));
	}
	for (i = 0; i < table->kind->nr_fields; i++) {
		const struct prof_field *field = &table->kind->fields[i];
		const char *name;

		for (element = 0; element < prof_field_values(field); element++)
			put_cell(table,
				 prof_field_value(field, record, element));
		if (!prof_field_is_named(field))
			continue;
		name = prof_field_name(reader, stream, field, record);
		put_cell(table, value_text(name ?: "", SIZE_MAX));
	}
	putc_unlocked('\n', table->out);
}

static int put_buffer(void *context, uint32_t stream,
		      const struct prof_buffer *buffer)
{
	const struct table *table = context;
	const struct prof_kind *kinds =
		prof_reader_stream(table->job->reader, stream)->kinds;
	char start[3 * NUMBER_SIZE], *end;
	size_t i;

	if (strcmp(kinds[buffer->kind].name, table->kind->name) != 0 ||
	    !export_wants(table->job, stream, buffer) || !buffer->count)
		return 0;
	end = stpcpy(number_format(start, value_uint(stream)), ",");
	if (!(buffer->flags & PROF_BUFFER_NO_RUN))
		end = number_format(end, value_uint(buffer->run));
	end = number_format(stpcpy(end, ","), value_uint(buffer->core));
	for (i = 0; i < buffer->count; i++) {
		fwrite_unlocked(start, 1, end - start, table->out);
		put_record(table, stream, buffer,
			   (const char *)buffer->records +
				   i * buffer->record_size);
	}
	return output_check(&table->job->output);
}

static void put_count(const struct table *table, uint64_t count, bool known)
{
	if (known && count != PROF_UNKNOWN)
		put_cell(table, value_uint(count));
	else
		putc_unlocked(',', table->out);
}

static void put_span_name(const struct table *table, uint32_t stream,
			  uint32_t id)
{
	char buf[SPAN_NAME_SIZE];

	put_cell(table, value_text(id ? span_name(table->job->reader, stream,
						  id, buf) :
					"",
				   SIZE_MAX));
}

#define SPAN_COLUMNS                                                       \
	"stream_index,run,pid,tid,thread_name,type,name,category,time_ns," \
	"duration_ns,self_ns,depth,parent,value\n"

/* A span is one row, which comes when it ends. */
static int put_span(void *context, const struct prof_span_item *item)
{
	const struct table *table = context;
	const struct export_job *job = table->job;
	const char *thread =
		prof_span_thread_name(job->spans, item->stream, item->thread);
	const char *type = span_type_name(item->type);
	bool lasts = item->type == PROF_SPAN_END ||
		     item->type == PROF_SPAN_ASYNC_END;

	if (item->type == PROF_SPAN_BEGIN || !export_wants_run(job, item->run))
		return 0;
	if (lasts && !(item->flags & PROF_SPAN_UNMATCHED))
		type = item->type == PROF_SPAN_END ? "span" : "async";
	fprintf(table->out, "%u", item->stream);
	put_count(table, item->run, true);
	put_count(table, prof_reader_stream(job->reader, item->stream)->pid,
		  true);
	put_count(table, item->thread, true);
	put_cell(table, value_text(thread ?: "", SIZE_MAX));
	put_cell(table, value_text(type, SIZE_MAX));
	put_span_name(table, item->stream, item->name);
	put_span_name(table, item->stream, item->category);
	put_count(table, item->start_ns, true);
	put_count(table, item->end_ns - item->start_ns, lasts && !item->flags);
	put_count(table, item->self_ns, lasts && !item->flags);
	put_count(table, item->depth, item->type <= PROF_SPAN_INSTANT);
	put_span_name(table, item->stream, item->parent);
	if (item->type == PROF_SPAN_COUNTER)
		put_cell(table, span_level(item->value));
	else if (item->type == PROF_SPAN_FLOW_BEGIN ||
		 item->type == PROF_SPAN_FLOW_END)
		put_cell(table, value_uint(item->value));
	else
		putc_unlocked(',', table->out);
	putc_unlocked('\n', table->out);
	return output_check(&job->output);
}

static int put_table(struct table *table)
{
	const struct prof_walk walk = { sizeof(walk), put_buffer, NULL, table };

	if (prof_span_reader_threads(table->job->spans) &&
	    !strcmp(table->kind->name, "span") &&
	    !strcmp(table->kind->collector, PROF_SPANS_COLLECTOR)) {
		fputs(SPAN_COLUMNS, table->out);
		return prof_span_reader_walk(table->job->spans, put_span,
					     table);
	}
	put_header(table);
	return prof_reader_walk(table->job->reader, &walk);
}

static bool same_fields(const struct prof_kind *a, const struct prof_kind *b)
{
	uint32_t i;

	if (a->nr_fields != b->nr_fields || a->record_size != b->record_size)
		return false;
	for (i = 0; i < a->nr_fields; i++) {
		const struct prof_field *left = &a->fields[i];
		const struct prof_field *right = &b->fields[i];

		if (strcmp(left->name, right->name) != 0 ||
		    left->type != right->type ||
		    left->offset != right->offset ||
		    left->role != right->role || left->count != right->count)
			return false;
	}
	return true;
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

static int check_schemas(const struct table *table)
{
	const struct prof_reader *reader = table->job->reader;
	const struct prof_capture_stream *stream;
	size_t i, kind;

	for (i = 0; (stream = prof_reader_stream(reader, i)); i++)
		for (kind = 0; kind < stream->nr_kinds; kind++)
			if (stream->records[kind] &&
			    !strcmp(stream->kinds[kind].name,
				    table->kind->name) &&
			    !same_fields(&stream->kinds[kind], table->kind))
				return prof_fail(-ENOTUNIQ,
						 "the streams differ in the fields of '%s': export them one at a time",
						 table->kind->name);
	return 0;
}

int export_csv(struct export_job *job)
{
	struct table table = { .job = job, .kind = choose_kind(job) };
	struct prof_value longest = { .type = PROF_VALUE_TEXT };
	int err = table.kind ? check_schemas(&table) : -EINVAL;

	if (err)
		return err;
	if (!table.kind->nr_fields)
		export_note(job,
			    "kind '%s' has no fields, so the rows lack its records' contents: set the kind's fields and nr_fields",
			    table.kind->name);
	prof_roles_find(&table.roles, table.kind);
	table.lasting = prof_roles_last(&table.roles);
	table.timed = table.lasting || table.roles.time || table.roles.end;
	longest.size = table.kind->record_size + PROF_MAX_LABEL;
	table.cell = malloc(value_room(longest));
	if (!table.cell)
		return fail_errno(ENOMEM, "cannot start the export");
	err = output_open(&job->output, job->reader);
	table.out = job->output.file;
	err = err ?: output_close(&job->output, put_table(&table));
	free(table.cell);
	return err;
}
