// SPDX-License-Identifier: MIT
/* Calls that would harm a program once libomp and a tool are in it. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdint.h>

#include "notice.h"
#include "object.h"
#include "preload/preload.h"

/* As compilers pass it to libomp. */
struct dependence {
	intptr_t address;
	size_t length;
	uint8_t flags;
};

#define INOUT 0x3
#define MUTEXINOUTSET 0x4
#define INOUTSET 0x8

typedef void wait_call(void *place, int32_t thread, int32_t count,
		       struct dependence *list, int32_t unaliased_count,
		       struct dependence *unaliased);

EXPORTED wait_call __kmpc_omp_wait_deps;

#define UNTIED 0x1U

typedef void task_call(void *body, void *data, void *copy, long size,
		       long alignment, bool deferred, unsigned int flags,
		       void **depend, int priority, void *event);

EXPORTED task_call GOMP_task;

static task_call *next_task;
static wait_call *next_wait;
static int (*next_setaffinity)(pthread_t thread, size_t size,
			       const cpu_set_t *set);

/* Now, because later another thread may hold the loader's lock, and wait for us. */
static __attribute__((__constructor__)) void find_next(void)
{
	next_setaffinity = dlsym(RTLD_NEXT, "pthread_setaffinity_np");
	next_task = dlsym(RTLD_NEXT, "GOMP_task");
	next_wait = dlsym(RTLD_NEXT, "__kmpc_omp_wait_deps");
}

static int holds_in_libgomp(struct dl_phdr_info *object, size_t size,
			    void *address)
{
	return file_is(object->dlpi_name, "libgomp") &&
	       object_holds(object, address);
}

/*
 * Under OMP_PROC_BIND, libgomp binds the first thread as soon as it is loaded.
 * libomp would take that one place for the whole machine.
 */
EXPORTED int pthread_setaffinity_np(pthread_t thread, size_t size,
				    const cpu_set_t *set)
{
	if (dl_iterate_phdr(holds_in_libgomp, __builtin_return_address(0)))
		return 0;
	return next_setaffinity(thread, size, set);
}

/*
 * When libomp 14 tells a tool of an undeferred task with a dependence of these
 * two types, it writes past the end of an array. Waiting as for inout keeps every
 * order that they ask for.
 */
void __kmpc_omp_wait_deps(void *place, int32_t thread, int32_t count,
			  struct dependence *list, int32_t unaliased_count,
			  struct dependence *unaliased)
{
	for (int32_t i = 0; i < count; i++)
		if (list[i].flags & (MUTEXINOUTSET | INOUTSET))
			list[i].flags = INOUT;
	next_wait(place, thread, count, list, unaliased_count, unaliased);
}

/*
 * libgomp runs every task as tied, and libomp 14 can deadlock on untied ones. As
 * this is a tail call, the task is still named after our caller.
 */
void GOMP_task(void *body, void *data, void *copy, long size, long alignment,
	       bool deferred, unsigned int flags, void **depend, int priority,
	       void *event)
{
	next_task(body, data, copy, size, alignment, deferred, flags & ~UNTIED,
		  depend, priority, event);
}
