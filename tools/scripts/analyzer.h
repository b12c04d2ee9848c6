/* SPDX-License-Identifier: MIT */
/*
 * For clang-tidy alone. Its analyzer does not know that a failed call sets
 * errno, and so would follow "return -errno" as if that could mean success.
 */
#include <errno.h>

static inline int *analyzer_errno(void)
{
	static int value;

	value = EIO;
	return &value;
}

#undef errno
#define errno (*analyzer_errno())
