// SPDX-License-Identifier: MIT
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/error.h"
#include "base/fd.h"
#include "base/thread.h"
#include "sink/file.h"
#include "sink/scan.h"

#define MAX_NUMBER 1000000U
#define OPEN_FLAGS (O_APPEND | O_CLOEXEC | O_NOCTTY)

struct prof_file {
	bool regular;
	bool created;
	bool truncated; /* by another, so that it takes no more as it is */
	uint32_t version;
	uint64_t start; /* its size when this writer began */
	char path[PATH_MAX];
	char whole_path[PATH_MAX]; /* of a regular file, to open it again */
	dev_t device;
	ino_t inode;

	int fd;
	uint64_t size;
	int error;
};

/* A last chunk that a kill left unfinished would pass for damage. */
static int find_end(struct prof_file *file)
{
	struct prof_piece piece;
	struct prof_scan scan;
	int type = prof_scan_open(&scan, file->fd, file->path, file->size);

	if (type)
		return type;
	do {
		type = prof_scan_next(&scan, &piece);
	} while (type > 0 && type != PROF_PIECE_TORN);
	prof_scan_close(&scan);
	if (type == PROF_PIECE_TORN)
		file->size = piece.offset;
	return type < 0 ? type : 0;
}

static int refuse_existing(const struct prof_file *file)
{
	return prof_fail(-EEXIST,
			 "%s exists: choose another name, or ask to overwrite it (--force)",
			 file->path);
}

/* A file system that has no locks cannot refuse. */
static bool lock(const struct prof_file *file)
{
	return !flock(file->fd, LOCK_EX | LOCK_NB) || errno != EWOULDBLOCK;
}

/* Decides under the file's lock, which is held until it is closed. */
static int claim(struct prof_file *file, uint32_t flags)
{
	struct stat status;
	int err = 0;

	if (fstat(file->fd, &status))
		return prof_fail(-errno, "cannot examine %s: %m", file->path);
	if (S_ISCHR(status.st_mode))
		return 0;
	if (!lock(file))
		return prof_fail(-EBUSY,
				 "another writer is using %s: choose another name",
				 file->path);
	if (S_ISFIFO(status.st_mode))
		return 0;
	if (!S_ISREG(status.st_mode) || fstat(file->fd, &status))
		return prof_fail(-EINVAL, "%s is not a file or a pipe",
				 file->path);

	file->regular = true;
	file->device = status.st_dev;
	file->inode = status.st_ino;
	if (!realpath(file->path, file->whole_path))
		file->whole_path[0] = '\0';
	if (flags & PROF_WRITER_APPEND) {
		file->size = status.st_size;
		if (file->size)
			err = find_end(file);
	} else if (!(flags & PROF_WRITER_OVERWRITE) &&
		   (status.st_size ||
		    !(file->created || flags & PROF_FILE_NUMBERED))) {
		err = refuse_existing(file);
	}
	if (!err && file->size != (uint64_t)status.st_size &&
	    ftruncate(file->fd, (off_t)file->size))
		err = prof_fail(-errno, "cannot truncate %s: %m", file->path);
	file->start = file->size;
	return err;
}

static int try_path(struct prof_file *file, uint32_t flags)
{
	int mode = (flags & PROF_WRITER_APPEND ? O_RDWR : O_WRONLY) |
		   OPEN_FLAGS;
	int err;

	file->fd = open(file->path, mode | O_CREAT | O_EXCL, 0666);
	file->created = file->fd >= 0;
	if (file->fd < 0 && errno == EEXIST)
		file->fd = open(file->path, mode);
	file->fd = prof_fd_keep(file->fd);
	if (file->fd < 0) {
		err = prof_fail(-errno, "cannot write %s: %m", file->path);
		if (file->created)
			unlink(file->path);
		return err;
	}
	err = claim(file, flags);
	if (err)
		prof_close_fd(&file->fd);
	return err;
}

static int find_path(struct prof_file *file, const char *path, uint32_t flags)
{
	const size_t room = sizeof(file->path);
	size_t length = snprintf(file->path, room, "%s", path);
	unsigned int number = 0;
	int err;

	for (;;) {
		if (length >= room)
			return prof_fail(-ENAMETOOLONG,
					 "the capture's name is too long");
		err = try_path(file, flags);
		if (!(flags & PROF_FILE_NUMBERED) || number == MAX_NUMBER ||
		    (err != -EEXIST && err != -EBUSY))
			return err;
		length = snprintf(file->path, room, "%s.%d.%u", path, getpid(),
				  ++number);
	}
}

