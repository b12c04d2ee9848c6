// SPDX-License-Identifier: MIT
/* A reader, what it knows of its files, and its reports as text. */
#include "native.h"

#include <jansson.h>

#include <profring/span_records.h>

#define READER "profring.reader"

int to_reader(PyObject *capsule, void *reader)
{
	*(void **)reader = PyCapsule_GetPointer(capsule, READER);
	return !!*(void **)reader;
}

/* The runs stay in the tuple. */
int to_choice(PyObject *tuple, void *report_options)
{
	struct prof_report_options *choice = report_options;
	Py_ssize_t size = 0;
	int ok;

	*choice = (struct prof_report_options){ .size = sizeof(*choice) };
	ok = PyArg_ParseTuple(tuple, "y#KK", &choice->runs, &size,
			      &choice->from_ns, &choice->to_ns);
	choice->nr_runs = size / sizeof(*choice->runs);
	return ok;
}

static void close_reader(void *object)
{
	prof_reader_close(((struct reader *)object)->reader);
}

static PyObject *open_paths(const char **paths, size_t count,
			    const struct prof_report_options *choice)
{
	const struct prof_reader_options options = {
		.size = sizeof(options),
		.runs = choice->runs,
		.nr_runs = choice->nr_runs,
		.from_ns = choice->from_ns,
		.to_ns = choice->to_ns,
		.stop = interrupt_check,
	};
	struct reader *own = shared_new(sizeof(*own), close_reader);
	int err;

	if (!own)
		return PyErr_NoMemory();
	err = WITHOUT_GIL(prof_reader_open(paths, count, &options,
					   &own->reader));
	if (!err)
		return shared_wrap(own, READER);
	shared_put(own);
	return raise_error(err, prof_last_error());
}

static PyObject *open_reader(PyObject *module, PyObject *args)
{
	struct prof_report_options choice;
	PyObject *names, *result = NULL;
	Py_ssize_t count, i = 0;
	char **paths;

	if (!PyArg_ParseTuple(args, "O!O&", &PyTuple_Type, &names, to_choice,
			      &choice))
		return NULL;
	count = PyTuple_Size(names);
	paths = calloc(count + 1, sizeof(*paths));
	if (!paths)
		return PyErr_NoMemory();
	while (i < count && !PyBytes_AsStringAndSize(PyTuple_GetItem(names, i),
						     &paths[i], NULL))
		i++;
	if (i == count)
		result = open_paths((const char **)paths, count, &choice);
	free(paths);
	return result;
}

/* Takes @item over. After a failure the list is null. */
static void append(PyObject **list, PyObject *item)
{
	if (*list && (!item || PyList_Append(*list, item)))
		Py_CLEAR(*list);
	Py_XDECREF(item);
}

static PyObject *kinds_of(const struct prof_capture_stream *stream)
{
	bool spans = prof_span_kinds_match(stream->kinds, stream->nr_kinds);
	PyObject *kinds = PyList_New(0);

	for (uint32_t i = 0; kinds && i < stream->nr_kinds; i++) {
		/* The table of spans takes in the kind of their other events. */
		bool rows = stream->records[i] ||
			    (spans && i == PROF_SPAN_KIND_MARK &&
			     stream->records[PROF_SPAN_KIND_RECORD]);

		append(&kinds, Py_BuildValue("yN", stream->kinds[i].name,
					     PyBool_FromLong(rows)));
	}
	return kinds;
}

static PyObject *streams(PyObject *module, PyObject *capsule)
{
	const struct prof_capture_stream *stream;
	struct reader *own;
	PyObject *list;

	if (!to_reader(capsule, &own))
		return NULL;
	list = PyList_New(0);
	for (size_t i = 0;
	     list && (stream = prof_reader_stream(own->reader, i)); i++)
		append(&list, Py_BuildValue("KNN", stream->id,
					    text_new(stream->boot_id),
					    kinds_of(stream)));
	return list;
}

static PyObject *warnings(PyObject *module, PyObject *capsule)
{
	struct reader *own;
	const char *text;
	PyObject *list;

	if (!to_reader(capsule, &own))
		return NULL;
	list = PyList_New(0);
	for (size_t i = 0; list && (text = prof_reader_warning(own->reader, i));
	     i++)
		append(&list, text_new(text));
	return list;
}

static PyObject *run_ids(PyObject *module, PyObject *capsule)
{
	const struct prof_capture_run *run;
	struct reader *own;
	PyObject *list;

	if (!to_reader(capsule, &own))
		return NULL;
	list = PyList_New(0);
	for (size_t i = 0; list && (run = prof_reader_run(own->reader, i)); i++)
		append(&list, PyLong_FromUnsignedLongLong(run->ledger.run));
	return list;
}

