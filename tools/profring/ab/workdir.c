// SPDX-License-Identifier: MIT
/*
 * Each invocation has a private folder for what its arms leave, and keeps the
 * file "started" in it locked. That file lists the running arm's processes by
 * id and start time, under a line that names the boot and the namespaces in
 * which those mean something. A folder whose lock is free belongs to an
 * invocation that died; the next one ends those processes, and no others.
 */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "ab/ab.h"
#include "ab/proc.h"

#define PREFIX "profring-ab."

static void identify_boot(char *line, size_t size)
{
	struct stat pids = {}, clock = {};
	char boot[64] = "";

	proc_read(boot, sizeof(boot), "/proc/sys/kernel/random/boot_id");
	stat("/proc/self/ns/pid", &pids);
	stat("/proc/self/ns/time", &clock);
	snprintf(line, size, "%s %ju %ju\n", boot, (uintmax_t)pids.st_ino,
		 (uintmax_t)clock.st_ino);
}

static unsigned int end_listed(FILE *started)
{
	char boot[128], line[128], *rest;
	struct proc_thread process;
	unsigned int count = 0;

	identify_boot(boot, sizeof(boot));
	if (!fgets(line, sizeof(line), started) || strcmp(line, boot) != 0)
		return 0;
	while (fgets(line, sizeof(line), started)) {
		int pid = (int)strtol(line, &rest, 10);
		uint64_t start = strtoull(rest, NULL, 10);

		if (!proc_read_thread(pid, pid, &process) ||
		    process.start != start)
			continue;
		count += proc_kill_descendants(pid);
		count += proc_kill(pid, start);
	}
	return count;
}

static int open_started(int parent, const char *name, int flags)
{
	char path[NAME_MAX + 16];

	snprintf(path, sizeof(path), "%s/started", name);
	return openat(parent, path, flags | O_NOFOLLOW | O_CLOEXEC, 0600);
}

static void remove_folder(int parent, const char *name)
{
	static const char *const files[] = { "evidence", "result", "output",
					     "started" };
	char path[NAME_MAX + 16];
	size_t i;

	for (i = 0; i < ARRAY_SIZE(files); i++) {
		snprintf(path, sizeof(path), "%s/%s", name, files[i]);
		unlinkat(parent, path, 0);
	}
	unlinkat(parent, name, AT_REMOVEDIR);
}

static bool is_private_folder(int parent, const char *name)
{
	struct stat st;

	return !fstatat(parent, name, &st, AT_SYMLINK_NOFOLLOW) &&
	       S_ISDIR(st.st_mode) && st.st_uid == geteuid() &&
	       !(st.st_mode & (S_IWGRP | S_IWOTH));
}

static void clear_if_stale(struct ab_workdir *dir, const char *name)
{
	FILE *started;
	int fd;

	if (strncmp(name, PREFIX, strlen(PREFIX)) != 0 ||
	    !is_private_folder(dir->parent, name))
		return;
	fd = open_started(dir->parent, name, O_RDONLY);
	if (fd < 0)
		return;
	started = flock(fd, LOCK_EX | LOCK_NB) ? NULL : fdopen(fd, "r");
	if (!started) {
		close(fd);
		return;
	}
	dir->stale_processes += end_listed(started);
	dir->stale_results++;
	remove_folder(dir->parent, name);
	fclose(started);
}

static void clear_stale(struct ab_workdir *dir, const char *parent)
{
	DIR *list = opendir(parent);
	struct dirent *entry;

	if (!list)
		return;
	while ((entry = readdir(list)))
		clear_if_stale(dir, entry->d_name);
	closedir(list);
}

static int make_folder(struct ab_workdir *dir, const char *parent)
{
	char path[PATH_MAX - 16];
	char *full = realpath(parent, NULL);
	size_t length;

	if (!full)
		return -errno;
	length = snprintf(path, sizeof(path), "%s/" PREFIX "XXXXXX", full);
	free(full);
	if (length >= sizeof(path))
		return -ENAMETOOLONG;
	if (!mkdtemp(path))
		return -errno;
	snprintf(dir->name, sizeof(dir->name), "%s", strrchr(path, '/') + 1);
	snprintf(dir->evidence, sizeof(dir->evidence), "%s/evidence", path);
	snprintf(dir->result, sizeof(dir->result), "%s/result", path);
	snprintf(dir->output, sizeof(dir->output), "%s/output", path);
	dir->started = open_started(dir->parent, dir->name,
				    O_WRONLY | O_CREAT | O_APPEND);
	return dir->started < 0 || flock(dir->started, LOCK_EX) ? -errno : 0;
}

int ab_workdir_open(struct ab_workdir *dir)
{
	const char *tmp = getenv("TMPDIR");
	char parent[PATH_MAX];
	int err;

	snprintf(parent, sizeof(parent), "%s/profring-ab-%u",
		 tmp && *tmp ? tmp : "/tmp", geteuid());
	if (mkdir(parent, 0700) && errno != EEXIST)
		return cli_errno(errno, "cannot make %s", parent);
	if (!is_private_folder(AT_FDCWD, parent))
		return cli_error("%s is not a folder that only you can write; remove it, or set TMPDIR",
				 parent);
	dir->parent = open(parent, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (dir->parent < 0)
		return cli_errno(errno, "cannot open %s", parent);

	/* Keeps a folder from looking stale before its own lock is taken. */
	flock(dir->parent, LOCK_EX);
	clear_stale(dir, parent);
	err = make_folder(dir, parent);
	flock(dir->parent, LOCK_UN);
	return err ? cli_errno(err, "cannot make a folder in %s", parent) :
		     CLI_OK;
}

void ab_workdir_note(struct ab_workdir *dir, int pid, uint64_t start)
{
	dprintf(dir->started, "%d %" PRIu64 "\n", pid, start);
}

/* No run may be judged by what the one before it left. */
void ab_workdir_reset(struct ab_workdir *dir)
{
	char boot[128];

	unlink(dir->evidence);
	unlink(dir->result);
	unlink(dir->output);
	identify_boot(boot, sizeof(boot));
	if (!ftruncate(dir->started, 0))
		dprintf(dir->started, "%s", boot);
}

void ab_workdir_close(struct ab_workdir *dir)
{
	remove_folder(dir->parent, dir->name);
	close(dir->started);
	close(dir->parent);
}
