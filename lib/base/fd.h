/* SPDX-License-Identifier: MIT */
/*
 * Descriptors that the library keeps open, in a process that may close them or
 * put its own in their place. All but prof_fd_keep() is async-signal-safe.
 */
#ifndef PROF_BASE_FD_H
#define PROF_BASE_FD_H

#include <stdbool.h>
#include <stddef.h>

/*
 * Takes a new descriptor over, and returns the number that it has from now on.
 * On failure, or if @fd is negative, it is closed and this is -1, with errno set.
 */
int prof_fd_keep(int fd);

/* Whether a kept descriptor is still what it was. It costs a system call. */
bool prof_fd_ours(int fd);

/* Gives a kept descriptor up, and closes it if it is ours. Returns as close(). */
int prof_close_fd(int *fd);

/* Whether a file may grow to @size. Past ulimit -f, SIGXFSZ kills the program. */
bool prof_file_size_allowed(size_t size);

/* Ring and clear one that works like an eventfd. False if it is ours no more. */
bool prof_fd_ring(int fd);
bool prof_fd_clear(int fd);

#endif /* PROF_BASE_FD_H */