static PyObject *verdict(PyObject *module, PyObject *args)
{
	struct prof_report_options choice;
	struct reader *own;

	if (!PyArg_ParseTuple(args, "O&O&", to_reader, &own, to_choice,
			      &choice))
		return NULL;
	return text_new(prof_verdict_name(prof_reader_verdict(own->reader,
							      choice.runs,
							      choice.nr_runs)));
}

static PyObject *extent(PyObject *module, PyObject *capsule)
{
	struct prof_extent found;
	struct reader *own;
	int err;

	if (!to_reader(capsule, &own))
		return NULL;
	err = WITHOUT_GIL(prof_reader_extent(own->reader, &found));
	if (err)
		return raise_error(err, prof_last_error());
	return Py_BuildValue("KK", found.first_ns, found.last_ns);
}

static PyObject *epoch_offset(PyObject *module, PyObject *capsule)
{
	struct prof_clock_pair pair;
	struct reader *own;

	if (!to_reader(capsule, &own))
		return NULL;
	if (prof_reader_info(own->reader)->real_time)
		return PyLong_FromLong(0);
	if (!prof_reader_anchor(own->reader, &pair) || !pair.real_ns)
		return Py_NewRef(Py_None);
	return PyLong_FromLongLong((int64_t)(pair.real_ns - pair.monotonic_ns));
}

static int write_report(const struct prof_reader *reader,
			const struct prof_report_options *options, bool page,
			FILE *out)
{
	const struct prof_output output = { .size = sizeof(output),
					    .file = out };
	struct prof_report *report;
	int err = prof_report_open(reader, options, &report);

	if (err)
		return err;
	err = page ? prof_report_html(report, &output) :
		     prof_report_write_json(report, out);
	prof_report_close(report);
	return err;
}

/* The form is "json", "ledger" or "html". */
static PyObject *report(PyObject *module, PyObject *args)
{
	struct prof_report_options options;
	struct reader *own;
	char *form, *text = NULL;
	PyObject *result;
	size_t size;
	bool full;
	FILE *out;
	int err;

	if (!PyArg_ParseTuple(args, "O&O&s", to_reader, &own, to_choice,
			      &options, &form))
		return NULL;
	options.flags = strcmp(form, "ledger") ? 0 : PROF_REPORT_LEDGER;
	out = open_memstream(&text, &size);
	if (!out)
		return PyErr_NoMemory();
	err = WITHOUT_GIL(write_report(own->reader, &options,
				       !strcmp(form, "html"), out));
	full = ferror(out);
	full |= !!fclose(out);
	if (err || PyErr_Occurred())
		result = raise_error(err, prof_last_error());
	else
		result = full ? PyErr_NoMemory() : text_new(text);
	free(text);
	return result;
}

static PyObject *diff(PyObject *module, PyObject *args)
{
	struct prof_report_options old_choice, new_choice;
	struct reader *old, *new;
	struct prof_diff *found;
	PyObject *result;
	char *text;
	int err;

	if (!PyArg_ParseTuple(args, "O&O&O&O&", to_reader, &old, to_choice,
			      &old_choice, to_reader, &new, to_choice,
			      &new_choice))
		return NULL;
	err = WITHOUT_GIL(prof_diff_open(old->reader, &old_choice, new->reader,
					 &new_choice, &found));
	if (err)
		return raise_error(err, prof_last_error());
	text = json_dumps(prof_diff_json(found), JSON_COMPACT);
	prof_diff_close(found);
	result = text ? text_new(text) : PyErr_NoMemory();
	free(text);
	return result;
}

static PyObject *parse_time(PyObject *module, PyObject *args)
{
	const char *text;
	uint64_t ns;
	int err;

	if (!PyArg_ParseTuple(args, "s", &text))
		return NULL;
	err = prof_parse_time(text, &ns);
	return err ? raise_error(err, prof_last_error()) :
		     PyLong_FromUnsignedLongLong(ns);
}

PyMethodDef reader_methods[] = {
	{ "open_reader", open_reader, METH_VARARGS },
	{ "streams", streams, METH_O },
	{ "warnings", warnings, METH_O },
	{ "run_ids", run_ids, METH_O },
	{ "verdict", verdict, METH_VARARGS },
	{ "extent", extent, METH_O },
	{ "epoch_offset", epoch_offset, METH_O },
	{ "report", report, METH_VARARGS },
	{ "diff", diff, METH_VARARGS },
	{ "parse_time", parse_time, METH_VARARGS },
	{},
};
