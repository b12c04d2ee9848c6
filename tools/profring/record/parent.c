// SPDX-License-Identifier: MIT
#include <errno.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "cli.h"
#include "record/orphan.h"
#include "record/parent.h"

#define FOLDER "/profring.XXXXXX"
#define SOCKET "/parent"

/* In a folder of its own, so that only this user can greet. */
static int make_address(struct sockaddr_un *address)
{
	const size_t room = sizeof(address->sun_path);
	const char *base = getenv("TMPDIR");
	char *path = address->sun_path;
	int length;

	if (!base || *base != '/' ||
	    strlen(base) + sizeof(FOLDER SOCKET) > room)
		base = "/tmp";
	address->sun_family = AF_UNIX;
	length = snprintf(path, room, "%s" FOLDER, base);
	if (!mkdtemp(path)) {
		*path = '\0';
		return cli_errno(errno, "cannot make a folder in %s (TMPDIR)",
				 base);
	}
	memcpy(path + length, SOCKET, sizeof(SOCKET));
	return CLI_OK;
}

static int watch(const struct parent *parent, int fd, struct client *client)
{
	struct epoll_event event = { .events = EPOLLIN, .data.ptr = client };

	return epoll_ctl(parent->poll_fd, EPOLL_CTL_ADD, fd, &event);
}

int parent_open(struct parent *parent)
{
	*parent = (struct parent){ .poll_fd = -1, .listener = -1 };
	TAILQ_INIT(&parent->clients);
	if (make_address(&parent->address))
		return CLI_FAILED;
	parent->poll_fd = epoll_create1(EPOLL_CLOEXEC);
	parent->listener = socket(AF_UNIX,
				  SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK,
				  0);
	if (parent->poll_fd < 0 || parent->listener < 0 ||
	    bind(parent->listener, (struct sockaddr *)&parent->address,
		 sizeof(parent->address)) ||
	    listen(parent->listener, SOMAXCONN) ||
	    watch(parent, parent->listener, NULL) ||
	    setenv(PROF_PARENT_ENV, parent->address.sun_path, 1)) {
		cli_errno(errno, "cannot listen at %s",
			  parent->address.sun_path);
		parent_close(parent);
		return CLI_FAILED;
	}
	return CLI_OK;
}

static void admit(struct parent *parent)
{
	int fd = accept4(parent->listener, NULL, NULL,
			 SOCK_CLOEXEC | SOCK_NONBLOCK);
	struct client *client = fd < 0 ? NULL : calloc(1, sizeof(*client));

	if (client && !watch(parent, fd, client)) {
		client->socket = fd;
		client->memory = -1;
		TAILQ_INSERT_TAIL(&parent->clients, client, link);
		parent->open++;
		return;
	}
	if (fd < 0 && (errno == EAGAIN || errno == ECONNABORTED))
		return;
	parent->status =
		cli_errno(errno, "streams from now on cannot be salvaged");
	free(client);
	if (fd >= 0)
		close(fd);
	close(parent->listener);
	parent->listener = -1;
}

static int rescue(const struct client *client)
{
	const struct orphan orphan = { client->id, client->device, true };

	if (client->memory >= 0)
		return orphan_save_memory(&orphan, client->memory,
					  client->output, PROF_WRITER_APPEND);
	if (!strcmp(client->device, "embedded"))
		return cli_error("%s cannot be salvaged: its stream was not closed, and its buffers were in its program's own memory",
				 client->output);
	if (orphan_save(&orphan, client->output, PROF_WRITER_APPEND) ||
	    orphan_sync(&orphan, client->output))
		return CLI_FAILED;
	/* One that has to stay says so, but the capture is whole. */
	orphan_discard(&orphan, false);
	return CLI_OK;
}

static int take_farewell(struct client *client, uint8_t err)
{
	if (err == ECANCELED) {
		free(client->output);
		client->output = NULL;
	} else if (err) {
		return cli_errno(err, "%s is not whole", client->output);
	}
	return CLI_OK;
}

static void dismiss(struct parent *parent, struct client *client)
{
	close(client->socket);
	client->socket = -1;
	if (client->memory >= 0)
		close(client->memory);
	client->memory = -1;
	parent->open--;
}

