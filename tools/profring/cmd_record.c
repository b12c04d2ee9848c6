// SPDX-License-Identifier: MIT
#include <errno.h>
#include <fcntl.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <profring/profring.h>
#include <profring/span_records.h>

#include "cli.h"
#include "record/adapters.h"
#include "record/child.h"
#include "record/flight.h"
#include "stages/rings.h"

#define MAX_FLIGHT_BYTES (1ULL << 48)

enum {
	OPT_DEVICE = CLI_LONG_ONLY,
	OPT_COLLECT,
	OPT_LEVEL,
	OPT_NVTX,
	OPT_OPENMP,
	OPT_STAGES,
	OPT_COMPRESS,
	OPT_ROTATE,
	OPT_KEEP,
	OPT_APPEND,
	OPT_STANDBY,
	OPT_FLIGHT,
	OPT_DUMP_AFTER,
	OPT_DUMP_EVERY,
	OPT_FORCE
};

static const struct cli_option options[] = {
	{ "device", OPT_DEVICE, "D", "embedded, a path or a PCI address" },
	{ "collect", OPT_COLLECT, "A,B",
	  "The collectors to switch on, or all" },
	{ "level", OPT_LEVEL, "N", "Record spans up to this level (1)" },
	{ "nvtx", OPT_NVTX, NULL,
	  "Record the program's NVTX ranges and marks" },
	{ "openmp", OPT_OPENMP, NULL,
	  "Record its OpenMP regions, waits and tasks" },
	{ "stages", OPT_STAGES, NULL,
	  "Add each buffer's journey to the capture" },
	{ "output", 'o', "FILE",
	  "The capture; further streams get FILE.PID.N" },
	{ "compress", OPT_COMPRESS, NULL,
	  "Compress it, in format 2, which release 1.0 cannot read" },
	{ "rotate", OPT_ROTATE, "SIZE|TIME",
	  "Make FILE a folder of segments, such as of 64M or 10s" },
	{ "keep", OPT_KEEP, "SIZE",
	  "Drop the oldest segments or dumps to stay within this" },
	{ "append", OPT_APPEND, NULL, "Add to the folder's segments or dumps" },
	{ "standby", OPT_STANDBY, NULL,
	  "Record nothing until 'profring ctl PID start'" },
	{ "flight", OPT_FLIGHT, "SIZE",
	  "Keep this much in memory, and make FILE a folder for its dumps" },
	{ "dump-after", OPT_DUMP_AFTER, "TIME",
	  "Dump when a run has lasted this long" },
	{ "dump-every", OPT_DUMP_EVERY, "TIME",
	  "But leave this long between dumps (10s)" },
	{ "force", OPT_FORCE, NULL, "Overwrite FILE" },
	{ NULL, 0, NULL, NULL },
};

struct recording {
	const char *device;
	const char *collect;
	const char *output;
	unsigned int level;
	bool nvtx;
	bool openmp;
	bool stages;
	bool force;
	bool compress;
	bool standby;
	struct flight flight;
	struct segments segments;
	bool created; /* the output, by this process */
	char path[PATH_MAX]; /* of the output, as the program may chdir() */
	struct journeys journeys;
};

static void take_flight_option(struct flight *flight, int key)
{
	if (key == OPT_FLIGHT)
		flight->bytes =
			cli_size(PROF_MIN_FOLDER_BYTES, MAX_FLIGHT_BYTES);
	if (key == OPT_DUMP_AFTER)
		flight->after_ns = cli_time_ns(PROF_MIN_ROTATE_NS, INT64_MAX);
	if (key == OPT_DUMP_EVERY)
		flight->every_ns = cli_time_ns(PROF_MIN_ROTATE_NS, INT64_MAX);
}

