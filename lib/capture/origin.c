// SPDX-License-Identifier: MIT
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "capture/origin.h"

#define BOOT_ID_LENGTH 36

static void read_boot_id(char *id)
{
	int fd = open("/proc/sys/kernel/random/boot_id", O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return;
	if (read(fd, id, BOOT_ID_LENGTH) != BOOT_ID_LENGTH)
		id[0] = '\0';
	close(fd);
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

int prof_parent_greet(uint64_t id, const char *device, const char *output,
		      int memory_fd)
{
	const char *path = secure_getenv(PROF_PARENT_ENV);
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	struct prof_greeting greeting = { .id = id };
	int fd;

	if (!path || strlen(path) >= sizeof(address.sun_path) ||
	    !realpath(output, greeting.output))
		return -1;
	memcpy(address.sun_path, path, strlen(path) + 1);
	snprintf(greeting.device, sizeof(greeting.device), "%s", device);

	/* A parent that has been stopped must not stop the program. */
	fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	if (fd < 0)
		return -1;
	if (connect(fd, (struct sockaddr *)&address, sizeof(address)) ||
	    !send_greeting(fd, &greeting, memory_fd)) {
		close(fd);
		return -1;
	}
	return fd;
}

void prof_parent_leave(int fd, int err)
{
	uint8_t farewell = -err;

	if (fd < 0)
		return;
	send(fd, &farewell, 1, MSG_NOSIGNAL);
	close(fd);
}