/* Whether the process has begun another program, which lacks the stream. */
static bool has_moved_on(const struct client *client, pid_t pid)
{
	const char *sign = strcmp(client->device, "embedded") ?
				   " /dev/prof" :
				   "memfd:profring-";
	char path[32], *text = NULL;
	size_t room = 0;
	bool gone;
	FILE *maps;

	snprintf(path, sizeof(path), "/proc/%d/maps", pid);
	maps = fopen(path, "re");
	if (!maps)
		return false;
	gone = getdelim(&text, &room, '\0', maps) > 0 && !strstr(text, sign);
	free(text);
	fclose(maps);
	return gone;
}

/* A program may close all its descriptors and go on, so wait for its end. */
static bool follow_process(struct parent *parent, struct client *client)
{
	struct ucred peer;
	socklen_t size = sizeof(peer);
	int fd;

	if (getsockopt(client->socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) ||
	    has_moved_on(client, peer.pid))
		return false;
	fd = (int)syscall(SYS_pidfd_open, peer.pid, 0);
	if (fd < 0)
		return false;
	close(client->socket);
	client->socket = fd;
	client->mute = true;
	return !watch(parent, fd, client);
}

static void give_up_on(struct parent *parent, struct client *client)
{
	epoll_ctl(parent->poll_fd, EPOLL_CTL_DEL, client->socket, NULL);
	client->dead = true;
}

/* A stream whose socket was closed greets again, to say its farewell. */
static void forget_earlier(struct parent *parent, const struct client *client)
{
	struct client *old;

	TAILQ_FOREACH(old, &parent->clients, link) {
		if (old == client || old->socket < 0 || !old->output ||
		    old->id != client->id ||
		    strcmp(old->device, client->device))
			continue;
		free(old->output);
		old->output = NULL;
		dismiss(parent, old);
	}
}

static void hear(struct parent *parent, struct client *client)
{
	union {
		char bytes[CMSG_SPACE(sizeof(int))];
		struct cmsghdr header;
	} control = { { 0 } };
	struct prof_greeting greeting;
	struct iovec part = { &greeting, sizeof(greeting) };
	struct msghdr message = { .msg_iov = &part,
				  .msg_iovlen = 1,
				  .msg_control = &control,
				  .msg_controllen = sizeof(control) };
	ssize_t size = recvmsg(client->socket, &message, MSG_CMSG_CLOEXEC);

	if (size < 0 && errno == EAGAIN)
		return;
	if (size > 0 && control.header.cmsg_type == SCM_RIGHTS &&
	    client->memory < 0)
		memcpy(&client->memory, CMSG_DATA(&control.header),
		       sizeof(int));
	if (size == sizeof(greeting) && !client->output) {
		client->id = greeting.id;
		client->device =
			strndup(greeting.device, sizeof(greeting.device));
		if (client->device)
			client->output = strndup(greeting.output,
						 sizeof(greeting.output));
		if (client->output) {
			forget_earlier(parent, client);
			return;
		}
		parent->status = cli_errno(ENOMEM, "cannot follow a stream");
	}
	if (client->output && size <= 0) {
		if (!follow_process(parent, client))
			give_up_on(parent, client);
		return;
	}
	if (client->output && take_farewell(client, *(uint8_t *)&greeting))
		parent->status = CLI_FAILED;
	dismiss(parent, client);
}

void parent_step(struct parent *parent)
{
	struct epoll_event event;
	struct client *client;

	while (epoll_wait(parent->poll_fd, &event, 1, 0) == 1) {
		client = event.data.ptr;
		if (!client)
			admit(parent);
		else if (client->mute)
			give_up_on(parent, client);
		else
			hear(parent, client);
	}
	TAILQ_FOREACH(client, &parent->clients, link) {
		if (!client->dead || client->socket < 0)
			continue;
		if (rescue(client))
			parent->status = CLI_FAILED;
		dismiss(parent, client);
	}
}

void parent_close(struct parent *parent)
{
	struct client *client, *next;

	for (client = TAILQ_FIRST(&parent->clients); client; client = next) {
		next = TAILQ_NEXT(client, link);
		if (client->socket >= 0)
			dismiss(parent, client);
		free(client->device);
		free(client->output);
		free(client);
	}
	if (parent->listener >= 0)
		close(parent->listener);
	if (parent->poll_fd >= 0)
		close(parent->poll_fd);
	unlink(parent->address.sun_path);
	rmdir(dirname(parent->address.sun_path));
}
