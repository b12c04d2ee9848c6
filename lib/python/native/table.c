// SPDX-License-Identifier: MIT
/* Sources of rows, and cursors over them. */
#include "native.h"

#include <sys/param.h>

#define SOURCE "profring.source"
#define CURSOR "profring.cursor"

int to_source(PyObject *capsule, void *source)
{
	*(void **)source = PyCapsule_GetPointer(capsule, SOURCE);
	return !!*(void **)source;
}

static void close_source(void *object)
{
	struct source *source = object;

	for (size_t i = 0; i < source->nr_columns; i++) {
		const struct column *column = &source->columns[i];

		free(column->name);
		free((void *)column->cells.values);
		free((void *)column->cells.valid);
		free((void *)column->cells.offsets);
		free((void *)column->cells.text);
	}
	free(source->columns);
	free(source->metadata);
	free((void *)source->selection.kind);
	free((void *)source->selection.runs);
	prof_table_close(source->first);
	shared_put(source->reader);
}

/* With a NUL after it. Sets @failed if there is no memory. */
static void *copy(const void *data, size_t size, bool *failed)
{
	void *own = data ? calloc(1, size + 1) : NULL;

	*failed |= data && !own;
	return own ? memcpy(own, data, size) : NULL;
}

static bool make_columns(struct source *source, size_t count)
{
	source->columns = calloc(count + 1, sizeof(*source->columns));
	source->nr_columns = source->columns ? count : 0;
	return source->columns;
}

static void put_format(struct column *column, uint32_t type)
{
	static const char numbers[] = "CSILcsilfg"; /* by enum prof_type */

	if (column->flags & PROF_COLUMN_DICTIONARY)
		column->format[0] = 'i';
	else if (type < PROF_TEXT)
		column->format[0] = numbers[type];
	else if (!column->width)
		column->format[0] = type == PROF_TEXT ? 'u' : 'z';
	else
		sprintf(column->format, "w:%u", column->width);
}

static bool take_columns(struct source *source)
{
	size_t count = 0;
	bool failed;

	while (prof_table_column(source->first, count))
		count++;
	failed = !make_columns(source, count);
	for (size_t i = 0; i < source->nr_columns; i++) {
		const struct prof_column *from =
			prof_table_column(source->first, i);
		struct column *to = &source->columns[i];

		to->name = copy(from->name, strlen(from->name), &failed);
		to->width = from->width;
		to->flags = from->flags;
		put_format(to, from->type);
	}
	return !failed;
}

static PyObject *start_source(struct source *source)
{
	const struct prof_outcome *outcome;
	int err = WITHOUT_GIL(
		source->open(source->reader->reader, &source->selection, &source->first) ?:
			prof_table_outcome(source->first, &outcome));

	if (err)
		return raise_error(err, prof_last_error());
	if (!take_columns(source))
		return PyErr_NoMemory();
	return Py_BuildValue("NsK", shared_wrap(shared_get(source), SOURCE),
			     prof_verdict_name(outcome->verdict),
			     outcome->lost);
}

/* Returns the source, its verdict and its loss. The times are on the timeline. */
static PyObject *open_table(PyObject *module, PyObject *args)
{
	struct prof_report_options choice;
	const char *form, *kind;
	struct source *source;
	struct reader *reader;
	bool failed = false;
	PyObject *result;
	Py_ssize_t size;
	int origin;

	if (!PyArg_ParseTuple(args, "O&sz#O&p", to_reader, &reader, &form,
			      &kind, &size, to_choice, &choice, &origin))
		return NULL;
	source = shared_new(sizeof(*source), close_source);
	if (!source)
		return PyErr_NoMemory();
	source->reader = shared_get(reader);
	source->open = !strcmp(form, "intervals") ? prof_table_open_intervals :
		       !strcmp(form, "tensors")	  ? prof_table_open_tensors :
		       !strcmp(form, "gaps")	  ? prof_table_open_gaps :
						    prof_table_open;
	source->selection = (struct prof_selection){
		.size = sizeof(source->selection),
		.kind = copy(kind, size, &failed),
		.runs = copy(choice.runs, choice.nr_runs * sizeof(*choice.runs),
			     &failed),
		.nr_runs = choice.nr_runs,
		.from_ns = choice.from_ns,
		.to_ns = choice.to_ns,
		.flags = origin ? PROF_SELECT_ORIGIN : 0,
	};
	result = failed ? PyErr_NoMemory() : start_source(source);
	shared_put(source);
	return result;
}

