// SPDX-License-Identifier: MIT
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "ctl/files.h"

#define OPEN_FLAGS (O_WRONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK)

/* The process empties it, so that a refusal does not cost the old capture. */
static int open_one(struct files *files, const char *name, bool reuse)
{
	int fd = open(name, OPEN_FLAGS | O_CREAT | O_EXCL, 0666);
	struct stat status;

	if (fd >= 0) {
		files->made = ctl_grow(files->made, files->nr_made + 1,
				       sizeof(*files->made));
		files->made[files->nr_made] = realpath(name, NULL);
		files->nr_made += !!files->made[files->nr_made];
		return fd;
	}
	if (errno != EEXIST || !reuse || stat(name, &status))
		return -errno;
	if (!S_ISREG(status.st_mode))
		return -EINVAL;
	if (status.st_size && !files->force)
		return -EEXIST;
	fd = open(name, OPEN_FLAGS);
	return fd < 0 ? -errno : fd;
}

/* As profring record names them; or in a folder, so that it opens as one. */
static int open_next(struct files *files, pid_t pid, char *name)
{
	struct stat status;
	bool folder = !stat(files->name, &status) && S_ISDIR(status.st_mode);
	int fd = -EEXIST;

	if (!folder && !files->named) {
		snprintf(name, PATH_MAX, "%s", files->name);
		fd = open_one(files, name, true);
		files->named = fd >= 0;
		return fd;
	}
	for (unsigned int number = 1; fd == -EEXIST; number++) {
		if (snprintf(name, PATH_MAX,
			     folder ? "%s/%d.%u.profcap" : "%s.%d.%u",
			     files->name, pid, number) >= PATH_MAX)
			return -ENAMETOOLONG;
		fd = open_one(files, name, files->force && !folder);
	}
	return fd;
}

size_t files_open(struct files *files, struct peer *peer, size_t count,
		  int *fds, char *first)
{
	char name[PATH_MAX];
	size_t opened = 0;

	while (!peer->error && opened < count) {
		int fd = open_next(files, peer->pid, name);

		if (fd == -EEXIST)
			peer_fail(peer,
				  "%s exists: choose another name, or overwrite it with --force",
				  name);
		else if (fd == -EINVAL)
			peer_fail(peer, "%s is not a regular file", name);
		else if (fd < 0)
			peer_fail(peer, "cannot write %s: %s", name,
				  strerror(-fd));
		else
			fds[opened++] = fd;
		if (fd >= 0 && opened == 1 && !realpath(name, first))
			peer_fail(peer, "cannot find %s: %m", name);
	}
	return opened;
}

void files_finish(struct files *files, char *const *spared, size_t count)
{
	for (size_t i = 0; i < files->nr_made; i++) {
		const char *name = files->made[i];
		struct stat status;
		bool spare = false;

		for (size_t j = 0; j < count; j++)
			spare |= spared[j] && !strcmp(spared[j], name);
		if (!spare && !lstat(name, &status) && !status.st_size)
			unlink(name);
		free(files->made[i]);
	}
	free(files->made);
}
