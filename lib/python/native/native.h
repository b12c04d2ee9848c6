/* SPDX-License-Identifier: MIT */
/*
 * profring._native, on Python's stable ABI. Arrow's consumers call in from any
 * thread and may outlast the interpreter, so what they hold is counted here and
 * refers to no Python object.
 */
#ifndef PROF_PYTHON_NATIVE_H
#define PROF_PYTHON_NATIVE_H

#define Py_LIMITED_API 0x030a0000
#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include <profring/report.h>
#include <profring/table.h>

/* The first member of all that is counted. */
struct shared {
	size_t refs;
	void (*destroy)(void *object);
};

/* Zeroed, with one reference. */
void *shared_new(size_t size, void (*destroy)(void *object));
void *shared_get(void *object);
void shared_put(void *object);
/* The capsule takes the reference over. A null @object is for want of memory. */
PyObject *shared_wrap(void *object, const char *type);

/* Raises @err with @words, unless a signal's handler has raised. Returns null. */
PyObject *raise_error(int err, const char *words);
PyObject *text_new(const char *text);

/* A reader's stop hook: on the main thread, it runs the handlers of signals. */
int interrupt_check(void *context);
/* For a call that cannot raise: what a handler raised comes when Python goes on. */
void interrupt_defer(void);

#define WITHOUT_GIL(call)                                   \
	({                                                  \
		PyThreadState *state = PyEval_SaveThread(); \
		int status_ = (call);                       \
                                                            \
		PyEval_RestoreThread(state);                \
		status_;                                    \
	})

struct reader {
	struct shared shared;
	struct prof_reader *reader;
};

/* Converters for "O&". A choice is of runs, as bytes, and of two times. */
int to_reader(PyObject *capsule, void *reader);
int to_choice(PyObject *tuple, void *report_options);

struct column {
	char *name;
	char format[16]; /* Arrow's; of a dictionary, that of its indices */
	uint32_t width;
	uint32_t flags;
	struct prof_cells cells; /* of a table in memory */
};

/* A table that can be read any number of times: from a reader, or from memory. */
struct source {
	struct shared shared;
	struct column *columns;
	size_t nr_columns;
	char *metadata; /* as Arrow encodes it */
	size_t rows; /* in memory */

	struct reader *reader;
	struct prof_selection selection;
	int (*open)(const struct prof_reader *reader,
		    const struct prof_selection *selection,
		    struct prof_table **out);
	struct prof_table *first; /* gave the columns, and serves one cursor */
	bool first_taken;
};

struct cursor {
	struct shared shared;
	struct source *source;
	struct prof_table *table;
	bool done;
	int err;
	char error[512];
};

/* Some rows. It has either @batch or @memory. */
struct chunk {
	struct shared shared;
	size_t rows;
	struct prof_batch *batch;
	struct source *memory;
};

int to_source(PyObject *capsule, void *source);
struct cursor *cursor_new(struct source *source);
/* Needs no GIL. Returns 1 and a chunk, 0 after the last, or a negative errno. */
int cursor_next(struct cursor *cursor, struct chunk **out);
const struct prof_cells *chunk_cells(const struct chunk *chunk, size_t column);

extern PyMethodDef reader_methods[], table_methods[], arrow_methods[],
	span_methods[];
int spans_init(PyObject *module);

#endif /* PROF_PYTHON_NATIVE_H */
