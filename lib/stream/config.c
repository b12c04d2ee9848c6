// SPDX-License-Identifier: MIT
/* Reads a stream's configuration, and the environment's say in it. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/error.h"
#include "base/scale.h"
#include "base/sized.h"
#include "stream/plan.h"
#include "stream/sink.h"
#include "stream/remote.h"

#define DEFAULT_DEVICE "/dev/prof0"
#define MIN_FLUSH_NS 10000000
#define STANDBY_KEEP_BYTES ((uint64_t)64 << 20)
#define DUMP_EVERY_NS (10 * PROF_NS_PER_S)
#define KNOWN_FLAGS (2 * PROF_STREAM_APPEND - 1)

struct prof_copy {
	struct prof_copy *next;
	uint64_t data[];
};

bool prof_plan_keep(struct prof_plan *plan, void *pointer, size_t size)
{
	struct prof_copy *copy;
	const void *data;

	memcpy(&data, pointer, sizeof(data));
	if (!data)
		return true;
	copy = malloc(sizeof(*copy) + size);
	if (!copy)
		return false;
	copy->next = plan->copies;
	plan->copies = copy;
	data = memcpy(copy->data, data, size);
	memcpy(pointer, &data, sizeof(data));
	return true;
}

bool prof_plan_keep_text(struct prof_plan *plan, const char **text)
{
	return !*text || prof_plan_keep(plan, text, strlen(*text) + 1);
}

void prof_plan_free(struct prof_plan *plan)
{
	while (plan->copies) {
		struct prof_copy *copy = plan->copies;

		plan->copies = copy->next;
		free(copy);
	}
}

static const char *setting(const char *name)
{
	const char *value = secure_getenv(name);

	return value && *value ? value : NULL;
}

bool prof_plan_standby(void)
{
	return strcmp(setting("PROFRING_STANDBY") ?: "0", "0") != 0;
}

bool prof_plan_flight(void)
{
	return setting("PROFRING_FLIGHT");
}

bool prof_requested(void)
{
	return setting("PROFRING_OUTPUT") || prof_plan_standby() ||
	       prof_plan_flight();
}

static bool is_word(const char *text, size_t length, const char *word)
{
	return strlen(word) == length && !memcmp(text, word, length);
}

bool prof_plan_collects(const char *collector)
{
	const char *list = setting("PROFRING_COLLECT") ?: "all";

	for (size_t length; *list; list += length + !!list[length]) {
		length = strcspn(list, ", ");
		if (is_word(list, length, collector) ||
		    is_word(list, length, "all"))
			return true;
	}
	return false;
}

/* Returns whether the environment chose the collectors. */
static bool apply_environment(struct prof_plan *plan)
{
	struct prof_config *config = &plan->config;
	const char *device = setting("PROFRING_DEVICE");
	const char *collectors = setting("PROFRING_COLLECT");

	if (config->flags & PROF_STREAM_NO_ENV)
		return false;
	plan->reachable = prof_requested();
	plan->requested = setting("PROFRING_OUTPUT") && !prof_orders_given();
	if (plan->requested)
		config->output = setting("PROFRING_OUTPUT");
	/* A runtime that brings its own memory can use no other device. */
	if (device && !config->memory)
		config->device = device;
	if (collectors)
		config->collectors = collectors;
	return collectors;
}

/* A time goes first, so that 10m is ten minutes and 10M a size. */
static int read_rotation(struct prof_config *config)
{
	const char *rotate = setting("PROFRING_ROTATE");
	const char *keep = setting("PROFRING_KEEP");

	config->flags &= ~PROF_STREAM_APPEND;
	config->rotate_bytes = 0;
	config->rotate_ns = 0;
	config->folder_bytes = 0;
	if (rotate && prof_parse_time(rotate, &config->rotate_ns) &&
	    prof_parse_size(rotate, &config->rotate_bytes))
		return prof_fail(-EINVAL,
				 "PROFRING_ROTATE: '%s' is neither a size nor a time, such as 64M or 10s",
				 rotate);
	if (keep && prof_parse_size(keep, &config->folder_bytes))
		return prof_fail(-EINVAL, "PROFRING_KEEP: %s",
				 prof_last_error());
	return 0;
}

