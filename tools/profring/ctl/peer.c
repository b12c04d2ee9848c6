// SPDX-License-Identifier: MIT
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <profring/profring.h>

#include "ctl/peer.h"

#define NS_PER_MS 1000000ULL
/* A process that has just been started gets this long to begin listening. */
#define ARRIVAL_NS (1000 * NS_PER_MS)
#define GREETING_NS (5000 * NS_PER_MS)
#define RETRY_US 20000
#define MAX_ANCESTORS 256

struct door {
	pid_t pid;
	char name[64];
};

struct doors {
	struct door *all;
	size_t count;
};

void *ctl_grow(void *array, size_t count, size_t size)
{
	array = reallocarray(array, count, size);
	if (!array)
		exit(cli_error("out of memory"));
	return array;
}

void peer_fail(struct peer *peer, const char *fmt, ...)
{
	va_list args;

	if (peer->error)
		return;
	va_start(args, fmt);
	if (vasprintf(&peer->error, fmt, args) < 0)
		exit(cli_error("out of memory"));
	va_end(args);
}

static void list_doors(struct doors *doors)
{
	FILE *file = fopen("/proc/net/unix", "re");
	char *line = NULL;
	size_t room = 0;

	if (!file)
		exit(cli_errno(errno, "cannot read /proc/net/unix"));
	doors->count = 0;
	while (getline(&line, &room, file) > 0) {
		const char *name = strstr(line, " @" PROF_CONTROL_PREFIX);
		struct door door;

		/* Connections bear the name too, but are not in state 01. */
		if (!name || !strstr(line, " 0005 01 ") ||
		    sscanf(name, " @%63s", door.name) != 1)
			continue;
		door.pid = atoi(door.name + strlen(PROF_CONTROL_PREFIX));
		doors->all =
			ctl_grow(doors->all, doors->count + 1, sizeof(door));
		doors->all[doors->count++] = door;
	}
	free(line);
	fclose(file);
}

static pid_t parent_of(pid_t pid)
{
	char path[32], text[256];
	const char *end = NULL;
	FILE *file;

	snprintf(path, sizeof(path), "/proc/%d/stat", pid);
	file = fopen(path, "re");
	if (!file)
		return 0;
	text[fread(text, 1, sizeof(text) - 1, file)] = '\0';
	fclose(file);
	end = strrchr(text, ')');
	return end && strlen(end) > strlen(") S ") ?
		       atoi(end + strlen(") S ")) :
		       0;
}

static bool descends(pid_t pid, pid_t ancestor)
{
	for (int i = 0; pid > 0 && pid != ancestor && i < MAX_ANCESTORS; i++)
		pid = parent_of(pid);
	return pid == ancestor;
}

/* A socket, if it is the door's process that answers; else -1. */
static int knock(const struct door *door)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK,
			0);
	socklen_t size = sizeof(struct ucred);
	size_t length = strlen(door->name);
	struct ucred owner;

	if (fd < 0)
		exit(cli_errno(errno, "cannot make a socket"));
	memcpy(address.sun_path + 1, door->name, length);
	if (!connect(fd, (struct sockaddr *)&address,
		     offsetof(struct sockaddr_un, sun_path) + 1 + length) &&
	    !getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &owner, &size) &&
	    owner.pid == door->pid)
		return fd;
	close(fd);
	return -1;
}

static bool is_known(const struct peers *peers, pid_t pid)
{
	for (size_t i = 0; i < peers->count; i++)
		if (peers->all[i].pid == pid)
			return true;
	return false;
}

static struct peer *add(struct peers *peers, pid_t pid, int socket)
{
	peers->all =
		ctl_grow(peers->all, peers->count + 1, sizeof(struct peer));
	peers->all[peers->count] =
		(struct peer){ .pid = pid, .socket = socket };
	return &peers->all[peers->count++];
}

static bool call(struct peers *peers, const struct doors *doors, pid_t pid,
		 bool family)
{
	bool found = false;

	for (const struct door *door = doors->all;
	     door < doors->all + doors->count; door++) {
		int fd;

		if (family ?
			    door->pid == getpid() || !descends(door->pid, pid) :
			    door->pid != pid)
			continue;
		fd = is_known(peers, door->pid) ? -1 : knock(door);
		if (fd >= 0)
			add(peers, door->pid, fd);
		found |= is_known(peers, door->pid);
	}
	return found;
}

static bool exists(pid_t pid)
{
	return !kill(pid, 0) || errno != ESRCH;
}

