// SPDX-License-Identifier: MIT
/*
 * Spans from Python. A process has one stream of them for each copy of
 * libprofring, so these calls are looked up in the copy that its other code uses.
 */
#include "native.h"

#include <dlfcn.h>

#include <profring/adapter.h>

#define SONAME "libprofring.so.1"

/* The flags of code that can be suspended, as the module "inspect" has them. */
#define CODE_GENERATOR 0x20
#define CODE_SUSPENDS (CODE_GENERATOR | 0x80 | 0x100 | 0x200)

static struct {
	typeof(prof_span_begin) *span_begin;
	typeof(prof_span_end) *span_end;
	typeof(prof_span_now) *span_now;
	typeof(prof_instant) *instant;
	typeof(prof_counter) *counter;
	typeof(prof_async_begin) *async_begin;
	typeof(prof_async_end) *async_end;
	typeof(prof_step) *step;
	typeof(prof_thread_name) *thread_name;
	typeof(prof_spans_start_with) *spans_start_with;
	typeof(prof_spans_stop) *spans_stop;
	typeof(prof_last_error) *last_error;
} lib;

#define FIND(name) (lib.name = dlsym(handle, "prof_" #name))

static PyTypeObject *span_type;
static PyObject *co_flags, *co_name;

/* Functions that open a span for their caller, and their names interned. */
static const char *const wrapper_names[] = { "__enter__", "__aenter__",
					     "enter_context" };
#define WRAPPERS (sizeof(wrapper_names) / sizeof(*wrapper_names))
static PyObject *wrappers[WRAPPERS];

/* Threads share a span, so its own count cannot say whether this one began it. */
static __thread size_t thread_nested;

struct span {
	PyObject base;
	PyObject *name; /* that holds @text */
	const char *text;
	size_t nested; /* times that it is open on a thread's stack */
	PyObject *handles; /* a list of (frame, handle), where it is open apart */
};

static bool use_library(const char *path)
{
	void *handle = dlopen(path, RTLD_NOW);

	if (!handle)
		return false;
	if (FIND(span_begin) && FIND(span_end) && FIND(span_now) &&
	    FIND(instant) && FIND(counter) && FIND(async_begin) &&
	    FIND(async_end) && FIND(step) && FIND(thread_name) &&
	    FIND(spans_start_with) && FIND(spans_stop) && FIND(last_error))
		return true;
	dlclose(handle);
	return false;
}

/*
 * The program's own, else one that is loaded or installed, else the wheel's. What
 * links libprofring later gets the same, as the loader goes by the soname.
 */
static PyObject *load(PyObject *module, PyObject *args)
{
	const char *own;

	if (!PyArg_ParseTuple(args, "y", &own))
		return NULL;
	if (use_library(NULL) || use_library(SONAME) || use_library(own))
		return Py_NewRef(Py_None);
	return PyErr_Format(PyExc_ImportError,
			    "found no " SONAME " that records spans: %s",
			    dlerror() ?: "it is too old");
}

/* Returns what holds @text. A name that is no Unicode must not end the program. */
static PyObject *encode(PyObject *name, const char **text)
{
	if (!PyUnicode_Check(name)) {
		PyErr_Format(PyExc_TypeError, "a name is a str, not %R", name);
		return NULL;
	}
	*text = PyUnicode_AsUTF8AndSize(name, NULL);
	if (*text)
		return Py_NewRef(name);
	PyErr_Clear();
	name = PyUnicode_AsEncodedString(name, "utf-8", "backslashreplace");
	if (name)
		*text = PyBytes_AsString(name);
	return name;
}

/* The rare cases are written in Python. @second may be null. */
static PyObject *call_helper(const char *name, PyObject *first,
			     PyObject *second)
{
	PyObject *helpers = PyImport_ImportModule("profring._spans");
	PyObject *result = helpers ? PyObject_CallMethod(helpers, name,
							 second ? "OO" : "(O)",
							 first, second) :
				     NULL;

	Py_XDECREF(helpers);
	return result;
}

static PyObject *span(PyObject *module, PyObject *name)
{
	struct span *self;

	if (!PyUnicode_CheckExact(name) && PyCallable_Check(name))
		return call_helper("decorate", Py_None, name);
	self = (struct span *)PyType_GenericAlloc(span_type, 0);
	if (!self)
		return NULL;
	self->name = encode(name, &self->text);
	if (self->name)
		return &self->base;
	Py_DECREF(&self->base);
	return NULL;
}

