// SPDX-License-Identifier: MIT
/*
 * Embedded streams, found among the descriptors in /proc. Any process can give
 * a file such a name, so nothing about one is believed before it is checked.
 */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "read/survey.h"

#define NAME_PREFIX "/memfd:profring-"
#define NAME_SUFFIX " (deleted)"
#define ID_DIGITS 16

struct search {
	struct prof_survey *survey;
	size_t first; /* of the survey's embedded streams */
	dev_t memfd_device;
};

/*
 * A process that has gone, or is another user's, is passed over. But what we
 * lack ourselves must not look like the absence of a stream.
 */
static int own_failure(int err)
{
	return err == -EMFILE || err == -ENFILE || err == -ENOMEM ? err : 0;
}

/* The stream id in the name that the link @name shows, or 0. */
static uint64_t id_of_link(int dir, const char *name)
{
	char target[64] = "", *digits = target + strlen(NAME_PREFIX);

	if (readlinkat(dir, name, target, sizeof(target) - 1) < 0 ||
	    strncmp(target, NAME_PREFIX, strlen(NAME_PREFIX)) != 0 ||
	    strspn(digits, "0123456789abcdef") != ID_DIGITS ||
	    strcmp(digits + ID_DIGITS, NAME_SUFFIX) != 0)
		return 0;
	return strtoull(digits, NULL, 16);
}

/*
 * The descriptor may have become anything since its name was read, and opening
 * a device or asking a hung file system has effects. So pin the file first.
 */
static int open_memfd(const struct search *search, int dir, const char *name,
		      uint64_t id)
{
	int fd = -ENOENT, pin = openat(dir, name, O_PATH | O_CLOEXEC);
	struct statx file;
	char path[32];

	if (pin < 0)
		return -errno;
	snprintf(path, sizeof(path), "/proc/self/fd/%d", pin);
	if (id_of_link(AT_FDCWD, path) == id &&
	    !statx(pin, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, 0, &file) &&
	    makedev(file.stx_dev_major, file.stx_dev_minor) ==
		    search->memfd_device) {
		fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
		if (fd < 0)
			fd = -errno;
	}
	close(pin);
	return fd;
}

/* The seal is what keeps a read of the mapping from raising SIGBUS. */
static int find_stats(int fd, struct prof_area *area)
{
	int seals = fcntl(fd, F_GET_SEALS);
	struct prof_layout layout = { 0 };
	struct stat file;

	if (seals < 0 || !(seals & F_SEAL_SHRINK))
		return -ENODATA;
	if (fstat(fd, &file) || pread(fd, &layout, sizeof(layout), 0) < 0)
		return -errno;
	if (layout.magic != PROF_LAYOUT_MAGIC)
		return layout.magic ? -EBADMSG : -ENODATA;
	if (layout.version != PROF_PROTOCOL_VERSION)
		return -EPROTONOSUPPORT;
	*area = layout.area[PROF_AREA_STATS];
	if (area->offset > (uint64_t)file.st_size ||
	    area->size > file.st_size - area->offset)
		return -EBADMSG;
	return 0;
}

static void read_memfd(struct prof_stream_summary *stream, uint64_t id, int fd,
		       const struct statx *file)
{
	const struct statx_timestamp *born = file->stx_mask & STATX_BTIME ?
						     &file->stx_btime :
						     &file->stx_ctime;
	struct prof_area area = { 0 };

	stream->id = id;
	strcpy(stream->device, "embedded");
	stream->state = PROF_STATE_ORPHAN;
	stream->uid = file->stx_uid;
	stream->bytes = file->stx_blocks * 512;
	stream->created_ns = born->tv_sec * 1000000000ULL + born->tv_nsec;
	stream->error = find_stats(fd, &area);
	if (!stream->error)
		prof_survey_read_stats(stream, fd, area.offset, area.size);
	if (stream->page.link == PROF_LINK_COPY)
		stream->flags = PROF_ENTRY_COPY;
}

