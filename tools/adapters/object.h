/* SPDX-License-Identifier: MIT */
#ifndef PROFRING_ADAPTERS_OBJECT_H
#define PROFRING_ADAPTERS_OBJECT_H

#include <link.h>
#include <stdbool.h>

/* Not dladdr(): it waits for a dlopen() whose constructors may wait for us. */
static inline bool object_holds(const struct dl_phdr_info *object,
				const void *address)
{
	uintptr_t offset = (uintptr_t)address - object->dlpi_addr;

	for (int i = 0; i < object->dlpi_phnum; i++)
		if (object->dlpi_phdr[i].p_type == PT_LOAD &&
		    offset - object->dlpi_phdr[i].p_vaddr <
			    object->dlpi_phdr[i].p_memsz)
			return true;
	return false;
}

#endif