static bool is_as_left(const struct prof_file *file, const struct stat *status)
{
	return status->st_dev == file->device &&
	       status->st_ino == file->inode &&
	       (uint64_t)status->st_size == file->size;
}

/* Opens the file again if the program has taken its descriptor, and it can. */
static int ensure_open(struct prof_file *file)
{
	struct stat status;

	if (prof_fd_ours(file->fd))
		return 0;
	prof_close_fd(&file->fd);
	if (!file->regular || stat(file->whole_path, &status) ||
	    !is_as_left(file, &status))
		return -EBADF;
	file->fd = prof_fd_keep(open(file->whole_path,
				     O_WRONLY | O_NONBLOCK | OPEN_FLAGS));
	if (file->fd < 0 || !lock(file) || fstat(file->fd, &status) ||
	    !is_as_left(file, &status))
		prof_close_fd(&file->fd);
	return file->fd < 0 ? -EBADF : 0;
}

static int write_all(int fd, const struct iovec *parts, int count,
		     uint64_t *total)
{
	struct pollfd room = { .fd = fd, .events = POLLOUT };
	size_t at = 0; /* in the first part */

	while (count) {
		ssize_t done = at ? write(fd, (char *)parts->iov_base + at,
					  parts->iov_len - at) :
				    writev(fd, parts, count);

		if (done < 0 && errno == EAGAIN)
			poll(&room, 1, -1);
		else if (done < 0 && errno != EINTR)
			return -errno;
		if (done < 0)
			continue;
		*total += done;
		for (at += done; count && at >= parts->iov_len; count--)
			at -= parts++->iov_len;
	}
	return 0;
}

/* A profiler's full disk or closed pipe must not kill the program. */
static int write_quietly(const struct prof_file *file,
			 const struct iovec *parts, int count, uint64_t *total)
{
	static const struct timespec no_wait;
	int number = file->regular ? SIGXFSZ : SIGPIPE;
	sigset_t blocked, old;
	int err;

	/* There the signal is blocked for good, and goes with the thread. */
	if (prof_on_own_thread())
		return write_all(file->fd, parts, count, total);
	sigemptyset(&blocked);
	sigaddset(&blocked, number);
	pthread_sigmask(SIG_BLOCK, &blocked, &old);
	err = write_all(file->fd, parts, count, total);
	if (err == -EFBIG || err == -EPIPE)
		sigtimedwait(&blocked, NULL, &no_wait);
	if (!sigismember(&old, number))
		pthread_sigmask(SIG_UNBLOCK, &blocked, NULL);
	return err;
}

static int write_error(const struct prof_file *file, int err)
{
	if (err == -EBADF)
		return prof_fail(err,
				 "cannot write %s: the program has closed or replaced its descriptor, and it cannot be opened again as it was",
				 file->path);
	if (err == -ESTALE && file->truncated)
		return prof_fail(err, "%s was truncated while it was written",
				 file->path);
	errno = -err;
	return prof_fail(err, "cannot write %s: %m", file->path);
}

/* Takes @done bytes back from a file that someone has cut, as logrotate does. */
static int check_size(struct prof_file *file, uint64_t done)
{
	off_t end = file->regular ? lseek(file->fd, 0, SEEK_END) : -1;

	if (end < 0 || (uint64_t)end >= file->size + done)
		return 0;
	file->size = (uint64_t)end > done ? end - done : 0;
	file->truncated = true;
	return -ESTALE;
}

/* With @err set it writes nothing, and only keeps that for the close. */
static int append(struct prof_file *file, const struct iovec *parts, int count,
		  int err)
{
	uint64_t done = 0;

	if (file->truncated)
		return write_error(file, -ESTALE);
	err = err ?: ensure_open(file);
	if (!err) {
		err = write_quietly(file, parts, count, &done);
		/* The program has closed it since the look. */
		if (err == -EBADF && !done && !ensure_open(file))
			err = write_quietly(file, parts, count, &done);
		err = check_size(file, done) ?: err;
	}
	if (!err || !done || ftruncate(file->fd, (off_t)file->size))
		file->size += done;
	if (!file->error && !file->truncated)
		file->error = err;
	return err ? write_error(file, err) : 0;
}

/* Writes @first, if any, after the header that an empty file needs. */
static int start(struct prof_file *file, const struct prof_bytes *first)
{
	struct prof_file_header header = { .version = file->version };
	struct iovec parts[] = {
		{ &header, file->size ? 0 : sizeof(header) },
		{ first ? first->data : NULL, first ? first->size : 0 },
	};

	memcpy(header.magic, PROF_CAPTURE_MAGIC, sizeof(header.magic));
	header.check = prof_head_check(&header);
	return append(file, parts, 2, first && first->failed ? -ENOMEM : 0);
}

