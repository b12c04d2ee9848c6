// SPDX-License-Identifier: MIT
#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include <profring/adapter.h>

#include "notice.h"

void notice(bool *said, const char *text)
{
	struct prof_span_event note = { .type = PROF_SPAN_NOTE };
	int error;

	if (__atomic_load_n(said, __ATOMIC_RELAXED) || !prof_spans_on(1) ||
	    __atomic_exchange_n(said, true, __ATOMIC_RELAXED))
		return;
	error = errno;
	/* Not through stderr, whose buffer and orientation are the program's. */
	dprintf(STDERR_FILENO, "profring: %s\n", text);
	note.name = prof_span_name(text);
	prof_span_emit(&note);
	errno = error;
}
