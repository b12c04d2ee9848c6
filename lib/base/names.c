// SPDX-License-Identifier: MIT
/* The one spelling of each enumerated value. */
#include <profring/schema.h>

#define LOOK_UP(table, index) \
	((index) < sizeof(table) / sizeof((table)[0]) ? (table)[index] : 0)

const char *prof_cause_name(uint32_t cause)
{
	static const char *const names[] = {
		"no_buffer",   "ring_full",   "unreadable",  "unsettled",
		"overwritten", "sink_failed", "unaccounted",
	};

	return LOOK_UP(names, cause);
}

const char *prof_verdict_name(uint32_t verdict)
{
	static const char *const names[] = { "unknown", "lossy", "complete" };

	return LOOK_UP(names, verdict);
}

const char *prof_link_name(uint32_t link)
{
	static const char *const names[] = { "shared", "copy" };

	return LOOK_UP(names, link);
}

const char *prof_wait_name(uint32_t wait)
{
	static const char *const names[] = { "uring", "poll", "spin" };

	return LOOK_UP(names, wait);
}

const char *prof_mode_name(uint32_t mode)
{
	static const char *const names[] = { "inline", "threads",
					     "threadless" };

	return LOOK_UP(names, mode);
}

const char *prof_type_name(uint32_t type)
{
	static const char *const names[] = {
		"u8",  "u16", "u32", "u64", "i8",   "i16",
		"i32", "i64", "f32", "f64", "text", "bytes",
	};

	return LOOK_UP(names, type);
}

size_t prof_type_size(uint32_t type)
{
	return type < PROF_TYPES ? PROF_TYPE_SIZE(type) : 0;
}
