// SPDX-License-Identifier: MIT
#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include <profring/inspect.h>

#include "cli.h"
#include "record/orphan.h"

enum {
	OPT_DEVICE = CLI_LONG_ONLY,
	OPT_STREAM,
	OPT_APPEND,
	OPT_KEEP,
	OPT_DISCARD,
	OPT_FORCE,
};

static const struct cli_option options[] = {
	{ "device", OPT_DEVICE, "D",
	  "Only orphans of this path or PCI address" },
	{ "stream", OPT_STREAM, "ID", "This orphan, not the newest" },
	{ "output", 'o', "FILE", "The capture to write" },
	{ "append", OPT_APPEND, NULL,
	  "Add to FILE, the program's own capture" },
	{ "keep", OPT_KEEP, NULL, "Do not free the orphan once it is saved" },
	{ "discard", OPT_DISCARD, NULL, "Free the orphan without saving it" },
	{ "force", OPT_FORCE, NULL,
	  "Overwrite FILE; without -o, vouch that the device has stopped" },
	{ NULL, 0, NULL, NULL },
};

#define NOT_EMBEDDED \
	"only the module keeps orphans; to salvage an embedded stream, run its program under 'profring record'"

struct request {
	const char *device;
	const char *output;
	uint64_t id;
	bool has_id, append, keep, discard, force;
};

static void parse(struct request *request, int argc, char **argv)
{
	int key;

	while ((key = cli_next_option(argc, argv)) != -1) {
		if (key == OPT_DEVICE)
			request->device = optarg;
		if (key == 'o')
			request->output = cli_capture_path();
		if (key == OPT_STREAM)
			request->id = cli_number(0, UINT64_MAX);
		request->has_id |= key == OPT_STREAM;
		request->append |= key == OPT_APPEND;
		request->keep |= key == OPT_KEEP;
		request->discard |= key == OPT_DISCARD;
		request->force |= key == OPT_FORCE;
	}
	cli_no_operands(argc, argv);
	if (!request->output && !request->discard)
		cli_usage_error("name a capture with -o, or free the orphan with --discard");
	if (request->append && !request->output)
		cli_usage_error("--append needs a capture, named with -o");
	if (request->discard && request->keep)
		cli_usage_error("--discard and --keep exclude each other");
}

/* A PCI address may be given without its domain. */
static bool is_address(const char *address, const char *name)
{
	const char *short_address = strchr(address, ':');

	return *name &&
	       (!strcasecmp(name, address) ||
		(short_address && !strcasecmp(name, short_address + 1)));
}

static bool is_device(const struct prof_device_summary *device,
		      const char *name)
{
	struct stat given, own;

	return is_address(device->info.parent, name) ||
	       (!stat(name, &given) && !stat(device->path, &own) &&
		S_ISCHR(given.st_mode) && given.st_rdev == own.st_rdev);
}

/* What the survey calls the device @name, which may have gone. Null if nothing. */
static const char *find_device(const struct prof_survey *survey,
			       const char *name)
{
	const struct prof_device_summary *device;
	const struct prof_stream_summary *stream;
	size_t i;

	for (i = 0; (device = prof_survey_device(survey, i)); i++)
		if (is_device(device, name))
			return device->path;
	for (i = 0; (stream = prof_survey_stream(survey, i)); i++)
		if (stream->flags & PROF_ENTRY_DETACHED &&
		    is_address(stream->device, name))
			return stream->device;
	return NULL;
}

/* Any node serves for any stream. */
static const char *find_node(const struct prof_survey *survey)
{
	const struct prof_device_summary *device;
	const char *path = PROF_CONTROL_NODE;
	int err = access(path, R_OK | W_OK) ? -errno : 0;
	size_t i;

	for (i = 0; err && (device = prof_survey_device(survey, i)); i++) {
		path = device->path;
		err = device->error;
	}
	if (!err)
		return path;
	if (i || err != -ENOENT)
		cli_errno(err, "see 'profring doctor': cannot use %s", path);
	else
		cli_error("profring.ko is not loaded, and " NOT_EMBEDDED);
	return NULL;
}

static bool is_embedded(const struct prof_stream_summary *stream)
{
	return !strcmp(stream->device, "embedded");
}

/* The stream that was named, or else the newest orphan of @node or any device. */
static const struct prof_stream_summary *
find_stream(const struct request *request, const struct prof_survey *survey,
	    const char *node)
{
	const struct prof_stream_summary *stream, *found = NULL;
	size_t i;

	for (i = 0; (stream = prof_survey_stream(survey, i)); i++) {
		if (request->has_id && stream->id == request->id)
			return stream;
		if (!request->has_id && stream->state == PROF_STATE_ORPHAN &&
		    !is_embedded(stream) &&
		    (!node || !strcmp(stream->device, node)))
			found = stream;
	}
	return found;
}

static int discard(const struct orphan *orphan, bool force)
{
	if (orphan_discard(orphan, force))
		return CLI_FAILED;
	cli_note("discarded stream %" PRIu64, orphan->id);
	return CLI_OK;
}

static int save(const struct request *request, const struct orphan *orphan)
{
	uint32_t flags = request->force ? PROF_WRITER_OVERWRITE : 0;
	int status;

	if (orphan_save(orphan, request->output,
			request->append ? PROF_WRITER_APPEND : flags))
		return CLI_FAILED;
	if (request->keep)
		return CLI_OK;
	if (orphan_sync(orphan, request->output))
		return CLI_FAILED;
	/* One that has to stay is a failure only if freeing it was asked for. */
	status = orphan_discard(orphan, false);
	return request->discard ? status : CLI_OK;
}

static int salvage(const struct request *request,
		   const struct prof_survey *survey)
{
	struct orphan orphan = { .id = request->id, .node = find_node(survey) };
	const char *name = request->device;
	const char *only = name ? find_device(survey, name) : NULL;
	const struct prof_stream_summary *stream;

	if (!orphan.node)
		return CLI_FAILED;
	if (name && !strcmp(name, "embedded"))
		return cli_error(NOT_EMBEDDED);
	if (name && !only)
		return cli_error("there is no device %s: 'profring list' shows them",
				 name);
	/* Of an id that is not listed, the module says why. */
	stream = find_stream(request, survey, only);
	if (!stream && !request->has_id) {
		cli_note("there is no orphan of yours%s",
			 only ? " on that device" : "");
		return request->output ? CLI_FAILED : CLI_OK;
	}
	if (stream && is_embedded(stream))
		return cli_error(NOT_EMBEDDED);
	if (stream && only && strcmp(stream->device, only) != 0)
		return cli_error("stream %" PRIu64 " is on %s, not %s",
				 stream->id, stream->device, only);
	if (stream)
		orphan.id = stream->id;
	return request->output ? save(request, &orphan) :
				 discard(&orphan, request->force);
}

static int run_salvage(int argc, char **argv)
{
	struct request request = { 0 };
	struct prof_survey *survey;
	int status;

	parse(&request, argc, argv);
	if (prof_survey_take(&survey))
		return cli_error("%s", prof_last_error());
	status = salvage(&request, survey);
	prof_survey_free(survey);
	return status;
}

static const struct cli_command salvage_command = {
	.name = "salvage",
	.summary = "Recover the stream of a program that died, or free it",
	.usage = "[OPTION]... -o FILE | --discard",
	.details =
		"FILE gets what the program had not yet written to its own capture. Give both\n"
		"to 'profring report' or 'profring export'.\n",
	.options = options,
	.run = run_salvage,
};

CLI_COMMAND(salvage_command);