static void span_free(struct span *self)
{
	Py_XDECREF(self->name);
	Py_XDECREF(self->handles);
	PyObject_Free(self);
	Py_DECREF((PyObject *)span_type);
}

static PyObject *span_call(PyObject *self, PyObject *args, PyObject *keywords)
{
	PyObject *function;

	if (!PyArg_UnpackTuple(args, "span", 1, 1, &function))
		return NULL;
	return call_helper("decorate", self, function);
}

/*
 * If other code may run on this thread before the span ends, @owner gets the
 * address of the frame that holds it open meanwhile. Else it gets 0.
 */
static int find_owner(PyFrameObject *frame, uint64_t *owner)
{
	PyObject *code = (PyObject *)PyFrame_GetCode(frame);
	PyObject *value = PyObject_GetAttr(code, co_flags);
	long flags = value ? PyLong_AsLong(value) : -1;
	PyObject *name = flags < 0 ? NULL : PyObject_GetAttr(code, co_name);
	bool found = name, plain = !(flags & CODE_GENERATOR);

	for (size_t i = 0; i < WRAPPERS; i++)
		plain &= name != wrappers[i];
	Py_XDECREF(name);
	Py_XDECREF(value);
	Py_DECREF(code);
	if (!found)
		return -1;
	if (plain) {
		*owner = flags & CODE_SUSPENDS ? (uintptr_t)frame : 0;
		return 0;
	}
	value = call_helper("find_owner", (PyObject *)frame, NULL);
	if (!value)
		return -1;
	*owner = PyLong_AsUnsignedLongLong(value);
	Py_DECREF(value);
	return 0;
}

static int begin_apart(struct span *self, uint64_t owner)
{
	PyObject *entry;
	int err;

	self->handles = self->handles ?: PyList_New(0);
	if (!self->handles)
		return -1;
	entry = Py_BuildValue("KK", owner, lib.async_begin(self->text));
	err = entry ? PyList_Append(self->handles, entry) : -1;
	Py_XDECREF(entry);
	return err;
}

static PyObject *span_enter(PyObject *object, PyObject *unused)
{
	struct span *self = (struct span *)object;
	PyFrameObject *frame;
	uint64_t owner = 0;

	if (!lib.span_now())
		return Py_NewRef(object);
	frame = PyEval_GetFrame();
	if ((frame && find_owner(frame, &owner)) ||
	    (owner && begin_apart(self, owner)))
		return NULL;
	if (!owner) {
		self->nested++;
		thread_nested++;
		lib.span_begin(self->text);
	}
	return Py_NewRef(object);
}

/* Returns 1 if the frame had begun it. */
static int end_apart(struct span *self, const void *frame)
{
	for (Py_ssize_t i = PyList_Size(self->handles); i--;) {
		uint64_t owner, handle;

		if (!PyArg_ParseTuple(PyList_GetItem(self->handles, i), "KK",
				      &owner, &handle))
			return -1;
		if (owner == (uintptr_t)frame) {
			lib.async_end(handle);
			return PySequence_DelItem(self->handles, i) ?: 1;
		}
	}
	return 0;
}

/* A wrapper ends its caller's span from a frame of its own. */
static int end_for_caller(struct span *self)
{
	PyObject *frame = Py_XNewRef((PyObject *)PyEval_GetFrame());
	int ended = 0;

	while (frame && frame != Py_None && !ended) {
		PyObject *caller = PyObject_GetAttrString(frame, "f_back");

		Py_DECREF(frame);
		frame = caller;
		ended = frame ? end_apart(self, frame) : -1;
	}
	Py_XDECREF(frame);
	return ended;
}

static PyObject *span_exit(PyObject *object, PyObject *const *args,
			   Py_ssize_t count)
{
	struct span *self = (struct span *)object;
	int ended = self->handles ? end_apart(self, PyEval_GetFrame()) : 0;

	if (!ended && self->nested && thread_nested) {
		self->nested--;
		thread_nested--;
		lib.span_end();
	} else if (!ended && self->handles) {
		ended = end_for_caller(self);
	}
	return ended < 0 ? NULL : Py_NewRef(Py_None);
}