/* A column is its name, format and width, its nulls, and its four buffers. */
static bool fill_column(struct column *column, PyObject *tuple)
{
	const char *name, *format, *valid, *values, *offsets, *text;
	struct prof_cells *cells = &column->cells;
	Py_ssize_t size[4];
	bool failed = false;

	if (!PyArg_ParseTuple(tuple, "ssIKz#z#z#z#", &name, &format,
			      &column->width, &cells->nulls, &valid, &size[0],
			      &values, &size[1], &offsets, &size[2], &text,
			      &size[3]))
		return false;
	column->name = copy(name, strlen(name), &failed);
	snprintf(column->format, sizeof(column->format), "%s", format);
	column->flags = PROF_COLUMN_NULLABLE |
			(offsets ? PROF_COLUMN_DICTIONARY : 0);
	cells->valid = copy(valid, size[0], &failed);
	cells->values = copy(values, size[1], &failed);
	cells->offsets = copy(offsets, size[2], &failed);
	cells->text = copy(text, size[3], &failed);
	cells->entries = offsets ? size[2] / sizeof(int32_t) - 1 : 0;
	if (failed)
		PyErr_NoMemory();
	return !failed;
}

static PyObject *memory_table(PyObject *module, PyObject *args)
{
	struct source *source;
	PyObject *columns;
	Py_ssize_t rows;

	if (!PyArg_ParseTuple(args, "nO!", &rows, &PyList_Type, &columns))
		return NULL;
	source = shared_new(sizeof(*source), close_source);
	if (!source || !make_columns(source, PyList_Size(columns))) {
		shared_put(source);
		return PyErr_NoMemory();
	}
	source->rows = rows;
	for (Py_ssize_t i = 0; i < PyList_Size(columns); i++) {
		if (!fill_column(&source->columns[i],
				 PyList_GetItem(columns, i))) {
			shared_put(source);
			return NULL;
		}
	}
	return shared_wrap(source, SOURCE);
}

/* Takes the metadata, once, and returns the columns. */
static PyObject *describe(PyObject *module, PyObject *args)
{
	struct source *source;
	const char *metadata;
	bool failed = false;
	PyObject *columns;
	Py_ssize_t size;

	if (!PyArg_ParseTuple(args, "O&y#", to_source, &source, &metadata,
			      &size))
		return NULL;
	source->metadata = source->metadata ?: copy(metadata, size, &failed);
	if (failed)
		return PyErr_NoMemory();
	columns = PyList_New((Py_ssize_t)source->nr_columns);
	for (Py_ssize_t i = 0; columns && i < PyList_Size(columns); i++) {
		const struct column *own = &source->columns[i];
		PyObject *item =
			Py_BuildValue("ssINN", own->name, own->format,
				      own->width,
				      PyBool_FromLong(own->flags &
						      PROF_COLUMN_NULLABLE),
				      PyBool_FromLong(own->flags &
						      PROF_COLUMN_DICTIONARY));

		if (!item || PyList_SetItem(columns, i, item))
			Py_CLEAR(columns);
	}
	return columns;
}

static void close_cursor(void *object)
{
	struct cursor *cursor = object;

	if (cursor->table != cursor->source->first)
		prof_table_close(cursor->table);
	shared_put(cursor->source);
}

/* It opens no table yet: some consumers want a stream for its schema alone. */
struct cursor *cursor_new(struct source *source)
{
	struct cursor *cursor = shared_new(sizeof(*cursor), close_cursor);

