// SPDX-License-Identifier: MIT
/* Each thread's last failure, in words. */
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include <profring/schema.h>

#include "base/error.h"

static __thread char last_error[PROF_MESSAGE_SIZE];

void prof_set_error(const char *format, ...)
{
	char message[PROF_MESSAGE_SIZE]; /* an argument may be last_error */
	va_list args;

	va_start(args, format);
	vsnprintf(message, sizeof(message), format, args);
	va_end(args);
	memcpy(last_error, message, strlen(message) + 1);
}

const char *prof_last_error(void)
{
	return last_error;
}
