// SPDX-License-Identifier: MIT
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio_ext.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "output/file.h"
#include "cli.h"

#define PART ".part"

static const int deadly[] = { SIGHUP, SIGINT, SIGQUIT, SIGPIPE, SIGTERM };
static void (*volatile on_death)(void);

/* The file being written, if it is to be renamed, and its name to be. */
static char part[PATH_MAX], target[PATH_MAX];

static void discard_output(void)
{
	if (on_death)
		on_death();
}

static void die(int number)
{
	discard_output();
	signal(number, SIG_DFL);
	raise(number);
}

void output_on_death(void (*discard)(void))
{
	const struct sigaction action = { .sa_handler = die };
	static bool installed;
	struct sigaction old;

	on_death = discard;
	if (installed)
		return;
	installed = true;
	atexit(discard_output);
	signal(SIGXFSZ, SIG_IGN); /* the write fails instead */
	for (size_t i = 0; i < ARRAY_SIZE(deadly); i++)
		if (!sigaction(deadly[i], NULL, &old) &&
		    old.sa_handler == SIG_DFL)
			sigaction(deadly[i], &action, NULL);
}

void output_block_signals(sigset_t *old)
{
	sigset_t set;

	sigemptyset(&set);
	for (size_t i = 0; i < ARRAY_SIZE(deadly); i++)
		sigaddset(&set, deadly[i]);
	sigprocmask(SIG_BLOCK, &set, old);
}

static bool same_file(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static bool is_input(const struct stat *output, const struct input *input)
{
	struct stat other;

	for (size_t i = 0; i < input->nr_paths; i++)
		if (!stat(input->paths[i], &other) && same_file(&other, output))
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

static int check_target(const char *path, const struct stat *old,
			const struct input *input, bool force)
{
	if (is_input(old, input))
		return cli_error("%s is a capture being read: choose another name",
				 path);
	if (!force && is_capture(path))
		return cli_error("%s is a capture: choose another name, or overwrite it with --force",
				 path);
	if (access(path, W_OK))
		return cli_errno(errno, "cannot write %s", path);
	return CLI_OK;
}

static void remove_part(void)
{
	unlink(part);
}

static mode_t new_file_mode(void)
{
	mode_t mask = umask(0);

	umask(mask);
	return 0666 & ~mask;
}

/* Beside the file that @path leads to, so that a rename can replace that. */
static FILE *open_part(const char *path, mode_t mode)
{
	FILE *file = NULL;
	sigset_t mask;
	int fd;

	if (!realpath(path, target))
		snprintf(target, sizeof(target), "%s", path);
	if (snprintf(part, sizeof(part), "%s.XXXXXX" PART, target) >=
	    (int)sizeof(part)) {
		errno = ENAMETOOLONG;
		return NULL;
	}
	output_block_signals(&mask);
	fd = mkostemps(part, strlen(PART), O_CLOEXEC);
	if (fd >= 0) {
		output_on_death(remove_part);
		fchmod(fd, mode); /* which some file systems lack */
		file = fdopen(fd, "w");
	}
	if (fd >= 0 && !file)
		close(fd);
	sigprocmask(SIG_SETMASK, &mask, NULL);
	return file;
}

FILE *output_open(const char *path, const struct input *input, bool force)
{
	struct stat old, standard;
	FILE *file = NULL;

	if (!strcmp(path, "-"))
		return stdout;
	if (stat(path, &old)) {
		if (errno == ENOENT)
			file = open_part(path, new_file_mode());
	} else if (S_ISREG(old.st_mode)) {
		if (check_target(path, &old, input, force))
			return NULL;
		if (!fstat(STDOUT_FILENO, &standard) &&
		    same_file(&old, &standard))
			return stdout;
		file = open_part(path, old.st_mode & 0777);
	} else {
		file = fopen(path, "we");
	}
	if (file)
		__fsetlocking(file, FSETLOCKING_BYCALLER);
	else
		cli_errno(errno, "cannot write %s", path);
	return file;
}

int output_close(FILE *file, const char *path, int status)
{
	bool failed = ferror(file);

	failed |= file == stdout ? fflush(file) : fclose(file);
	if (failed && !status)
		status = cli_errno(errno, "cannot write %s", path);
	if (on_death != remove_part)
		return status;
	if (!status && rename(part, target))
		status = cli_errno(errno, "cannot write %s", path);
	if (status)
		remove_part();
	output_on_death(NULL);
	return status;
}
