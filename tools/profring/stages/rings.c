// SPDX-License-Identifier: MIT
#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli.h"
#include "stages/rings.h"

#define DIR_VARIABLE "PROFRING_LATREC_DIR"

static int is_ring(const struct dirent *entry)
{
	return !fnmatch("*.latrec", entry->d_name, 0);
}

static int visit_file(const char *path,
		      int (*visit)(const char *,
				   const struct prof_latrec_ring *, void *),
		      void *arg)
{
	struct prof_latrec_ring ring;
	int err;

	if (prof_latrec_read(path, &ring))
		return cli_error("%s: %s", path, prof_last_error());
	err = visit(path, &ring, arg);
	prof_latrec_free(&ring);
	return err ? cli_errno(err, "%s", path) : CLI_OK;
}

int rings_each(const char *path,
	       int (*visit)(const char *path,
			    const struct prof_latrec_ring *ring, void *arg),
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

int journeys_begin(struct journeys *journeys)
{
	const char *chosen = getenv(DIR_VARIABLE);
	const char *tmp = getenv("TMPDIR");

	*journeys = (struct journeys){ 0 };
	if (chosen && *chosen) {
		snprintf(journeys->dir, sizeof(journeys->dir), "%s", chosen);
		return CLI_OK;
	}
	/* On a disk, writeback would make stamps take page faults. */
	if (!access("/dev/shm", W_OK | X_OK))
		tmp = "/dev/shm";
	snprintf(journeys->dir, sizeof(journeys->dir),
		 "%s/profring-stages.XXXXXX", tmp && *tmp ? tmp : "/tmp");
	if (!mkdtemp(journeys->dir))
		return cli_errno(errno, "--stages: cannot make %s",
				 journeys->dir);
	journeys->temporary = true;
	if (setenv(DIR_VARIABLE, journeys->dir, 1))
		return cli_errno(errno, "--stages: cannot set " DIR_VARIABLE);
	return CLI_OK;
}

static int add_ring(const char *path, const struct prof_latrec_ring *ring,
		    void *arg)
{
	const struct prof_latrec_header *header = &ring->header;

	if (!ring->overwritten_known || ring->overwritten)
		cli_note("--stages: the ring of %.*s kept only its last %zu stamps; LATREC_ENTRIES_LOG2=20 keeps a million",
			 (int)sizeof(header->name), header->name, ring->count);
	return prof_join_add(arg, ring);
}

int journeys_append(struct journeys *journeys, uint64_t stream,
		    const char *path)
{
	int err;

	if (!journeys->join) {
		if (prof_join_open(&journeys->join))
			return cli_error("--stages: %s", prof_last_error());
		journeys->status =
			rings_each(journeys->dir, add_ring, journeys->join);
	}
	err = prof_join_save(journeys->join, stream, path);
	if (err)
		cli_note("--stages: %s", prof_last_error());
	return err && err != -ENODATA ? CLI_FAILED : journeys->status;
}

int journeys_end(struct journeys *journeys)
{
	DIR *dir = journeys->temporary ? opendir(journeys->dir) : NULL;
	struct dirent *entry;

	prof_join_close(journeys->join);
	if (!dir)
		return CLI_OK;
	while ((entry = readdir(dir)))
		unlinkat(dirfd(dir), entry->d_name, 0);
	closedir(dir);
	if (rmdir(journeys->dir))
		return cli_errno(errno, "cannot remove %s", journeys->dir);
	return CLI_OK;
}
