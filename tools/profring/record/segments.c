// SPDX-License-Identifier: MIT
#include <dirent.h>
#include <errno.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>

#include <profring/capture.h>
#include <profring/profring.h>

#include "cli.h"
#include "record/segments.h"

void segments_take_rotate(struct segments *segments)
{
	uint64_t value;

	if (prof_parse_time(optarg, &value) != -EINVAL)
		cli_time_ns(PROF_MIN_ROTATE_NS, UINT64_MAX);
	else if (prof_parse_size(optarg, &value) != -EINVAL)
		cli_size(PROF_MIN_ROTATE_BYTES, UINT64_MAX);
	else
		cli_usage_error("--rotate: '%s' is neither a size nor a time, such as 64M or 10s",
				optarg);
	segments->rotate = optarg;
}

void segments_take_keep(struct segments *segments)
{
	segments->keep_bytes = cli_size(PROF_MIN_FOLDER_BYTES, UINT64_MAX);
	segments->keep = optarg;
}

void segments_check(const struct segments *segments, bool force)
{
	if (!segments->rotate && (segments->keep || segments->append))
		cli_usage_error("--%s is for segments: add --rotate",
				segments->keep ? "keep" : "append");
	if (segments->append && force)
		cli_usage_error("choose one of --append and --force");
}

int segments_prepare(const struct segments *segments, const char *name,
		     bool force, char *path)
{
	uint32_t flags = force ? PROF_WRITER_OVERWRITE : 0;

	if (segments->append)
		flags = PROF_WRITER_APPEND;
	if (prof_segments_prepare(name, flags, 0))
		return cli_error("%s", prof_last_error());
	return realpath(name, path) ? CLI_OK :
				      cli_errno(errno, "cannot find %s", name);
}

int segments_export(const struct segments *segments)
{
	return setenv("PROFRING_ROTATE", segments->rotate ?: "", 1) ?:
		       setenv("PROFRING_KEEP", segments->keep ?: "", 1);
}

int segments_trim(const struct segments *segments, const char *path)
{
	if (segments->keep && prof_segments_prepare(path, PROF_WRITER_APPEND,
						    segments->keep_bytes))
		return cli_error("%s", prof_last_error());
	return CLI_OK;
}

bool segments_none(const char *path)
{
	const struct dirent *entry = NULL;
	DIR *folder = opendir(path);

	if (!folder)
		return true;
	while ((entry = readdir(folder)) && !strstr(entry->d_name, ".profcap"))
		;
	closedir(folder);
	return !entry;
}
