// SPDX-License-Identifier: MIT
#include <inttypes.h>
#include <string.h>

#include "figure.h"

uint64_t total_lost(const struct prof_queue_stats *queue)
{
	uint64_t total = 0;
	unsigned int cause;

	for (cause = 0; cause < PROF_CAUSE_SLOTS; cause++)
		if (__builtin_add_overflow(total, queue->lost[cause], &total))
			return PROF_UNKNOWN;
	return total;
}

/* Three digits, in the first of @units that has room for them. */
static const char *format_scaled(char *buf, double value, double base,
				 const char *const *units)
{
	value /= base;
	while (value >= 999.5) {
		value /= base;
		units++;
	}
	snprintf(buf, FIGURE_SIZE, "%.*f%s", (value < 99.95) + (value < 9.995),
		 value, *units);
	return buf;
}

const char *format_count(char buf[FIGURE_SIZE], uint64_t count)
{
	static const char *const units[] = { "k", "M", "G", "T", "P", "E" };

	if (!prof_count_known(count))
		return strcpy(buf, "?");
	if (count >= 10000000)
		return format_scaled(buf, (double)count, 1000, units);
	snprintf(buf, FIGURE_SIZE, "%" PRIu64, count);
	return buf;
}

const char *format_bytes(char buf[FIGURE_SIZE], uint64_t bytes)
{
	static const char *const units[] = { " KiB", " MiB", " GiB",
					     " TiB", " PiB", " EiB" };

	if (!prof_count_known(bytes))
		return strcpy(buf, "?");
	if (bytes >= 1024)
		return format_scaled(buf, (double)bytes, 1024, units);
	snprintf(buf, FIGURE_SIZE, "%" PRIu64 " B", bytes);
	return buf;
}
