// SPDX-License-Identifier: MIT
/*
 * A kept descriptor has a high number, which a program that closes it is slow to
 * get again, and its open file has a mark, which is looked for before each use.
 * fstat() would not do: all eventfds, timers and epolls are one inode.
 *
 * The mark is the signal of F_SETSIG, which means nothing without O_ASYNC. All of
 * ours bear the same, so a number is not used again until its keeper gives it up.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/select.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/atomic.h"
#include "base/fd.h"

/* libc reserves this signal, so no program asks for it. */
#define MARK 32
/* The kernel's default limit. Past it, a number can be claimed twice. */
#define NUMBERS (1 << 20)

static uint64_t claimed[NUMBERS / 64];

static uint64_t bit_of(int fd)
{
	return UINT64_C(1) << fd % 64;
}

static bool is_claimed(int fd)
{
	return fd < NUMBERS && prof_get(&claimed[fd / 64]) & bit_of(fd);
}

static bool claim(int fd)
{
	return fd >= NUMBERS ||
	       !(prof_or(&claimed[fd / 64], bit_of(fd)) & bit_of(fd));
}

static void unclaim(int fd)
{
	if (fd < NUMBERS)
		prof_and(&claimed[fd / 64], ~bit_of(fd));
}

/* Low enough for select(), and for a small table. */
static int first_high_number(void)
{
	struct rlimit limit = { FD_SETSIZE, FD_SETSIZE };

	getrlimit(RLIMIT_NOFILE, &limit);
	return (int)MIN(limit.rlim_cur, FD_SETSIZE) / 4 * 3;
}

static int claim_copy(int fd, int from)
{
	for (;;) {
		int copy;

		while (is_claimed(from))
			from++;
		copy = fcntl(fd, F_DUPFD_CLOEXEC, from);
		if (copy < 0 || claim(copy))
			return copy;
		close(copy);
		from = copy + 1;
	}
}

int prof_fd_keep(int fd)
{
	int kept, err = EMFILE;

	if (fd < 0)
		return -1;
	kept = claim_copy(fd, first_high_number());
	if (kept < 0)
		kept = claim(fd) ? fd : claim_copy(fd, fd);
	if (kept != fd)
		close(fd);
	if (kept >= 0) {
		if (!fcntl(kept, F_SETSIG, MARK))
			return kept;
		err = errno;
		close(kept);
		unclaim(kept);
	}
	errno = err;
	return -1;
}

bool prof_fd_ours(int fd)
{
	return fd >= 0 && fcntl(fd, F_GETSIG) == MARK;
}

int prof_close_fd(int *fd)
{
	int number = prof_swap(fd, -1), ret = 0;

	if (number < 0)
		return 0;
	if (prof_fd_ours(number))
		ret = close(number);
	unclaim(number);
	return ret;
}

bool prof_fd_ring(int fd)
{
	const uint64_t one = 1;
	/* A producer's doorbell runs amid its caller's code, so is no cancellation point. */
	int saved = errno;
	bool ours = prof_fd_ours(fd);

	if (ours)
		syscall(SYS_write, fd, &one, sizeof(one));
	errno = saved;
	return ours;
}

bool prof_fd_clear(int fd)
{
	bool ours = prof_fd_ours(fd);
	uint64_t count;

	if (ours)
		(void)!read(fd, &count, sizeof(count));
	return ours;
}

bool prof_file_size_allowed(size_t size)
{
	struct rlimit limit;

	return getrlimit(RLIMIT_FSIZE, &limit) || size <= limit.rlim_cur;
}
