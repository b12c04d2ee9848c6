// SPDX-License-Identifier: MIT
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/map.h"
#include "sink/folder.h"

#define NUMBER_DIGITS 10
#define ID_DIGITS 16
#define SUFFIX ".profcap"
#define NAME_ROOM 48

struct segment {
	uint64_t number;
	uint64_t id;
	uint64_t size;
	bool live;
};

/* Oldest first. */
struct listing {
	const char *folder;
	struct segment *segments;
	size_t count;
};

static void name_segment(char path[PATH_MAX], const char *folder,
			 uint64_t number, uint64_t id)
{
	snprintf(path, PATH_MAX, "%s/%0*" PRIu64 "-%0*" PRIx64 SUFFIX, folder,
		 NUMBER_DIGITS, number, ID_DIGITS, id);
}

static bool parse_name(const char *name, struct segment *segment)
{
	const char *id = name + NUMBER_DIGITS + 1;

	if (strspn(name, "0123456789") != NUMBER_DIGITS || id[-1] != '-' ||
	    strspn(id, "0123456789abcdef") != ID_DIGITS ||
	    strcmp(id + ID_DIGITS, SUFFIX) != 0)
		return false;
	*segment = (struct segment){ .number = strtoull(name, NULL, 10),
				     .id = strtoull(id, NULL, 16) };
	return true;
}

static int compare_segments(const void *a, const void *b)
{
	const struct segment *left = a, *right = b;

	return prof_compare(left->number, right->number) ?:
		       prof_compare(left->id, right->id);
}

/* The caller frees the segments, even after a failure. */
static int list(struct listing *listing, const char *folder)
{
	struct segment segment, *grown;
	const struct dirent *entry;
	DIR *dir;

	*listing = (struct listing){ .folder = folder };
	if (strlen(folder) + NAME_ROOM > PATH_MAX)
		return prof_fail(-ENAMETOOLONG,
				 "the folder's name is too long");
	dir = opendir(folder);
	if (!dir)
		return prof_fail(-errno, "cannot keep segments in %s: %m",
				 folder);
	while ((entry = readdir(dir))) {
		if (!parse_name(entry->d_name, &segment))
			continue;
		grown = prof_array_grow(listing->segments, listing->count,
					sizeof(segment));
		if (!grown)
			break;
		listing->segments = grown;
		grown[listing->count++] = segment;
	}
	closedir(dir);
	if (entry)
		return prof_fail(-ENOMEM, "out of memory listing %s", folder);
	if (listing->count)
		qsort(listing->segments, listing->count, sizeof(segment),
		      compare_segments);
	return 0;
}

static uint64_t next_number(const struct listing *listing)
{
	return listing->count ?
		       listing->segments[listing->count - 1].number + 1 :
		       1;
}

static void examine(const char *folder, struct segment *segment)
{
	char path[PATH_MAX];
	struct stat status;
	int fd;

	name_segment(path, folder, segment->number, segment->id);
	fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW);
	if (fd < 0)
		return;
	segment->live = flock(fd, LOCK_SH | LOCK_NB) && errno == EWOULDBLOCK;
	if (!fstat(fd, &status))
		segment->size = status.st_size;
	flock(fd, LOCK_UN); /* a fork meanwhile would keep the lock */
	close(fd);
}

static bool drop(const char *folder, const struct segment *segment)
{
	char path[PATH_MAX];

	name_segment(path, folder, segment->number, segment->id);
	return !unlink(path) || errno == ENOENT;
}

static int drop_all(const struct listing *listing)
{
	const char *folder = listing->folder;

	for (size_t i = 0; i < listing->count; i++) {
		examine(folder, &listing->segments[i]);
		if (listing->segments[i].live)
			return prof_fail(-EBUSY,
					 "another writer is using %s: choose another name",
					 folder);
	}
	for (size_t i = 0; i < listing->count; i++)
		if (!drop(folder, &listing->segments[i]))
			return prof_fail(-errno, "cannot empty %s: %m", folder);
	return 0;
}

