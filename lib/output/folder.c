// SPDX-License-Identifier: MIT
#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "output/folder.h"

#define STAGE "export.part"

/*
 * Returns the first result of @visit that is not 0, or -1 with errno. Unlike
 * readdir(), this is safe in a signal handler.
 */
static int each_entry(const struct folder *folder, int fd,
		      int (*visit)(const struct folder *folder,
				   const char *name))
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
				result = visit(folder, name);
			if (result)
				return result;
			at += entry->d_reclen;
		}
	}
	return size;
}

static int remove_file(const struct folder *folder, const char *name)
{
	return unlinkat(folder->stage, name, 0);
}

static void discard(void *context)
{
	const struct folder *folder = context;

	if (folder->stage >= 0 &&
	    !each_entry(folder, folder->stage, remove_file))
		unlinkat(folder->fd, STAGE, AT_REMOVEDIR);
	if (folder->made)
		rmdir(folder->path);
}

static bool is_ours(const struct folder *folder, const char *name)
{
	return !strcmp(name, folder->index) ||
	       !fnmatch(folder->pattern, name, 0);
}

static int check_file(const struct folder *folder, const char *name)
{
	if (is_ours(folder, name) || !strcmp(name, STAGE))
		return 0;
	return prof_fail(-ENOTEMPTY,
			 "%s holds other files, such as %s: name a new or empty folder",
			 folder->path, name);
}

/*
 * An export that was killed has left its stage, which is emptied. Returns -1
 * with errno, or another error with its words.
 */
static int open_stage(struct folder *folder)
{
	int err;

	folder->made = !mkdir(folder->path, 0777);
	if (!folder->made && errno != EEXIST)
		return -1;
	folder->fd = open(folder->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (folder->fd < 0)
		return -1;
	if (flock(folder->fd, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK)
		return prof_fail(-EBUSY, "another export is writing to %s",
				 folder->path);
	err = each_entry(folder, folder->fd, check_file);
	if (err)
		return err;
	if (mkdirat(folder->fd, STAGE, 0777) && errno != EEXIST)
		return -1;
	folder->stage = openat(folder->fd, STAGE,
			       O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	return folder->stage < 0 ?
		       -1 :
		       each_entry(folder, folder->stage, remove_file);
}

int folder_open(struct folder *folder, struct output *output, const char *index,
		const char *pattern)
{
	const char *path = output->to.path;
	int err;

	if (!strcmp(path, "-"))
		return prof_fail(-EINVAL,
				 "this format is a folder, so it cannot go to standard output");
	*folder =
		(struct folder){ output, path, index, pattern, -1, -1, false };
	output_set_draft(output, discard, folder);
	err = open_stage(folder);
	if (err == -1)
		err = fail_errno(errno, "cannot make the folder %s", path);
	return err ? folder_close(folder, err) : 0;
}

int folder_append(const struct folder *folder, const char *name, FILE **file)
{
	int fd = openat(folder->stage, name,
			O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
	int err;

	*file = fd < 0 ? NULL : fdopen(fd, "a");
	if (*file)
		return 0;
	err = fail_errno(errno, "cannot write %s/%s", folder->path, name);
	if (fd >= 0)
		close(fd);
	return err;
}

int folder_finish(const struct folder *folder, FILE *file, const char *name)
{
	bool failed = ferror(file);

	if (fclose(file) || failed)
		return fail_errno(errno, "cannot write %s/%s", folder->path,
				  name);
	return 0;
}

static int remove_old(const struct folder *folder, const char *name)
{
	return is_ours(folder, name) ? unlinkat(folder->fd, name, 0) : 0;
}

static int move_new(const struct folder *folder, const char *name)
{
	return strcmp(name, folder->index) ?
		       renameat(folder->stage, name, folder->fd, name) :
		       0;
}

/* The index goes first and comes last, so no reader takes a mix as whole. */
static int commit(struct folder *folder)
{
	if ((unlinkat(folder->fd, folder->index, 0) && errno != ENOENT) ||
	    each_entry(folder, folder->fd, remove_old) ||
	    each_entry(folder, folder->stage, move_new) ||
	    renameat(folder->stage, folder->index, folder->fd, folder->index))
		return fail_errno(errno, "cannot replace the files in %s",
				  folder->path);
	folder->made = false;
	return 0;
}

int folder_close(struct folder *folder, int err)
{
	sigset_t mask;

	output_block_signals(&mask);
	err = err ?: commit(folder);
	discard(folder);
	output_set_draft(folder->output, NULL, NULL);
	pthread_sigmask(SIG_SETMASK, &mask, NULL);
	if (folder->stage >= 0)
		close(folder->stage);
	if (folder->fd >= 0)
		close(folder->fd);
	return err;
}