static void check_flags(const struct recording *recording)
{
	struct segments segments = recording->segments;
	bool later = recording->standby && !recording->flight.bytes;

	if (later && (recording->output || segments.rotate))
		cli_usage_error("in standby, give the output to 'profring ctl PID start'");
	if (!later && !recording->output)
		cli_usage_error("name the %s with -o",
				recording->flight.bytes ? "folder for dumps" :
							  "capture");
	if (recording->stages && (later || recording->flight.bytes))
		cli_usage_error("--stages needs a capture from the start");
	flight_check(&recording->flight, &segments);
	if (recording->flight.bytes)
		segments.rotate =
			""; /* a folder of dumps takes the same flags */
	segments_check(&segments, recording->force);
}

static void parse(struct recording *recording, int argc, char **argv)
{
	int key;

	while ((key = cli_next_option(argc, argv)) != -1) {
		if (key == OPT_DEVICE)
			recording->device = optarg;
		if (key == OPT_COLLECT)
			recording->collect = optarg;
		if (key == 'o')
			recording->output = cli_capture_path();
		if (key == OPT_LEVEL)
			recording->level = cli_number(1, INT32_MAX);
		recording->nvtx |= key == OPT_NVTX;
		recording->openmp |= key == OPT_OPENMP;
		recording->stages |= key == OPT_STAGES;
		if (key == OPT_ROTATE)
			segments_take_rotate(&recording->segments);
		if (key == OPT_KEEP)
			segments_take_keep(&recording->segments);
		recording->segments.append |= key == OPT_APPEND;
		recording->compress |= key == OPT_COMPRESS;
		recording->force |= key == OPT_FORCE;
		recording->standby |= key == OPT_STANDBY;
		take_flight_option(&recording->flight, key);
	}
	check_flags(recording);
	if (optind == argc)
		cli_usage_error("name the program to run, after '--'");
}

static bool writes_folder(const struct recording *recording)
{
	return recording->segments.rotate || recording->flight.bytes;
}

/* Else it has a capture from the start. */
static bool waits(const struct recording *recording)
{
	return recording->standby || recording->flight.bytes;
}

