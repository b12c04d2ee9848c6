/* SPDX-License-Identifier: MIT */
/*
 * Devices, live streams and orphans, as seen from outside their processes.
 *
 * A survey is a copy, taken at one time: it keeps no stream alive and disturbs
 * none. It holds the caller's own streams. Other users' need CAP_SYS_ADMIN, or
 * if they are embedded, the right to read those processes' /proc/PID/fd.
 * Text ends in a NUL, but may hold any other byte. Statistics are what the
 * stream's process wrote: a value may be outside its enumeration.
 */
#ifndef PROF_INSPECT_H
#define PROF_INSPECT_H

#include <profring/ioctl.h>
#include <profring/schema.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

struct prof_survey;

/* The library allocates these two; a later one may make them longer. */
struct prof_device_summary {
	size_t size; /* of this structure */
	char path[32];
	/* The negative errno of asking it; @info is zero unless this is. */
	int error;
	uint32_t reserved[7];
	struct prof_ioc_info info; /* last, since it can grow */
};

struct prof_stream_summary {
	size_t size; /* of this structure */
	uint64_t id;
	/* "embedded", the node's path, or the address of a device that has gone. */
	char device[32];
	char program[16]; /* empty if not known */
	uint32_t state; /* enum prof_stream_state */
	uint32_t flags; /* PROF_ENTRY_ */
	uint32_t uid;
	uint32_t pid; /* 0 if not known */
	uint64_t bytes; /* of memory */
	uint64_t created_ns; /* CLOCK_REALTIME */
	uint64_t sampled_ns; /* CLOCK_MONOTONIC, when the rest was read */

	/*
	 * Why the statistics are not known, or 0: -ENODATA before the stream
	 * has set them up, -EPROTONOSUPPORT for another version, -EBADMSG for
	 * nonsense, or the error of mapping them. All that follows is then zero.
	 */
	int error;
	uint32_t reserved;
	struct prof_stats_page page;
	struct prof_queue_stats queues; /* summed; the worst health */
	struct prof_shard_stats shards; /* summed */
	const struct prof_queue_stats *queue; /* @page.queues of them */
	const struct prof_shard_stats *shard; /* @page.shards of them */
};

/*
 * Asks every /dev/profN, and looks through /proc for embedded streams. Returns
 * 0, or a negative errno; prof_last_error() has the words.
 */
int prof_survey_take(struct prof_survey **survey);
void prof_survey_free(struct prof_survey *survey);

/*
 * Each returns null past the last, and otherwise what is valid until the survey
 * is freed. Streams come oldest first. The module's are missing if every device
 * has an @error.
 */
const struct prof_device_summary *
prof_survey_device(const struct prof_survey *survey, size_t index);
const struct prof_stream_summary *
prof_survey_stream(const struct prof_survey *survey, size_t index);

/*
 * Returns a descriptor of the orphan @id for prof_salvage(), or a negative errno:
 * -EBUSY while its owner has not let go. Closing it leaves the orphan as it was.
 * @node is any node of the module's, or null.
 */
int prof_orphan_adopt(const char *node, uint64_t id);

/* Frees it. -EAGAIN if its device may still write, without PROF_DISCARD_FORCE. */
int prof_orphan_discard(const char *node, uint64_t id, uint32_t flags);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif /* PROF_INSPECT_H */
