// SPDX-License-Identifier: MIT
#include <errno.h>
#include <stdint.h>
#include <string.h>

#include "base/error.h"
#include "base/sized.h"

int prof_copy_sized(void *to, size_t ours, size_t least, const void *from,
		    const char *type)
{
	const uint8_t *bytes = from;
	size_t size = *(const size_t *)from;

	if (size < least || size > UINT16_MAX)
		return prof_fail(-EINVAL,
				 "set size to sizeof(struct %s), not %zu", type,
				 size);
	for (size_t i = ours; i < size; i++)
		if (bytes[i])
			return prof_fail(-E2BIG,
					 "struct %s has a member set that libprofring " PROFRING_VERSION
					 " does not know",
					 type);
	memcpy(to, from, size < ours ? size : ours);
	return 0;
}