/* How the output is cut goes with whoever names it. */
static int read_output(struct prof_plan *plan)
{
	struct prof_config *config = &plan->config;
	const char *compress = setting("PROFRING_COMPRESS");

	if (config->flags & PROF_STREAM_NO_ENV)
		return 0;
	if (compress && strcmp(compress, "0") != 0 &&
	    strcmp(compress, "1") != 0)
		return prof_fail(-EINVAL,
				 "PROFRING_COMPRESS is 0 or 1, not '%s'",
				 compress);
	if (compress || plan->requested)
		config->flags &= ~PROF_STREAM_COMPRESS;
	if (compress && *compress == '1')
		config->flags |= PROF_STREAM_COMPRESS;
	return plan->requested ? read_rotation(config) : 0;
}

static int read_amount(const char *name, bool time, uint64_t *value)
{
	const char *text = setting(name);

	if (!text)
		return 0;
	if ((time ? prof_parse_time : prof_parse_size)(text, value))
		return prof_fail(-EINVAL, "%s: %s", name, prof_last_error());
	if (*value < (time ? PROF_MIN_ROTATE_NS : PROF_MIN_FOLDER_BYTES))
		return prof_fail(-EINVAL, "%s: '%s' is not %s", name, text,
				 time ? "a time of 1ms or more" :
					"a size of 64K or more");
	*value = MIN(*value, INT64_MAX);
	return 0;
}

/* By its whole name, as the program may chdir(). */
static int claim_dumps(struct prof_plan *plan)
{
	const char *folder = setting("PROFRING_DUMPS");
	char whole[PATH_MAX];
	int err;

	if (!folder)
		return 0;
	err = prof_folder_claim(folder, PROF_WRITER_APPEND, whole);
	folder = whole;
	if (!err && !prof_plan_keep_text(plan, &folder))
		err = prof_fail(-ENOMEM, "out of memory for a folder's name");
	plan->dumps.folder = err ? NULL : folder;
	return err;
}

/* Where the program has named no place for its records, profring ctl may. */
static int read_standby(struct prof_plan *plan)
{
	struct prof_config *config = &plan->config;
	struct prof_dump_plan *dumps = &plan->dumps;
	int err;

	if (!plan->reachable)
		return 0;
	plan->dormant = !config->output && !config->keep_bytes;
	err = read_amount("PROFRING_FLIGHT", false, &config->keep_bytes);
	plan->keeps = config->keep_bytes;
	if (prof_plan_standby())
		config->keep_bytes = config->keep_bytes ?: STANDBY_KEEP_BYTES;
	if (plan->dormant)
		config->flush_ns = config->flush_ns ?: PROF_NS_PER_S;

	err = err ?: claim_dumps(plan);
	dumps->every_ns = DUMP_EVERY_NS;
	err = err   ?:
		      read_amount("PROFRING_DUMP_KEEP", false,
				  &dumps->folder_bytes);
	err = err ?: read_amount("PROFRING_DUMP_AFTER", true, &dumps->after_ns);
	err = err ?: read_amount("PROFRING_DUMP_EVERY", true, &dumps->every_ns);
	if (!err && dumps->after_ns && !(dumps->folder && plan->keeps))
		return prof_fail(-EINVAL,
				 "PROFRING_DUMP_AFTER needs PROFRING_FLIGHT and PROFRING_DUMPS");
	return err;
}

static bool too_small(uint64_t value, uint64_t least)
{
	return value && value < least;
}

int prof_plan_check_rotation(const struct prof_config *config)
{
	bool rotates = config->rotate_bytes || config->rotate_ns;

	if (rotates && !config->output)
		return prof_fail(-EINVAL,
				 "segments need an output: name their folder");
	if (!rotates &&
	    (config->folder_bytes || config->flags & PROF_STREAM_APPEND))
		return prof_fail(-EINVAL,
				 "only segments can be capped or added to: give a size or a time to rotate at");
	if (too_small(config->rotate_bytes, PROF_MIN_ROTATE_BYTES) ||
	    too_small(config->rotate_ns, PROF_MIN_ROTATE_NS) ||
	    too_small(config->folder_bytes, PROF_MIN_FOLDER_BYTES))
		return prof_fail(-EINVAL,
				 "segments take at least 4 KiB or 1 ms each, and their cap at least 64 KiB");
	return 0;
}

