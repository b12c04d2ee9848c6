/* SPDX-License-Identifier: MIT */
/* Names and numbers as text. <profring/render.h> has the rest. */
#ifndef PROFRING_OUTPUT_TEXT_H
#define PROFRING_OUTPUT_TEXT_H

#include <locale.h>

#include "analysis/source.h"

/* For people: escaped, and cut as a label if it is longer than any other name. */
#define SHOWN_SIZE (4 * NAME_SIZE)
const char *name_shown(char buf[SHOWN_SIZE], const char *name);

/* Until it leaves, this thread writes a decimal point whatever its locale. */
static inline locale_t locale_enter(void)
{
	return uselocale(newlocale(LC_ALL_MASK, "C", NULL));
}

static inline void locale_leave(locale_t callers)
{
	locale_t ours = uselocale(callers);

	if (ours != callers)
		freelocale(ours);
}

#endif