static int empty_output(const struct recording *recording, int fd)
{
	const char *name = recording->output;
	struct stat status;

	if (!fstat(fd, &status) && S_ISCHR(status.st_mode))
		return CLI_OK;
	if (flock(fd, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK)
		return cli_error("another writer is using %s: choose another name",
				 name);
	if (fstat(fd, &status))
		return cli_errno(errno, "cannot examine %s", name);
	if (status.st_size && !recording->force)
		return cli_error("%s exists: choose another name, or overwrite it with --force",
				 name);
	return ftruncate(fd, 0) ? cli_errno(errno, "cannot empty %s", name) :
				  CLI_OK;
}

/* The first stream that the program opens takes the empty file. */
static int prepare_output(struct recording *recording)
{
	const int mode = O_WRONLY | O_CREAT | O_CLOEXEC | O_NOCTTY | O_NONBLOCK;
	const char *name = recording->output;
	struct stat found;
	int fd, status;

	if (!name)
		return CLI_OK;
	if (writes_folder(recording)) {
		recording->created = access(name, F_OK);
		return segments_prepare(&recording->segments, name,
					recording->force, recording->path);
	}
	if (!stat(name, &found) && S_ISDIR(found.st_mode))
		return cli_error("%s is a folder: name a file, or write segments with --rotate",
				 name);
	if (!stat(name, &found) && !S_ISREG(found.st_mode) &&
	    !S_ISCHR(found.st_mode))
		return cli_error("%s is not a regular file, which salvage needs",
				 name);
	fd = open(name, mode | O_EXCL, 0666);
	recording->created = fd >= 0;
	if (fd < 0 && errno == EEXIST)
		fd = open(name, mode, 0666);
	if (fd < 0)
		return cli_errno(errno, "cannot write %s", name);
	if (realpath(name, recording->path))
		status = empty_output(recording, fd);
	else
		status = cli_errno(errno, "cannot find %s", name);
	close(fd);
	return status;
}

static bool output_is_empty(const struct recording *recording)
{
	struct stat status;

	if (writes_folder(recording))
		return segments_none(recording->path);
	return stat(recording->path, &status) ||
	       (S_ISREG(status.st_mode) && !status.st_size);
}

/* An adapter needs spans, whichever collectors the flag or the environment lists. */
static int set_collectors(const struct recording *recording)
{
	const char *list = recording->collect ?: getenv("PROFRING_COLLECT");
	bool adapted = recording->nvtx || recording->openmp;
	char *whole;
	int err;

	if (!list)
		return 0;
	if (asprintf(&whole, "%s%s", list,
		     adapted && *list ? "," PROF_SPANS_COLLECTOR : "") < 0)
		return -1;
	err = setenv("PROFRING_COLLECT", whole, 1);
	free(whole);
	return err;
}

static int set_environment(const struct recording *recording)
{
	char level[16];

	snprintf(level, sizeof(level), "%u", recording->level);
	if (setenv("PROFRING_OUTPUT", waits(recording) ? "" : recording->path,
		   1) ||
	    setenv("PROFRING_STANDBY", recording->standby ? "1" : "", 1) ||
	    flight_export(&recording->flight, &recording->segments,
			  recording->path) ||
	    (recording->device &&
	     setenv("PROFRING_DEVICE", recording->device, 1)) ||
	    (recording->level && setenv("PROFRING_LEVEL", level, 1)) ||
	    (recording->compress && setenv("PROFRING_COMPRESS", "1", 1)) ||
	    segments_export(&recording->segments) || set_collectors(recording))
		return cli_errno(errno, "cannot set the environment");
	return CLI_OK;
}

static int finish_captures(struct recording *recording,
			   const struct parent *parent)
{
	int status = parent->status;
	const struct client *client;

	for (client = TAILQ_FIRST(&parent->clients); client;
	     client = TAILQ_NEXT(client, link)) {
		if (!client->output || client->socket >= 0)
			continue;
		if (recording->stages &&
		    journeys_append(&recording->journeys, client->id,
				    client->output))
			status = CLI_FAILED;
		cli_note("wrote %s, from device %s", client->output,
			 client->device);
	}
	return status;
}

static int record(struct recording *recording, char **argv)
{
	int own = CLI_FAILED, program = -1;
	struct parent parent;

	if (set_environment(recording) || parent_open(&parent))
		return CLI_FAILED;
	if (!recording->stages || !journeys_begin(&recording->journeys)) {
		program = child_run(argv, &parent);
		own = finish_captures(recording, &parent);
		if (recording->stages && journeys_end(&recording->journeys))
			own = CLI_FAILED;
	}
	parent_close(&parent);
	if (segments_trim(&recording->segments, recording->path))
		own = CLI_FAILED;
	if (program < 0)
		return CLI_FAILED;
	if (recording->flight.bytes && output_is_empty(recording))
		cli_note("the flight recorder was never dumped");
	else if (!waits(recording) && output_is_empty(recording))
		cli_note("nothing was recorded: %s opened no stream with libprofring%s%s",
			 argv[0],
			 recording->nvtx ? ", and made no NVTX call" : "",
			 recording->openmp ?
				 ", and ran no OpenMP region on libomp" :
				 "");
	return program ?: own;
}

static int run_record(int argc, char **argv)
{
	struct recording recording = { 0 };
	int status;

	parse(&recording, argc, argv);
	/* First, so that a mistyped command does not cost the old capture. */
	if (child_check(argv[optind]) ||
	    (recording.nvtx && adapters_use_nvtx()) ||
	    (recording.openmp && adapters_use_openmp()) ||
	    prepare_output(&recording))
		return CLI_FAILED;
	status = record(&recording, argv + optind);
	if (recording.created && output_is_empty(&recording))
		remove(recording.path);
	return status;
}

static const struct cli_command record_command = {
	.name = "record",
	.summary = "Run a program with profiling on, and salvage it if it dies",
	.usage = "[OPTION]... -o FILE|--standby -- COMMAND [ARGUMENT]...",
	.details =
		"Exits with the program's status, which is 128 plus the signal if one killed it.\n",
	.options = options,
	.runs_program = true,
	.run = run_record,
};

CLI_COMMAND(record_command);
