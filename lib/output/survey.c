// SPDX-License-Identifier: MIT
#include <errno.h>
#include <string.h>

#include "analysis/error.h"
#include "output/survey.h"

#define LOOK_UP(table, index) \
	((index) < ARRAY_SIZE(table) ? (table)[index] : NULL)

#define PAGE(member) offsetof(struct prof_stats_page, member)
#define QUEUE(member) offsetof(struct prof_queue_stats, member)
#define SHARD(member) offsetof(struct prof_shard_stats, member)

const struct counter page_counters[] = {
	{ "pool_buffers", "pool_buffers", PAGE(pool_buffers),
	  "Buffers in the pool" },
	{ "pool_bytes", "pool_bytes", PAGE(pool_bytes), "Size of the pool" },
	{ "runs_begun", "runs_begun_total", PAGE(runs_begun), "Runs begun" },
	{ 0 },
};

const struct counter queue_counters[] = {
	{ "delivered", "delivered_records_total", QUEUE(delivered),
	  "Records delivered" },
	{ "delivered_buffers", "delivered_buffers_total",
	  QUEUE(delivered_buffers), "Buffers delivered" },
	{ "delivered_bytes", "delivered_bytes_total", QUEUE(bytes),
	  "Size of the records delivered" },
	{ "acknowledged_buffers", "acknowledged_buffers_total", QUEUE(buffers),
	  "Descriptors taken from the ready ring" },
	{ "unattributed_buffers", "unattributed_buffers_total",
	  QUEUE(unattributed_buffers), "Buffers that belong to no known run" },
	{ "ready_buffers", "ready_buffers", QUEUE(fill),
	  "Buffers waiting in the ready ring when the drain last looked" },
	{ "offered_buffers", "offered_buffers", QUEUE(offered),
	  "Buffers out on the lanes, free or in use" },
	{ "starved_lanes", "starved_lanes_total", QUEUE(starved),
	  "Times that a lane was left short of buffers" },
	{ "quarantines", "quarantines_total", QUEUE(quarantines),
	  "Times that the queue was quarantined" },
	{ "losing", "queue_losing", QUEUE(losing),
	  "1 if it has just lost records, or has been held up since" },
	{ "drops_lag", "queue_drops_lag", QUEUE(drops_lag),
	  "1 if its drops are a lower bound until their run is cut" },
	{ 0 },
};

const struct counter shard_counters[] = {
	{ "spins", "spins_total", SHARD(spins),
	  "Steps of the drain that found nothing to do" },
	{ "sleeps", "sleeps_total", SHARD(sleeps), "Sleeps of the drain" },
	{ "wakeups", "wakeups_total", SHARD(wakeups),
	  "Sleeps that ended, for any reason" },
	{ "doorbells", "doorbells_total", SHARD(doorbells),
	  "Wakeups by the producer or the watcher" },
	{ "syscalls", "syscalls_total", SHARD(syscalls),
	  "System calls made in order to sleep and wake" },
	{ "link_ops", "link_ops_total", SHARD(link_ops),
	  "Reads and writes on a copy link" },
	{ "spare_buffers", "spare_buffers", SHARD(spares),
	  "Buffers at hand for refilling lanes" },
	{ 0 },
};

const char *prof_stream_state_name(uint32_t state)
{
	static const char *const names[] = { "live", "orphan", "closed" };

	return LOOK_UP(names, state);
}

const char *prof_queue_health_name(uint64_t health)
{
	static const char *const names[] = { "healthy", "stalled",
					     "quarantined" };

	return LOOK_UP(names, health);
}

const char *readback_name(uint32_t outcome)
{
	static const char *const names[] = { "old", "new", "unknown" };

	return LOOK_UP(names, outcome);
}

const char *entry_flag_name(uint32_t bit)
{
	static const char *const names[] = { "copy", "dmabuf", "detached",
					     "unproven" };

	return LOOK_UP(names, bit);
}

const char *prof_device_feature_name(uint32_t bit)
{
	static const char *const names[] = {
		"shared", "copy", "doorbell", "posted", "addresses",
		"fixed",  "cpu",  "dmabuf",   "clock",	"command",
	};

	return LOOK_UP(names, bit);
}

const char *prof_device_trouble(const struct prof_device_summary *device)
{
	switch (-device->error) {
	case EACCES:
		return "permission denied: join the node's group ('sudo usermod -aG profring $USER', then log in again), or use sudo";
	case EPERM:
		return "not permitted: let this container or service use the device";
	case ENXIO:
	case ENODEV:
	case ENOENT:
		return "no device is behind the node: load the module ('sudo modprobe profring'), or remove the node";
	case ENOTTY:
	case EISDIR:
		return "not a profring device: remove it, and load the module again";
	default:
		return strerror(-device->error);
	}
}

const char *prof_stream_trouble(const struct prof_stream_summary *stream)
{
	switch (-stream->error) {
	case ENODATA:
		return "it has not set its statistics up";
	case EPROTONOSUPPORT:
		return "its statistics are of another version";
	case EBADMSG:
		return "its statistics are damaged";
	default:
		return strerror(-stream->error);
	}
}
