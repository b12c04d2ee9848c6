// SPDX-License-Identifier: MIT
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio_ext.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "capture/output.h"
#include "cli.h"

static bool is_input(const struct stat *output, const struct input *input)
{
	struct stat other;
	size_t i;

	for (i = 0; i < input->nr_paths; i++)
		if (!stat(input->paths[i], &other) &&
		    other.st_dev == output->st_dev &&
		    other.st_ino == output->st_ino)
			return true;
	return false;
}

static bool is_capture(const char *path)
{
	char magic[sizeof(PROF_CAPTURE_MAGIC)] = "";
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	bool found = fd >= 0 && read(fd, magic, sizeof(magic) - 1) > 0 &&
		     !strcmp(magic, PROF_CAPTURE_MAGIC);

	if (fd >= 0)
		close(fd);
	return found;
}

static int check_target(const char *path, const struct input *input, bool force)
{
	struct stat status;

	if (stat(path, &status) || !S_ISREG(status.st_mode))
		return CLI_OK;
	if (is_input(&status, input))
		return cli_error(
			"%s is a capture being read: choose another name",
			path);
	if (!force && is_capture(path))
		return cli_error(
			"%s is a capture: choose another name, or overwrite it with --force",
			path);
	return CLI_OK;
}

FILE *output_open(const char *path, const struct input *input, bool force)
{
	FILE *file;

	if (!strcmp(path, "-"))
		return stdout;
	if (check_target(path, input, force))
		return NULL;
	file = fopen(path, "we");
	if (file)
		__fsetlocking(file, FSETLOCKING_BYCALLER);
	else
		cli_errno(errno, "cannot write %s", path);
	return file;
}

int output_close(FILE *file, const char *path, int status)
{
	bool failed = ferror(file);
	struct stat found;

	failed |= file == stdout ? fflush(file) : fclose(file);
	if (failed && !status)
		status = cli_errno(errno, "cannot write %s", path);
	/* A viewer would open a part of a trace without complaint. */
	if (status && strcmp(path, "-") != 0 && !lstat(path, &found) &&
	    S_ISREG(found.st_mode))
		unlink(path);
	return status;
}

static bool ends_with(const char *name, const char *suffix)
{
	size_t length = strlen(name);

	return length >= strlen(suffix) &&
	       !strcmp(name + length - strlen(suffix), suffix);
}

static int clear_folder(DIR *folder, const char *path, const char *mark,
			const char *suffix)
{
	bool ours = !faccessat(dirfd(folder), mark, F_OK, 0);
	const struct dirent *entry;

	while ((entry = readdir(folder))) {
		const char *name = entry->d_name;

		if (!strcmp(name, ".") || !strcmp(name, ".."))
			continue;
		if (!ours)
			return cli_error(
				"%s holds other files: name a new or empty folder",
				path);
		if ((!strcmp(name, mark) || ends_with(name, suffix)) &&
		    unlinkat(dirfd(folder), name, 0))
			return cli_errno(errno, "cannot remove %s/%s", path,
					 name);
	}
	return CLI_OK;
}

int output_folder(const char *path, const char *mark, const char *suffix)
{
	DIR *folder = NULL;
	int fd = -1;

	if (!strcmp(path, "-"))
		cli_usage_error(
			"this format is a folder, so it cannot go to standard output");
	if (!mkdir(path, 0777) || errno == EEXIST)
		folder = opendir(path);
	if (!folder) {
		cli_errno(errno, "cannot make the folder %s", path);
		return -1;
	}
	if (!clear_folder(folder, path, mark, suffix)) {
		fd = fcntl(dirfd(folder), F_DUPFD_CLOEXEC, 0);
		if (fd < 0)
			cli_errno(errno, "cannot open %s", path);
	}
	closedir(folder);
	return fd;
}
