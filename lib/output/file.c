// SPDX-License-Identifier: MIT
#include <fcntl.h>
#include <stdatomic.h>
#include <stdio_ext.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "base/sized.h"
#include "output/file.h"

int output_init(struct output *output, const struct prof_output *given)
{
	struct prof_output *to = &output->to;
	int err = given ? prof_read_sized(to, given, prof_output, flags) :
			  prof_fail(-EINVAL, "there is no output");

	if (err)
		return err;
	if (to->flags & ~(uint64_t)PROF_OUTPUT_FORCE)
		return prof_fail(-EINVAL, "the output has unknown flags");
	to->path = to->path ?: "-";
	if (!to->file && !strcmp(to->path, "-"))
		return prof_fail(-EINVAL, "the output needs a path or a file");
	*output->part = '\0';
	output->packed = NULL;
	return 0;
}

bool has_suffix(const char *path, size_t length, const char *suffix)
{
	size_t size = strlen(suffix);

	return length >= size &&
	       !strncasecmp(path + length - size, suffix, size);
}

bool output_is_gzip(const struct output *output)
{
	return has_suffix(output->to.path, strlen(output->to.path),
			  GZIP_SUFFIX);
}

void output_set_draft(struct output *output, void (*discard)(void *context),
		      void *context)
{
	if (discard)
		output->draft = (struct prof_draft){ discard, context };
	atomic_signal_fence(memory_order_release);
	if (output->to.draft)
		*output->to.draft = discard ? &output->draft : NULL;
}

void prof_draft_discard(struct prof_draft *draft)
{
	if (draft)
		draft->discard(draft->context);
}

void output_block_signals(sigset_t *old)
{
	sigset_t all;

	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, old);
}

static bool same_file(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static bool is_input(const struct stat *output,
		     const struct prof_reader *reader)
{
	const char *path;
	struct stat other;

	for (size_t i = 0; (path = prof_reader_path(reader, i)); i++)
		if (!stat(path, &other) && same_file(&other, output))
			return true;
	return false;
}

static bool is_capture(const char *path)
{
	char magic[sizeof(PROF_CAPTURE_MAGIC)] = "";
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	bool found = fd >= 0 && read(fd, magic, sizeof(magic) - 1) > 0 &&
		     !strcmp(magic, PROF_CAPTURE_MAGIC);

	if (fd >= 0)
		close(fd);
	return found;
}

int output_spare(const struct output *output, const struct prof_reader *reader)
{
	const char *path = output->to.path;
	struct stat old;

	if (strcmp(path, "-") != 0 && !stat(path, &old) &&
	    is_input(&old, reader))
		return prof_fail(-EEXIST,
				 "%s is a capture being read: choose another name",
				 path);
	return 0;
}

static int check_target(const char *path, bool force)
{
	if (!force && is_capture(path))
		return prof_fail(-EEXIST,
				 "%s is a capture: choose another name, or overwrite it with --force",
				 path);
	if (access(path, W_OK))
		return fail_errno(errno, "cannot write %s", path);
	return 0;
}

static void remove_part(void *part)
{
	unlink(part);
}

/* Unlike mkstemp(), this lets the umask decide the mode. */
static int create_part(struct output *output, mode_t mode)
{
	uint32_t tag;
	int fd;

	do {
		if (getrandom(&tag, sizeof(tag), 0) < 0)
			return -1;
		errno = ENAMETOOLONG;
		if (snprintf(output->part, PATH_MAX, "%s.%06x.part",
			     output->target, tag >> 8) >= PATH_MAX)
			return -1;
		fd = open(output->part, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
			  mode);
	} while (fd < 0 && errno == EEXIST);
	return fd;
}

/* Beside the file that the path leads to, so that a rename can replace that. */
static FILE *open_part(struct output *output, const struct stat *old)
{
	FILE *file = NULL;
	sigset_t mask;
	int fd;

	if (!realpath(output->to.path, output->target))
		snprintf(output->target, PATH_MAX, "%s", output->to.path);
	output_block_signals(&mask);
	fd = create_part(output, old ? 0600 : 0666);
	if (fd >= 0 && old)
		fchmod(fd,
		       old->st_mode & 0777); /* which some file systems lack */
	if (fd >= 0)
		file = fdopen(fd, "w");
	if (file) {
		output_set_draft(output, remove_part, output->part);
	} else if (fd >= 0) {
		close(fd);
		remove_part(output->part);
	}
	pthread_sigmask(SIG_SETMASK, &mask, NULL);
	return file;
}

static int cannot_write(const struct output *output)
{
	return fail_errno(errno, "cannot write %s", output->to.path);
}

static int open_file(struct output *output, const struct prof_reader *reader)
{
	const struct prof_output *to = &output->to;
	struct stat old, given;
	int err;

	output->file = to->file;
	if (!strcmp(to->path, "-"))
		return 0;
	if (stat(to->path, &old)) {
		output->file = errno == ENOENT ? open_part(output, NULL) : NULL;
	} else if (S_ISREG(old.st_mode)) {
		err = output_spare(output, reader) ?:
						     check_target(to->path,
								  to->flags & PROF_OUTPUT_FORCE);
		if (err || (to->file && !fstat(fileno(to->file), &given) &&
			    same_file(&old, &given)))
			return err;
		output->file = open_part(output, &old);
	} else {
		output->file = fopen(to->path, "we");
	}
	if (!output->file)
		return cannot_write(output);
	__fsetlocking(output->file, FSETLOCKING_BYCALLER);
	return 0;
}

static ssize_t gzip_write(void *gzip, const char *data, size_t size)
{
	return (ssize_t)gzfwrite(data, 1, size, gzip);
}

static int gzip_close(void *gzip)
{
	return gzclose(gzip) == Z_OK ? 0 : EOF;
}

/* The higher levels take several times as long, for a tenth less. */
static FILE *open_gzip(FILE *packed)
{
	const cookie_io_functions_t calls = { .write = gzip_write,
					      .close = gzip_close };
	int fd = fcntl(fileno(packed), F_DUPFD_CLOEXEC, 0);
	gzFile gzip = fd < 0 ? NULL : gzdopen(fd, "w3");
	FILE *file = gzip ? fopencookie(gzip, "w", calls) : NULL;

	if (file)
		__fsetlocking(file, FSETLOCKING_BYCALLER);
	else if (gzip)
		gzclose(gzip);
	else if (fd >= 0)
		close(fd);
	return file;
}

int output_open(struct output *output, const struct prof_reader *reader)
{
	int err = open_file(output, reader);
	FILE *file;

	if (err || !output_is_gzip(output))
		return err;
	file = open_gzip(output->file);
	if (!file)
		return output_close(output, cannot_write(output));
	output->packed = output->file;
	output->file = file;
	return 0;
}

int output_check(const struct output *output)
{
	return ferror(output->file) ? cannot_write(output) : 0;
}

int output_close(struct output *output, int err)
{
	FILE *file = output->file;
	bool failed = ferror(file);

	if (output->packed) {
		failed |= fclose(file);
		file = output->packed;
		output->packed = NULL;
	}
	failed |= file == output->to.file ? fflush(file) : fclose(file);
	if (failed && !err)
		err = cannot_write(output);
	if (!*output->part)
		return err;
	if (!err && rename(output->part, output->target))
		err = cannot_write(output);
	if (err)
		remove_part(output->part);
	output_set_draft(output, NULL, NULL);
	return err;
}