	if (cursor)
		cursor->source = shared_get(source);
	return cursor;
}

static void close_chunk(void *object)
{
	struct chunk *chunk = object;

	prof_batch_free(chunk->batch);
	shared_put(chunk->memory);
}

static int fill_chunk(struct cursor *cursor, struct chunk *chunk)
{
	struct source *source = cursor->source;
	struct prof_batch *batch = NULL;
	int ret = 0;

	if (!source->reader) {
		chunk->memory = shared_get(source);
		chunk->rows = source->rows;
		cursor->done = true;
		return 1;
	}
	if (!__atomic_test_and_set(&source->first_taken, __ATOMIC_RELAXED))
		cursor->table = source->first;
	if (!cursor->table)
		ret = source->open(source->reader->reader, &source->selection,
				   &cursor->table);
	ret = ret ?: prof_table_next(cursor->table, &batch);
	if (ret > 0) {
		chunk->batch = batch;
		chunk->rows = prof_batch_rows(batch);
	}
	return ret;
}

int cursor_next(struct cursor *cursor, struct chunk **out)
{
	struct chunk *chunk;
	int ret;

	if (cursor->done)
		return cursor->err;
	chunk = shared_new(sizeof(*chunk), close_chunk);
	ret = chunk ? fill_chunk(cursor, chunk) : -ENOMEM;
	if (ret > 0) {
		*out = chunk;
		return ret;
	}
	snprintf(cursor->error, sizeof(cursor->error), "%s",
		 chunk ? prof_last_error() : "out of memory");
	shared_put(chunk);
	cursor->done = true;
	cursor->err = ret;
	return ret;
}

const struct prof_cells *chunk_cells(const struct chunk *chunk, size_t column)
{
	return chunk->batch ? prof_batch_cells(chunk->batch, column) :
			      &chunk->memory->columns[column].cells;
}

static PyObject *open_cursor(PyObject *module, PyObject *capsule)
{
	struct source *source;

	if (!to_source(capsule, &source))
		return NULL;
	return shared_wrap(cursor_new(source), CURSOR);
}

static PyObject *copy_cells(const struct column *column,
			    const struct prof_cells *cells, size_t rows)
{
	size_t bitmap = howmany(rows, 8);

	return Py_BuildValue("y#y#y#y#", cells->nulls ? cells->valid : NULL,
			     bitmap, cells->values,
			     column->width ? rows * column->width : bitmap,
			     cells->offsets,
			     (cells->entries + 1) * sizeof(int32_t),
			     cells->text,
			     (Py_ssize_t)(cells->offsets ?
						  cells->offsets[cells->entries] :
						  0));
}

/* The next chunk's rows and a copy of its buffers, or None. */
static PyObject *next_chunk(PyObject *module, PyObject *capsule)
{
	struct cursor *cursor = PyCapsule_GetPointer(capsule, CURSOR);
	struct chunk *chunk = NULL;
	PyObject *columns;
	size_t rows;
	int ret;

	if (!cursor)
		return NULL;
	ret = WITHOUT_GIL(cursor_next(cursor, &chunk));
	if (!chunk)
		return ret ? raise_error(ret, cursor->error) :
			     Py_NewRef(Py_None);
	rows = chunk->rows;
	columns = PyList_New((Py_ssize_t)cursor->source->nr_columns);
	for (Py_ssize_t i = 0; columns && i < PyList_Size(columns); i++) {
		PyObject *item = copy_cells(&cursor->source->columns[i],
					    chunk_cells(chunk, i), rows);

		if (!item || PyList_SetItem(columns, i, item))
			Py_CLEAR(columns);
	}
	shared_put(chunk);
	return Py_BuildValue("nN", rows, columns);
}

PyMethodDef table_methods[] = {
	{ "open_table", open_table, METH_VARARGS },
	{ "memory_table", memory_table, METH_VARARGS },
	{ "describe", describe, METH_VARARGS },
	{ "open_cursor", open_cursor, METH_O },
	{ "next_chunk", next_chunk, METH_O },
	{},
};
