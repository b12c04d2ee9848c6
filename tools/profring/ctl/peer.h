/* SPDX-License-Identifier: MIT */
/* The processes that profring ctl talks to. */
#ifndef PROFRING_CTL_PEER_H
#define PROFRING_CTL_PEER_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

#include <profring/control.h>

#include "cli.h"

#define PEER_STREAMS (PROF_CONTROL_STREAMS + 1) /* and spans that have none */

struct peer {
	pid_t pid;
	int socket; /* or -1 */
	bool ended; /* it hung up with no answer */
	char *error; /* or null */
	/* Its last answer. */
	uint32_t state;
	size_t nr_streams;
	struct prof_control_reply *streams;
};

struct peers {
	struct peer *all;
	size_t count;
};

/*
 * Calls each of @pids or, if one does not listen, its descendants that do, and
 * hears their state. One that cannot be reached is there too, with its error.
 */
void peers_find(struct peers *peers, const pid_t *pids, size_t count);
void peers_free(struct peers *peers);

/* These two do nothing once @peer has an error. */
void peer_ask(struct peer *peer, const struct prof_control_request *request,
	      const int *fds, size_t nr_fds);
void peer_hear(struct peer *peer, uint64_t deadline);

__printf(2, 3) void peer_fail(struct peer *peer, const char *fmt, ...);

/* As realloc(), but exits with no memory. */
void *ctl_grow(void *array, size_t count, size_t size);

#endif
