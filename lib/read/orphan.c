// SPDX-License-Identifier: MIT
/* Streams that the module keeps after their owners have died. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <profring/inspect.h>

#include "base/error.h"

static int refusal(const char *node, uint64_t id, int err)
{
	const char *why;

	switch (err) {
	case -ENOENT:
		why = "does not exist: 'profring list' shows those that do";
		break;
	case -EPERM:
		why = "is another user's, or this needs an administrator";
		break;
	case -EBUSY:
		why = "is still in use, by its owner or its producer";
		break;
	case -EAGAIN:
		why = "is kept, as its device may still write to it: stop the device, or vouch for it with 'profring salvage --discard --force'";
		break;
	default:
		return prof_fail(err,
				 "cannot reach stream %" PRIu64
				 " through %s: %s",
				 id, node, strerror(-err));
	}
	return prof_fail(err, "stream %" PRIu64 " %s", id, why);
}

/* Returns a descriptor on which @request succeeded. */
static int ask(const char *node, uint64_t id, unsigned long request,
	       uint32_t flags)
{
	struct prof_ioc_stream which = { sizeof(which), flags, id };
	int fd = open(node, O_RDONLY | O_CLOEXEC);
	int err = -errno;

	/* The node may have gone with its device. */
	if (fd < 0)
		fd = open(PROF_CONTROL_NODE, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return refusal(node, id, err);
	if (!ioctl(fd, request, &which))
		return fd;
	err = -errno;
	close(fd);
	return refusal(node, id, err);
}

int prof_orphan_adopt(const char *node, uint64_t id)
{
	return ask(node ?: PROF_CONTROL_NODE, id, PROF_IOC_ADOPT, 0);
}

int prof_orphan_discard(const char *node, uint64_t id, uint32_t flags)
{
	int fd = ask(node ?: PROF_CONTROL_NODE, id, PROF_IOC_DISCARD, flags);

	if (fd < 0)
		return fd;
	close(fd);
	return 0;
}