int prof_folder_claim(const char *path, uint32_t flags, char whole[PATH_MAX])
{
	struct listing listing;
	int err;

	if ((mkdir(path, 0777) && errno != EEXIST) || !realpath(path, whole))
		return prof_fail(-errno, "cannot make the folder %s: %m", path);
	err = list(&listing, whole);
	if (!err && access(whole, W_OK))
		err = prof_fail(-errno, "cannot write in %s: %m", path);
	if (!err && flags & PROF_WRITER_OVERWRITE)
		err = drop_all(&listing);
	else if (!err && listing.count && !(flags & PROF_WRITER_APPEND))
		err = prof_fail(-EEXIST,
				"%s holds segments: choose another name, or ask to add to them (--append) or to overwrite them (--force)",
				path);
	free(listing.segments);
	return err;
}

void prof_folder_draft(char path[PATH_MAX], const char *folder, uint64_t id)
{
	snprintf(path, PATH_MAX, "%s/.%0*" PRIx64 ".part", folder, ID_DIGITS,
		 id);
}

int prof_folder_add(const char *folder, uint64_t id, uint32_t flags,
		    const struct prof_bytes *first, struct prof_file **out)
{
	struct prof_file *file = NULL;
	struct listing listing;
	char path[PATH_MAX];
	int err = list(&listing, folder);

	prof_folder_draft(path, folder, id);
	err = err ?: prof_file_open(path, flags, &file);
	err = err ?: prof_file_bytes(file, first);
	name_segment(path, folder, next_number(&listing), id);
	err = err ?: prof_file_rename(file, path);
	free(listing.segments);
	if (!err)
		*out = file;
	else if (file)
		prof_file_cancel(file);
	return err;
}

int prof_folder_publish(const char *folder, uint64_t id, char path[PATH_MAX])
{
	struct listing listing;
	char draft[PATH_MAX];
	int err = list(&listing, folder);

	prof_folder_draft(draft, folder, id);
	name_segment(path, folder, next_number(&listing), id);
	free(listing.segments);
	if (!err && rename(draft, path))
		err = prof_fail(-errno, "cannot make %s: %m", path);
	if (err)
		unlink(draft);
	return err;
}

uint32_t prof_folder_prune(const char *folder, uint64_t cap, uint64_t size)
{
	struct listing listing;
	uint64_t total = 0;
	uint32_t live = 0;

	if (list(&listing, folder))
		listing.count = 0;
	for (size_t i = 0; i < listing.count; i++) {
		struct segment *segment = &listing.segments[i];

		examine(folder, segment);
		total += MAX(segment->size, segment->live ? size : 0);
		live += segment->live;
	}
	/* The last one stays, for the next to take its number from. */
	for (size_t i = 0; i + 1 < listing.count && total > cap; i++)
		if (!listing.segments[i].live &&
		    drop(folder, &listing.segments[i]))
			total -= listing.segments[i].size;
	free(listing.segments);
	return live;
}

int prof_capture_open(const char *path, uint32_t flags, uint64_t id,
		      struct prof_file **out)
{
	struct listing listing;
	char name[PATH_MAX];
	struct stat status;
	uint64_t number;
	int err;

	if (!(flags & PROF_WRITER_APPEND) || stat(path, &status) ||
	    !S_ISDIR(status.st_mode))
		return prof_file_open(path, flags, out);
	err = list(&listing, path);
	number = next_number(&listing);
	for (size_t i = 0; i < listing.count; i++)
		if (listing.segments[i].id == id)
			number = listing.segments[i].number;
	free(listing.segments);
	if (err)
		return err;
	prof_folder_draft(name, path, id);
	unlink(name); /* what a kill in mid-rotation has left */
	name_segment(name, path, number, id);
	return prof_file_open(name, flags, out);
}

int prof_segments_prepare(const char *folder, uint32_t flags, uint64_t bytes)
{
	char whole[PATH_MAX];
	int err;

	if (flags & ~(PROF_WRITER_OVERWRITE | PROF_WRITER_APPEND))
		return prof_fail(-EINVAL, "unknown writer flags %#x", flags);
	err = prof_folder_claim(folder, flags, whole);
	if (!err && bytes)
		prof_folder_prune(whole, bytes, 0);
	return err;
}
