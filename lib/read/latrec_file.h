/* SPDX-License-Identifier: MIT */
#ifndef PROF_READ_LATREC_FILE_H
#define PROF_READ_LATREC_FILE_H

#include <profring/latrec.h>

/*
 * Reading takes two passes: the first copies the file, and the second drops
 * what has changed since and puts the rest in order. A failure leaves nothing
 * to free.
 */
int prof_latrec_copy(int fd, struct prof_latrec_ring *ring);
int prof_latrec_settle(int fd, struct prof_latrec_ring *ring);

#endif /* PROF_READ_LATREC_FILE_H */