static void find(struct peers *peers, struct doors *doors, pid_t pid,
		 uint64_t deadline)
{
	while (!is_known(peers, pid) && !call(peers, doors, pid, false) &&
	       !call(peers, doors, pid, true)) {
		if (exists(pid) && prof_deadline(0) < deadline) {
			usleep(RETRY_US);
			list_doors(doors);
			continue;
		}
		peer_fail(add(peers, pid, -1), "%s",
			  exists(pid) ?
				  "neither it nor a descendant listens in this namespace: run it under 'profring record --standby', or with PROFRING_STANDBY=1" :
				  "there is no such process");
	}
}

/* A process that has closed its descriptors drops one call, and listens anew. */
static void call_again(struct peer *peer, struct doors *doors)
{
	struct peers again = { 0 };

	find(&again, doors, peer->pid, prof_deadline(ARRIVAL_NS));
	if (again.count && again.all->pid == peer->pid && !again.all->error) {
		close(peer->socket);
		free(peer->error);
		free(peer->streams);
		*peer = *again.all;
		*again.all = (struct peer){ .socket = -1 };
		peer_hear(peer, prof_deadline(GREETING_NS));
	}
	peers_free(&again);
}

void peers_find(struct peers *peers, const pid_t *pids, size_t count)
{
	uint64_t deadline = prof_deadline(ARRIVAL_NS);
	struct doors doors = { 0 };

	list_doors(&doors);
	for (size_t i = 0; i < count; i++)
		find(peers, &doors, pids[i], deadline);
	deadline = prof_deadline(GREETING_NS);
	for (size_t i = 0; i < peers->count; i++) {
		peer_hear(&peers->all[i], deadline);
		if (peers->all[i].ended)
			call_again(&peers->all[i], &doors);
	}
	free(doors.all);
}

void peers_free(struct peers *peers)
{
	for (size_t i = 0; i < peers->count; i++) {
		if (peers->all[i].socket >= 0)
			close(peers->all[i].socket);
		free(peers->all[i].streams);
		free(peers->all[i].error);
	}
	free(peers->all);
}

void peer_ask(struct peer *peer, const struct prof_control_request *request,
	      const int *fds, size_t nr_fds)
{
	union {
		char bytes[CMSG_SPACE(PEER_STREAMS * sizeof(int))];
		struct cmsghdr header;
	} control = { { 0 } };
	struct iovec part = { (void *)request, sizeof(*request) };
	struct msghdr message = { .msg_iov = &part, .msg_iovlen = 1 };

	if (nr_fds) {
		control.header.cmsg_level = SOL_SOCKET;
		control.header.cmsg_type = SCM_RIGHTS;
		control.header.cmsg_len = CMSG_LEN(nr_fds * sizeof(int));
		memcpy(CMSG_DATA(&control.header), fds, nr_fds * sizeof(int));
		message.msg_control = &control;
		message.msg_controllen = CMSG_SPACE(nr_fds * sizeof(int));
	}
	if (!peer->error && sendmsg(peer->socket, &message, MSG_NOSIGNAL) < 0)
		peer_fail(peer, "cannot send the request: %m");
}

static bool receive(struct peer *peer, struct prof_control_reply *reply,
		    uint64_t deadline)
{
	struct pollfd ready = { .fd = peer->socket, .events = POLLIN };
	ssize_t size;

	while ((size = recv(peer->socket, reply, sizeof(*reply), 0)) < 0 &&
	       errno == EAGAIN) {
		uint64_t now = prof_deadline(0);

		if (now >= deadline) {
			peer_fail(peer, "it does not answer: is it stopped?");
			return false;
		}
		poll(&ready, 1,
		     (int)MIN((deadline - now) / NS_PER_MS + 1, INT_MAX));
	}
	peer->ended = size <= 0;
	if (peer->ended)
		peer_fail(peer, "it has ended, or hung up");
	else if (size != sizeof(*reply) ||
		 reply->version != PROF_CONTROL_VERSION)
		peer_fail(peer, "it speaks another version of the protocol");
	reply->device[sizeof(reply->device) - 1] = '\0';
	reply->text[sizeof(reply->text) - 1] = '\0';
	return !peer->error;
}

void peer_hear(struct peer *peer, uint64_t deadline)
{
	struct prof_control_reply reply;

	peer->nr_streams = 0;
	while (!peer->error && receive(peer, &reply, deadline)) {
		if (reply.type == PROF_CONTROL_DONE) {
			peer->state = reply.state;
			if (reply.error)
				peer_fail(peer, "%s", reply.text);
			return;
		}
		if (peer->nr_streams == PEER_STREAMS) {
			peer_fail(peer, "its answer has no end");
			return;
		}
		peer->streams = ctl_grow(peer->streams, peer->nr_streams + 1,
					 sizeof(reply));
		peer->streams[peer->nr_streams++] = reply;
	}
}
