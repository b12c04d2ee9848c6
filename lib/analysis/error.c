// SPDX-License-Identifier: MIT
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "analysis/error.h"

#define CAUSE_SIZE 64 /* which a long path must not crowd out */

int fail_errno(int err, const char *fmt, ...)
{
	char what[PROF_MESSAGE_SIZE - CAUSE_SIZE];
	va_list args;

	va_start(args, fmt);
	vsnprintf(what, sizeof(what), fmt, args);
	va_end(args);
	prof_set_error("%s: %s", what, strerror(err ?: EIO));
	return err > 0 && err != EINVAL ? -err : -EIO;
}
