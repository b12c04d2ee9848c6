// SPDX-License-Identifier: MIT
/* From the names that a reader is given to open files. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "read/reader.h"

#define STANDARD_INPUT "standard input"
#define COPY_SIZE ((size_t)64 << 10)
/* Of a folder whose segments all went before one could be opened. */
#define LISTINGS 8

/* Takes @fd over. */
static int add_file(struct prof_reader *reader, int fd, const char *path,
		    bool member)
{
	struct reader_file *file =
		prof_array_grow(reader->files, reader->nr_files, sizeof(*file));
	static const struct prof_file_header zeros;
	struct prof_file_header header = zeros;
	struct stat status;

	if (!file) {
		close(fd);
		return prof_reader_no_memory();
	}
	reader->files = file;
	file += reader->nr_files++;
	*file = (struct reader_file){ .fd = fd, .path = strdup(path) };
	if (fstat(fd, &status))
		return prof_fail(-errno, "cannot examine %s: %m", path);
	if (!S_ISREG(status.st_mode))
		return prof_fail(-ESPIPE,
				 "%s is not a regular file, and a capture is read more than once: copy it to one, or pipe it in and name it -",
				 path);
	file->size = status.st_size;
	reader->total += file->size;
	if (pread(fd, &header, sizeof(header), 0) < 0)
		return prof_fail(-errno, "cannot read %s: %m", path);
	if (header.version == PROF_PACKED_VERSION)
		reader->packed += file->size;
	/* A power cut leaves such files, and must not cost the others. */
	file->blank = member && !memcmp(&header, &zeros, sizeof(header));
	return file->path ? 0 : prof_reader_no_memory();
}

/* Opening a pipe that has no writer would wait for good. */
static int open_path(const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);

	return fd < 0 ? prof_fail(-errno, "cannot read %s: %m", path) : fd;
}

/* One that has been compressed is refused by name, not passed over. */
static int is_capture(const struct dirent *entry)
{
	return entry->d_type != DT_DIR &&
	       !fnmatch("*.profcap?(.gz|.zst|.xz|.bz2)", entry->d_name,
			FNM_PERIOD | FNM_EXTMATCH);
}

static int newest_first(const struct dirent **a, const struct dirent **b)
{
	return strcmp((*b)->d_name, (*a)->d_name);
}

static int add_member(struct prof_reader *reader, const char *folder,
		      const char *name)
{
	bool slash = folder[strlen(folder) - 1] == '/';
	char *path;
	int ret;

	if (asprintf(&path, "%s%s%s", folder, slash ? "" : "/", name) < 0)
		return prof_reader_no_memory();
	ret = open_path(path);
	if (ret >= 0)
		ret = add_file(reader, ret, path, true);
	free(path);
	return ret == -ENOENT ? 0 : ret;
}

/*
 * Returns how many were listed. The newest are opened first: so a cap that is
 * at work leaves no hole, and only the last of a stream's can be unfinished.
 */
static int add_members(struct prof_reader *reader, const char *folder)
{
	struct dirent **entries;
	int count = scandir(folder, &entries, is_capture, newest_first);
	int err = 0;

	if (count < 0)
		return prof_fail(-errno, "cannot list %s: %m", folder);
	for (int i = 0; i < count; i++) {
		err = err ?: add_member(reader, folder, entries[i]->d_name);
		free(entries[i]);
	}
	free(entries);
	return err ?: count;
}

static int add_folder(struct prof_reader *reader, const char *folder)
{
	size_t first = reader->nr_files, last;
	int listed = 1;

	for (int i = 0; i < LISTINGS && listed > 0 && reader->nr_files == first;
	     i++)
		listed = add_members(reader, folder);
	if (listed < 0)
		return listed;
	if (reader->nr_files == first)
		return prof_fail(-EISDIR,
				 "%s is a folder with no *.profcap in it",
				 folder);
	for (last = reader->nr_files - 1; first < last; first++, last--) {
		struct reader_file file = reader->files[first];

		reader->files[first] = reader->files[last];
		reader->files[last] = file;
	}
	return 0;
}

static bool copy_input(const struct prof_reader *reader, int fd)
{
	char *bytes = malloc(COPY_SIZE);
	ssize_t size = 1, done = 0;

	while (bytes && size && (done >= 0 || errno == EINTR)) {
		if (prof_reader_stopped(reader)) {
			errno = ECANCELED;
			break;
		}
		size = read(STDIN_FILENO, bytes, COPY_SIZE);
		done = size;
		for (ssize_t at = 0; at < size && done > 0; at += done)
			done = write(fd, bytes + at, size - at);
	}
	free(bytes);
	return !size;
}

/* A pipe can be read only once, so it goes to a file that has no name. */
static int add_input(struct prof_reader *reader)
{
	const char *folder = secure_getenv("TMPDIR") ?: "/var/tmp";
	struct stat status;
	int fd, err;

	if (isatty(STDIN_FILENO))
		return prof_fail(-ESPIPE, STANDARD_INPUT
				 " is a terminal: name a capture");
	if (!fstat(STDIN_FILENO, &status) && S_ISREG(status.st_mode)) {
		fd = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
		if (fd >= 0)
			return add_file(reader, fd, STANDARD_INPUT, false);
	}
	fd = open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
	if (fd >= 0 && copy_input(reader, fd))
		return add_file(reader, fd, STANDARD_INPUT, false);
	err = prof_fail(-errno,
			"cannot copy " STANDARD_INPUT " to %s (TMPDIR): %m",
			folder);
	if (fd >= 0)
		close(fd);
	return err;
}

int prof_reader_add(struct prof_reader *reader, const char *path)
{
	struct stat status;
	bool found = !stat(path, &status);
	int fd;

	if (found && S_ISDIR(status.st_mode))
		return add_folder(reader, path);
	if (!found && !strcmp(path, "-"))
		return add_input(reader);
	fd = open_path(path);
	return fd < 0 ? fd : add_file(reader, fd, path, false);
}