static void fill_defaults(struct prof_config *config)
{
	if (!config->device && !config->memory && !access(DEFAULT_DEVICE, F_OK))
		config->device = DEFAULT_DEVICE;
	config->device = config->device ?: PROF_EMBEDDED;
	config->queues = config->queues ?: 1;
	config->shards = config->shards ?: 1;
	config->max_runs = config->max_runs ?: PROF_MAX_RUNS;
	config->journal_size = config->journal_size ?: 256 << 10;
	config->stall_ns = config->stall_ns ?: PROF_NS_PER_S;
	config->watch_ns = config->watch_ns ?: 4000000;
	config->silence_ns = config->silence_ns ?: 10 * PROF_NS_PER_S;
	if (config->rotate_bytes || config->rotate_ns)
		config->flush_ns = config->flush_ns ?: PROF_NS_PER_S;
	if (config->mode == PROF_MODE_THREADLESS)
		config->wait = PROF_WAIT_POLL;
}

static int check(const struct prof_config *config)
{
	if (config->flags & ~KNOWN_FLAGS || config->reserved)
		return prof_fail(-EINVAL,
				 "the stream's unknown flags and reserved members must be zero");
	if (!prof_link_name(config->link))
		return prof_fail(-EINVAL, "link %u is neither shared nor copy",
				 config->link);
	if (!prof_mode_name(config->mode))
		return prof_fail(-EINVAL,
				 "mode %u is not inline, threads or threadless",
				 config->mode);
	if (!prof_wait_name(config->wait))
		return prof_fail(-EINVAL, "wait %u is not uring, poll or spin",
				 config->wait);
	if (config->flush_ns && config->flush_ns < MIN_FLUSH_NS)
		return prof_fail(-EINVAL,
				 "flush_ns is at least 10 ms, or 0 for never");
	if (config->queues > PROF_MAX_QUEUES)
		return prof_fail(-EINVAL,
				 "a stream has at most %u queues, not %u",
				 PROF_MAX_QUEUES, config->queues);
	if (!config->kinds || !config->nr_kinds ||
	    config->nr_kinds > PROF_MAX_KINDS)
		return prof_fail(-EINVAL, "a stream has 1 to %u kinds, not %u",
				 PROF_MAX_KINDS,
				 config->kinds ? config->nr_kinds : 0);
	if (config->memory && strcmp(config->device, PROF_EMBEDDED))
		return prof_fail(-EINVAL,
				 "memory operations are for the embedded device, not %s",
				 config->device);
	if (config->memory && config->flags & PROF_STREAM_LINGER)
		return prof_fail(-EINVAL,
				 "PROF_STREAM_LINGER is for the library's own memory, not for memory operations");
	return 0;
}

int prof_plan_read(struct prof_plan *plan, const struct prof_config *from)
{
	struct prof_config *config = &plan->config;
	bool chosen_outside;
	int err;

	err = prof_read_sized(config, from, prof_config, log);
	if (!err && config->memory) {
		err = prof_read_sized(&plan->memory, config->memory,
				      prof_memory_ops, stop);
		config->memory = &plan->memory;
	}
	if (err)
		return err;

	plan->first_release = from->size <=
			      offsetof(struct prof_config, flush_ns);
	chosen_outside = apply_environment(plan);
	err = read_output(plan) ?: read_standby(plan);
	fill_defaults(config);
	err = err ?: check(config);
	err = err ?: prof_plan_check_rotation(config);
	if (err)
		return err;
	if (!prof_plan_keep_text(plan, &config->device) ||
	    !prof_plan_keep_text(plan, &config->output) ||
	    !prof_plan_keep_text(plan, &config->collectors))
		return prof_fail(-ENOMEM,
				 "out of memory for the stream's configuration");
	err = prof_plan_kinds(plan);
	return err ?: prof_plan_collectors(plan, !chosen_outside);
}
