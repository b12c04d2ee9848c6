// SPDX-License-Identifier: MIT
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

#include "base/fd.h"
#include "sink/origin.h"

#define BOOT_ID_LENGTH 36

struct prof_parent {
	int fd;
	struct sockaddr_un address;
	struct prof_greeting greeting;
};

static void read_boot_id(char *id)
{
	int fd = open("/proc/sys/kernel/random/boot_id", O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return;
	if (read(fd, id, BOOT_ID_LENGTH) != BOOT_ID_LENGTH)
		id[0] = '\0';
	close(fd);
}

/* The two clocks are read apart, so that a small difference means none. */
static uint64_t suspended_ns(void)
{
	int64_t least = INT64_MAX;

	for (int i = 0; i < 3; i++) {
		struct timespec awake, all;

		clock_gettime(CLOCK_MONOTONIC, &awake);
		clock_gettime(CLOCK_BOOTTIME, &all);
		least = MIN(least, (all.tv_sec - awake.tv_sec) * 1000000000LL +
					   all.tv_nsec - awake.tv_nsec);
	}
	return llabs(least) < 1000000 ? 0 : least;
}

void prof_origin_describe(struct prof_bytes *bytes,
			  const struct prof_capture_stream *stream)
{
	struct prof_capture_stream full = *stream;
	char boot_id[BOOT_ID_LENGTH + 1] = "";
	struct utsname system;

	read_boot_id(boot_id);
	if (!full.host && !uname(&system))
		full.host = system.nodename;
	if (!full.boot_id)
		full.suspended_ns = suspended_ns();
	full.boot_id = full.boot_id ?: boot_id;
	full.program = full.program ?: program_invocation_short_name;
	full.pid = full.pid ?: (uint64_t)getpid();
	prof_encode_stream(bytes, &full);
}

static bool send_greeting(int fd, struct prof_greeting *greeting, int memory_fd)
{
	union {
		char bytes[CMSG_SPACE(sizeof(int))];
		struct cmsghdr header;
	} control = { { 0 } };
	struct iovec part = { greeting, sizeof(*greeting) };
	struct msghdr message = { .msg_iov = &part, .msg_iovlen = 1 };

	if (memory_fd >= 0) {
		control.header.cmsg_level = SOL_SOCKET;
		control.header.cmsg_type = SCM_RIGHTS;
		control.header.cmsg_len = CMSG_LEN(sizeof(int));
		memcpy(CMSG_DATA(&control.header), &memory_fd, sizeof(int));
		message.msg_control = &control;
		message.msg_controllen = sizeof(control);
	}
	return sendmsg(fd, &message, MSG_NOSIGNAL) > 0;
}

static int call_parent(struct prof_parent *parent, int memory_fd)
{
	/* A parent that has been stopped must not stop the program. */
	int fd = prof_fd_keep(socket(AF_UNIX,
				     SOCK_SEQPACKET | SOCK_CLOEXEC |
					     SOCK_NONBLOCK,
				     0));

	if (fd >= 0 && (connect(fd, (struct sockaddr *)&parent->address,
				sizeof(parent->address)) ||
			!send_greeting(fd, &parent->greeting, memory_fd)))
		prof_close_fd(&fd);
	return fd;
}

struct prof_parent *prof_parent_greet(uint64_t id, const char *device,
				      const char *output, int memory_fd)
{
	const char *path = secure_getenv(PROF_PARENT_ENV);
	struct prof_parent *parent;

	if (!path || strlen(path) >= sizeof(parent->address.sun_path))
		return NULL;
	parent = calloc(1, sizeof(*parent));
	if (parent && realpath(output, parent->greeting.output)) {
		parent->address.sun_family = AF_UNIX;
		memcpy(parent->address.sun_path, path, strlen(path) + 1);
		parent->greeting.id = id;
		snprintf(parent->greeting.device,
			 sizeof(parent->greeting.device), "%s", device);
		parent->fd = call_parent(parent, memory_fd);
		if (parent->fd >= 0)
			return parent;
	}
	free(parent);
	return NULL;
}

void prof_parent_leave(struct prof_parent *parent, int err)
{
	uint8_t farewell = -err;

	if (!parent)
		return;
	if (!prof_fd_ours(parent->fd)) {
		prof_close_fd(&parent->fd);
		parent->fd = call_parent(parent, -1);
	}
	send(parent->fd, &farewell, 1, MSG_NOSIGNAL);
	prof_close_fd(&parent->fd);
	free(parent);
}

void prof_parent_disown(struct prof_parent *parent)
{
	if (parent)
		prof_close_fd(&parent->fd);
}
