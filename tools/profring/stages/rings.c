// SPDX-License-Identifier: MIT
#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "cli.h"
#include "latrec/files.h"

static int is_ring(const struct dirent *entry)
{
	return !fnmatch("*.latrec", entry->d_name, 0);
}

static int visit_file(const char *path,
		      int (*visit)(const char *, const struct latrec_ring *,
				   void *),
		      void *arg)
{
	struct latrec_ring ring;
	int err;

	if (latrec_read(path, &ring))
		return cli_error("%s: %s", path, ring.error);
	err = visit(path, &ring, arg);
	latrec_free(&ring);
	return err ? cli_errno(err, "%s", path) : CLI_OK;
}

int latrec_each(const char *path,
		int (*visit)(const char *path, const struct latrec_ring *ring,
			     void *arg),
		void *arg)
{
	char file[PATH_MAX + NAME_MAX + 1];
	struct dirent **entries;
	int i, count, status;

	count = scandir(path, &entries, is_ring, versionsort);
	if (count < 0 && errno == ENOTDIR)
		return visit_file(path, visit, arg);
	if (count < 0)
		return cli_errno(errno, "%s", path);

	status = count ? CLI_OK : cli_error("%s holds no *.latrec file", path);
	for (i = 0; i < count; i++) {
		snprintf(file, sizeof(file), "%s/%s", path, entries[i]->d_name);
		if (visit_file(file, visit, arg))
			status = CLI_FAILED;
		free(entries[i]);
	}
	free(entries);
	return status;
}
