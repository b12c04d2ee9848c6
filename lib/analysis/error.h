/* SPDX-License-Identifier: MIT */
/*
 * A call that fails returns a negative errno, and leaves its words for
 * prof_last_error(). One that returns JSON returns null with no memory.
 */
#ifndef PROFRING_ANALYSIS_ERROR_H
#define PROFRING_ANALYSIS_ERROR_H

#include <errno.h>

#include "base/error.h"

#define ARRAY_SIZE(a) (sizeof(a) / sizeof(*(a)))
#define __printf(fmt, args) __attribute__((__format__(printf, fmt, args)))

/* Adds the text of @err. Never gives -EINVAL, which blames the request. */
__printf(2, 3) int fail_errno(int err, const char *fmt, ...);

static inline int no_memory(void)
{
	return prof_fail(-ENOMEM, "out of memory for the analyses");
}

#endif