/* Gives the rest of the first line of a process's file that starts with @label. */
static bool read_line(uint32_t pid, const char *name, const char *label,
		      char *text, size_t size)
{
	char path[32], *line = NULL;
	bool found = false;
	size_t room = 0;
	FILE *file;

	snprintf(path, sizeof(path), "/proc/%u/%s", pid, name);
	file = fopen(path, "re");
	if (!file)
		return false;
	while (!found && getline(&line, &room, file) > 0)
		found = !strncmp(line, label, strlen(label));
	if (found) {
		line[strcspn(line, "\n")] = '\0';
		snprintf(text, size, "%s", line + strlen(label));
	}
	free(line);
	fclose(file);
	return found;
}

/* What getpid() gives the process: the last of its ids, by namespace. */
static uint32_t own_pid(uint32_t pid)
{
	char ids[512];

	if (!read_line(pid, "status", "NSpid:", ids, sizeof(ids)) ||
	    !strchr(ids, '\t'))
		return pid;
	return strtoul(strrchr(ids, '\t'), NULL, 10);
}

/*
 * A producer, or a parent that will salvage, holds the memory too. A stream is
 * an orphan until its owner is found among the holders. With no statistics to
 * name the owner, the first holder stands in.
 */
static void note_holder(struct prof_stream_summary *stream, uint32_t pid)
{
	if (stream->state == PROF_STATE_LIVE ||
	    (!stream->error && stream->page.pid != own_pid(pid)))
		return;
	stream->state = PROF_STATE_LIVE;
	stream->pid = pid;
	read_line(pid, "comm", "", stream->program, sizeof(stream->program));
}

/* By user too, so that nobody can hide another's stream behind its id. */
static struct prof_stream_summary *find_stream(const struct search *search,
					       uint64_t id, uint32_t uid)
{
	struct prof_stream_summary *streams = search->survey->streams;
	size_t i;

	for (i = search->first; i < search->survey->nr_streams; i++)
		if (streams[i].id == id && streams[i].uid == uid)
			return &streams[i];
	return NULL;
}

static int add_memfd(const struct search *search, uint32_t pid, uint64_t id,
		     int fd)
{
	struct prof_stream_summary *stream;
	struct statx file;

	if (statx(fd, "", AT_EMPTY_PATH, STATX_BASIC_STATS | STATX_BTIME,
		  &file))
		return 0;
	stream = find_stream(search, id, file.stx_uid);
	if (!stream) {
		stream = prof_survey_add(search->survey);
		if (!stream)
			return -ENOMEM;
		read_memfd(stream, id, fd, &file);
	}
	note_holder(stream, pid);
	return 0;
}

static int search_process(const struct search *search, uint32_t pid)
{
	struct dirent *entry;
	char path[32];
	int err = 0;
	DIR *dir;

	snprintf(path, sizeof(path), "/proc/%u/fd", pid);
	dir = opendir(path);
	if (!dir)
		return own_failure(-errno);
	while (!err && (entry = readdir(dir))) {
		uint64_t id = id_of_link(dirfd(dir), entry->d_name);
		int fd;

		if (!id)
			continue;
		fd = open_memfd(search, dirfd(dir), entry->d_name, id);
		if (fd < 0) {
			err = own_failure(fd);
			continue;
		}
		err = add_memfd(search, pid, id, fd);
		close(fd);
	}
	closedir(dir);
	return err;
}

/* Every memfd of ordinary pages lies on one file system. */
static int find_memfd_device(dev_t *device)
{
	int err, fd = memfd_create("profring survey", MFD_CLOEXEC);
	struct stat file = { 0 };

	if (fd < 0)
		return -errno;
	err = fstat(fd, &file) ? -errno : 0;
	close(fd);
	*device = file.st_dev;
	return err;
}

int prof_survey_embedded(struct prof_survey *survey)
{
	struct search search = { survey, survey->nr_streams, 0 };
	struct dirent *entry;
	DIR *proc;
	int err;

	if (access("/proc/self/fd", F_OK))
		return -errno;
	proc = opendir("/proc");
	if (!proc)
		return -errno;
	err = find_memfd_device(&search.memfd_device);
	while (!err && (entry = readdir(proc))) {
		uint32_t pid = strtoul(entry->d_name, NULL, 10);

		if (pid)
			err = search_process(&search, pid);
	}
	closedir(proc);
	return err;
}