int prof_file_restart(struct prof_file *file, const struct prof_bytes *first)
{
	int err;

	if (file->size < sizeof(struct prof_file_header) &&
	    !ftruncate(file->fd, 0))
		file->size = 0;
	file->start = 0;
	file->truncated = false;
	err = start(file, first);
	file->truncated = err;
	return err;
}

/* Appending keeps a descriptor's own position out of it. */
static int adopt(struct prof_file *file, int fd, const char *name,
		 uint32_t flags)
{
	int mode = fcntl(fd, F_GETFL);
	char link[32];
	int err;

	snprintf(file->path, sizeof(file->path), "%s", name);
	file->fd = -1;
	if (mode >= 0 && !fcntl(fd, F_SETFL, mode | O_APPEND))
		file->fd = prof_fd_keep(fcntl(fd, F_DUPFD_CLOEXEC, 0));
	if (file->fd < 0)
		return prof_fail(-errno, "cannot write %s: %m", name);
	err = claim(file, flags | PROF_FILE_NUMBERED);
	snprintf(link, sizeof(link), "/proc/self/fd/%d", file->fd);
	if (!realpath(link, file->whole_path))
		file->whole_path[0] = '\0';
	if (err)
		prof_close_fd(&file->fd);
	return err;
}

int prof_file_adopt(int fd, const char *path, uint32_t flags,
		    struct prof_file **out)
{
	struct prof_file *file = calloc(1, sizeof(*file));
	int err;

	if (!file)
		return prof_fail(-ENOMEM, "out of memory opening %s", path);
	err = fd < 0 ? find_path(file, path, flags) :
		       adopt(file, fd, path, flags);
	if (err) {
		free(file);
		return err;
	}
	file->version = flags & PROF_FILE_PACKED ? PROF_PACKED_VERSION :
						   PROF_PLAIN_VERSION;
	err = start(file, NULL);
	if (err)
		prof_file_cancel(file);
	else
		*out = file;
	return err;
}

int prof_file_open(const char *path, uint32_t flags, struct prof_file **out)
{
	return prof_file_adopt(-1, path, flags, out);
}

int prof_file_rename(struct prof_file *file, const char *path)
{
	if (rename(file->path, path))
		return prof_fail(-errno, "cannot make %s: %m", path);
	snprintf(file->path, sizeof(file->path), "%s", path);
	snprintf(file->whole_path, sizeof(file->whole_path), "%s", path);
	return 0;
}

uint64_t prof_file_size(const struct prof_file *file)
{
	return file->size;
}

bool prof_file_truncated(const struct prof_file *file)
{
	return file->truncated;
}

const char *prof_file_path(const struct prof_file *file)
{
	return file->path;
}

bool prof_file_regular(const struct prof_file *file)
{
	return file->regular;
}

int prof_file_write(struct prof_file *file, const struct iovec *parts,
		    int count)
{
	return append(file, parts, count, 0);
}

int prof_file_bytes(struct prof_file *file, const struct prof_bytes *bytes)
{
	struct iovec part = { bytes->data, bytes->size };

	return append(file, &part, 1, bytes->failed ? -ENOMEM : 0);
}

int prof_file_buffer(struct prof_file *file, uint64_t id,
		     const struct prof_buffer *buffer)
{
	struct prof_buffer_head head;
	struct iovec parts[] = {
		{ &head, sizeof(head) },
		{ (void *)buffer->records, prof_records_size(buffer) },
	};

	prof_encode_buffer(&head, id, buffer);
	return append(file, parts, 2, 0);
}

/* A child that is between fork and exec would keep the lock. */
static int release(struct prof_file *file)
{
	if (prof_fd_ours(file->fd))
		flock(file->fd, LOCK_UN);
	return prof_close_fd(&file->fd) ? -errno : 0;
}

int prof_file_close(struct prof_file *file)
{
	int err = release(file);

	if (file->truncated)
		err = -ESTALE;
	if (file->error || err)
		err = write_error(file, file->error ?: err);
	free(file);
	return err;
}

void prof_file_cancel(struct prof_file *file)
{
	if (file->created ||
	    (file->regular && !ensure_open(file) &&
	     ftruncate(file->fd, (off_t)file->start) && !file->start))
		unlink(file->path);
	release(file);
	free(file);
}

void prof_file_disown(struct prof_file *file)
{
	prof_close_fd(&file->fd);
}
