// SPDX-License-Identifier: MIT
/* The module itself, and what its parts share: counting, errors and Ctrl-C. */
#include "native.h"

#include <time.h>
#include <unistd.h>

/* Taking the GIL from a busy thread takes 5 ms, so it is done seldom. */
#define CHECKS_A_SECOND 20

void *shared_new(size_t size, void (*destroy)(void *object))
{
	struct shared *shared = calloc(1, size);

	if (shared)
		*shared = (struct shared){ 1, destroy };
	return shared;
}

void *shared_get(void *object)
{
	struct shared *shared = object;

	__atomic_add_fetch(&shared->refs, 1, __ATOMIC_RELAXED);
	return shared;
}

void shared_put(void *object)
{
	struct shared *shared = object;

	if (!shared || __atomic_sub_fetch(&shared->refs, 1, __ATOMIC_ACQ_REL))
		return;
	shared->destroy(shared);
	free(shared);
}

static void unwrap(PyObject *capsule)
{
	shared_put(PyCapsule_GetPointer(capsule, PyCapsule_GetName(capsule)));
}

PyObject *shared_wrap(void *object, const char *type)
{
	PyObject *capsule = object ? PyCapsule_New(object, type, unwrap) :
				     PyErr_NoMemory();

	if (!capsule)
		shared_put(object);
	return capsule;
}

PyObject *text_new(const char *text)
{
	text = text ?: "";
	return PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "replace");
}

PyObject *raise_error(int err, const char *words)
{
	bool plain = err == -EINVAL || err == -ERANGE || err == -ENOMEM;
	PyObject *type = err == -ENOMEM ? PyExc_MemoryError : PyExc_ValueError;
	PyObject *value;

	if (PyErr_Occurred())
		return NULL;
	value = plain ? text_new(words) :
			Py_BuildValue("iN", -err, text_new(words));
	if (value)
		PyErr_SetObject(plain ? type : PyExc_OSError, value);
	Py_XDECREF(value);
	return NULL;
}

/* Only the main thread uses these. */
static bool stopped;
static long last_check;

int interrupt_check(void *context)
{
	PyGILState_STATE gil;
	struct timespec now;
	long tick;

	if (gettid() != getpid() || !Py_IsInitialized())
		return 0;
	clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
	tick = now.tv_sec * CHECKS_A_SECOND +
	       now.tv_nsec / (1000000000 / CHECKS_A_SECOND);
	if (tick == last_check && !stopped)
		return 0;
	last_check = tick;
	gil = PyGILState_Ensure();
	stopped = PyErr_Occurred() || PyErr_CheckSignals();
	PyGILState_Release(gil);
	return stopped;
}

static int raise_again(void *exception)
{
	PyErr_SetObject((PyObject *)Py_TYPE((PyObject *)exception), exception);
	Py_DecRef(exception);
	return -1;
}

void interrupt_defer(void)
{
	PyObject *type, *value, *traceback;
	PyGILState_STATE gil;

	if (gettid() != getpid() || !stopped)
		return;
	gil = PyGILState_Ensure();
	PyErr_Fetch(&type, &value, &traceback);
	PyErr_NormalizeException(&type, &value, &traceback);
	if (value && Py_AddPendingCall(raise_again, value))
		Py_DecRef(value);
	Py_DecRef(type);
	Py_DecRef(traceback);
	PyGILState_Release(gil);
}

#pragma GCC visibility push(default)
PyObject *PyInit__native(void);
#pragma GCC visibility pop

PyObject *PyInit__native(void)
{
	static PyModuleDef definition = { .m_base = PyModuleDef_HEAD_INIT,
					  .m_name = "profring._native",
					  .m_size = -1,
					  .m_methods = reader_methods };
	PyObject *module = PyModule_Create(&definition);

	if (module && !PyModule_AddFunctions(module, table_methods) &&
	    !PyModule_AddFunctions(module, arrow_methods) &&
	    !PyModule_AddFunctions(module, span_methods) &&
	    !PyModule_AddStringConstant(module, "VERSION", PROFRING_VERSION) &&
	    !spans_init(module))
		return module;
	Py_XDECREF(module);
	return NULL;
}
