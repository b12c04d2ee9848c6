// SPDX-License-Identifier: MIT
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "output/file.h"
#include "cli.h"
#include "output/folder.h"

#define STAGE "export.part"

static struct {
	const char *path, *index, *pattern;
	int fd;
	int stage;
	bool made; /* it was not there before */
} folder;

/*
 * Returns the first result of @visit that is not 0, or -1 with errno. Unlike
 * readdir(), this is safe in a signal handler.
 */
static int each_entry(int fd, int (*visit)(int fd, const char *name))
{
	struct dirent64 entries[16];
	ssize_t size;

	if (lseek(fd, 0, SEEK_SET))
		return -1;
	while ((size = getdents64(fd, entries, sizeof(entries))) > 0) {
		for (ssize_t at = 0; at < size;) {
			const struct dirent64 *entry =
				(void *)((char *)entries + at);
			const char *name = entry->d_name;
			int result = 0;

			if (strcmp(name, ".") && strcmp(name, ".."))
				result = visit(fd, name);
			if (result)
				return result;
			at += entry->d_reclen;
		}
	}
	return size;
}

static int remove_file(int fd, const char *name)
{
	return unlinkat(fd, name, 0);
}

static void discard(void)
{
	if (folder.stage >= 0 && !each_entry(folder.stage, remove_file))
		unlinkat(folder.fd, STAGE, AT_REMOVEDIR);
	if (folder.made)
		rmdir(folder.path);
}

static bool is_ours(const char *name)
{
	return !strcmp(name, folder.index) || !fnmatch(folder.pattern, name, 0);
}

static int check_file(int fd, const char *name)
{
	if (is_ours(name) || !strcmp(name, STAGE))
		return CLI_OK;
	return cli_error("%s holds other files, such as %s: name a new or empty folder",
			 folder.path, name);
}

/* An export that was killed has left its stage, which is emptied. */
static int open_stage(void)
{
	int status;

	folder.made = !mkdir(folder.path, 0777);
	if (!folder.made && errno != EEXIST)
		return -1;
	folder.fd = open(folder.path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (folder.fd < 0)
		return -1;
	if (flock(folder.fd, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK)
		return cli_error("another export is writing to %s",
				 folder.path);
	status = each_entry(folder.fd, check_file);
	if (status)
		return status;
	if (mkdirat(folder.fd, STAGE, 0777) && errno != EEXIST)
		return -1;
	folder.stage = openat(folder.fd, STAGE,
			      O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	return folder.stage < 0 ? -1 : each_entry(folder.stage, remove_file);
}

int folder_open(const char *path, const char *index, const char *pattern)
{
	int status;

	if (!strcmp(path, "-"))
		cli_usage_error("this format is a folder, so it cannot go to standard output");
	folder = (__typeof__(folder)){ path, index, pattern, -1, -1, false };
	output_on_death(discard);
	status = open_stage();
	if (status < 0)
		status = cli_errno(errno, "cannot make the folder %s", path);
	return status ? folder_close(status) : CLI_OK;
}

FILE *folder_append(const char *name)
{
	int fd = openat(folder.stage, name,
			O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
	FILE *file = fd < 0 ? NULL : fdopen(fd, "a");

	if (!file)
		cli_errno(errno, "cannot write %s/%s", folder.path, name);
	if (!file && fd >= 0)
		close(fd);
	return file;
}

int folder_finish(FILE *file, const char *name)
{
	bool failed = ferror(file);

	if (fclose(file) || failed)
		return cli_errno(errno, "cannot write %s/%s", folder.path,
				 name);
	return CLI_OK;
}

static int remove_old(int fd, const char *name)
{
	return is_ours(name) ? unlinkat(fd, name, 0) : 0;
}

static int move_new(int fd, const char *name)
{
	return strcmp(name, folder.index) ?
		       renameat(fd, name, folder.fd, name) :
		       0;
}

/* The index goes first and comes last, so no reader takes a mix as whole. */
static int commit(void)
{
	if ((unlinkat(folder.fd, folder.index, 0) && errno != ENOENT) ||
	    each_entry(folder.fd, remove_old) ||
	    each_entry(folder.stage, move_new) ||
	    renameat(folder.stage, folder.index, folder.fd, folder.index))
		return cli_errno(errno, "cannot replace the files in %s",
				 folder.path);
	folder.made = false;
	return CLI_OK;
}

int folder_close(int status)
{
	sigset_t mask;

	output_block_signals(&mask);
	status = status ?: commit();
	discard();
	output_on_death(NULL);
	sigprocmask(SIG_SETMASK, &mask, NULL);
	if (folder.stage >= 0)
		close(folder.stage);
	if (folder.fd >= 0)
		close(folder.fd);
	return status;
}
