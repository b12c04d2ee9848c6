/* SPDX-License-Identifier: MIT */
/* Hears from a program's streams, and salvages those that do not close. */
#ifndef PROFRING_RECORD_PARENT_H
#define PROFRING_RECORD_PARENT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/queue.h>
#include <sys/un.h>

/* A stream that has connected. */
struct client {
	TAILQ_ENTRY(client) link;
	int socket; /* -1 once the stream has ended */
	bool mute; /* its program closed the socket, and @socket is a pidfd */
	bool dead; /* it is to be salvaged, unless its last word is on the way */
	int memory; /* of an embedded stream, or -1 */
	uint64_t id;
	char *device;
	char *output; /* null until it has greeted, or if it never opened */
};

TAILQ_HEAD(clients, client);

struct parent {
	int poll_fd; /* readable when parent_step() has work */
	int listener;
	struct sockaddr_un address;
	struct clients clients; /* in the order in which they came */
	size_t open; /* of those */
	int status; /* failed if a capture could not be written or salvaged */
};

/* Tells the programs that this process starts where to find it. */
int parent_open(struct parent *parent);
/* Does all that can be done without waiting. */
void parent_step(struct parent *parent);
void parent_close(struct parent *parent);

#endif