/* Frameworks pickle a function with the spans that it refers to. */
static PyObject *span_reduce(PyObject *object, PyObject *unused)
{
	PyObject *make =
		PyObject_GetAttrString(PyType_GetModule(span_type), "span");

	return Py_BuildValue("N(s)", make, ((struct span *)object)->text);
}

static PyObject *call_with_name(void (*call)(const char *), PyObject *name)
{
	const char *text;

	name = encode(name, &text);
	if (!name)
		return NULL;
	call(text);
	Py_DECREF(name);
	return Py_NewRef(Py_None);
}

static PyObject *instant(PyObject *module, PyObject *name)
{
	return call_with_name(lib.instant, name);
}

static PyObject *thread_name(PyObject *module, PyObject *name)
{
	return call_with_name(lib.thread_name, name);
}

static PyObject *counter(PyObject *module, PyObject *args)
{
	const char *text;
	PyObject *name;
	double value;

	if (!PyArg_ParseTuple(args, "Od:counter", &name, &value))
		return NULL;
	name = encode(name, &text);
	if (!name)
		return NULL;
	lib.counter(text, value);
	Py_DECREF(name);
	return Py_NewRef(Py_None);
}

static PyObject *step(PyObject *module, PyObject *unused)
{
	PyThreadState *state = PyEval_SaveThread();

	lib.step();
	PyEval_RestoreThread(state);
	return Py_NewRef(Py_None);
}

static PyObject *start(PyObject *module, PyObject *args)
{
	struct prof_spans_config config = { .size = sizeof(config) };
	int overwrite, compress, err;

	if (!PyArg_ParseTuple(args, "ypp", &config.output, &overwrite,
			      &compress))
		return NULL;
	config.flags = (overwrite ? PROF_SPANS_OVERWRITE : 0) |
		       (compress ? PROF_SPANS_COMPRESS : 0);
	err = WITHOUT_GIL(lib.spans_start_with(&config));
	return err ? raise_error(err, lib.last_error()) : Py_NewRef(Py_None);
}

static PyObject *stop(PyObject *module, PyObject *unused)
{
	int err = WITHOUT_GIL(lib.spans_stop());

	return err ? raise_error(err, lib.last_error()) : Py_NewRef(Py_None);
}

PyMethodDef span_methods[] = {
	{ "load", load, METH_VARARGS },
	{ "span", span, METH_O,
	  "span(name, /)\n--\n\n"
	  "A span, as a context manager or a decorator. As a bare decorator it takes\n"
	  "the function's name. In a coroutine or a generator it does not nest." },
	{ "instant", instant, METH_O,
	  "instant(name, /)\n--\n\nRecords a moment." },
	{ "counter", counter, METH_VARARGS,
	  "counter(name, value, /)\n--\n\nSets a counter of the process." },
	{ "thread_name", thread_name, METH_O,
	  "thread_name(name, /)\n--\n\nNames the calling thread." },
	{ "step", step, METH_NOARGS,
	  "step()\n--\n\nEnds a run and begins the next." },
	{ "start", start, METH_VARARGS },
	{ "stop", stop, METH_NOARGS,
	  "stop()\n--\n\nCloses the capture of spans, so that it can be read whole." },
	{},
};

int spans_init(PyObject *module)
{
	static PyMethodDef methods[] = {
		{ "__enter__", span_enter, METH_NOARGS },
		{ "__exit__", (PyCFunction)(void (*)(void))span_exit,
		  METH_FASTCALL },
		{ "__reduce__", span_reduce, METH_NOARGS },
		{},
	};
	static PyType_Slot slots[] = {
		{ Py_tp_dealloc, span_free },
		{ Py_tp_call, span_call },
		{ Py_tp_methods, methods },
		{ Py_tp_doc, "What profring.span() returns." },
		{},
	};
	static PyType_Spec spec = {
		.name = "profring.Span",
		.basicsize = sizeof(struct span),
		.flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION,
		.slots = slots,
	};

	for (size_t i = 0; i < WRAPPERS; i++) {
		wrappers[i] = PyUnicode_InternFromString(wrapper_names[i]);
		if (!wrappers[i])
			return -1;
	}
	co_flags = PyUnicode_InternFromString("co_flags");
	co_name = PyUnicode_InternFromString("co_name");
	span_type =
		(PyTypeObject *)PyType_FromModuleAndSpec(module, &spec, NULL);
	if (!co_flags || !co_name || !span_type)
		return -1;
	return PyModule_AddType(module, span_type);
}
