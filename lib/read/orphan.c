// SPDX-License-Identifier: MIT
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <profring/ioctl.h>

#include "cli.h"
#include "record/orphan.h"

#define RETRY_US 5000
#define RETRIES 2000

/* A dying process closes its descriptors one by one, and nothing tells when. */
static bool try_again(const struct orphan *orphan, int err, unsigned int *tries)
{
	if (err != -EBUSY || !orphan->dying || ++*tries > RETRIES)
		return false;
	usleep(RETRY_US);
	return true;
}

/* The node may have gone with its device. */
static int open_node(const struct orphan *orphan)
{
	int fd = open(orphan->node, O_RDONLY | O_CLOEXEC);
	int err = -errno;

	if (fd < 0)
		fd = open(PROF_CONTROL_NODE, O_RDONLY | O_CLOEXEC);
	return fd < 0 ? err : fd;
}

/* Returns a descriptor on which @request succeeded, or a negative errno. */
static int ask(const struct orphan *orphan, unsigned long request,
	       uint32_t flags)
{
	struct prof_ioc_stream which = { sizeof(which), flags, orphan->id };
	int fd = open_node(orphan);
	unsigned int tries = 0;
	int err;

	if (fd < 0)
		return fd;
	do {
		err = ioctl(fd, request, &which) ? -errno : 0;
	} while (try_again(orphan, err, &tries));
	if (!err)
		return fd;
	close(fd);
	return err;
}

static int refusal(const struct orphan *orphan, int err)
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
		return cli_errno(err,
				 "cannot reach stream %" PRIu64 " through %s",
				 orphan->id, orphan->node);
	}
	return cli_error("stream %" PRIu64 " %s", orphan->id, why);
}

int orphan_save_memory(const struct orphan *orphan, int fd, const char *output,
		       uint32_t flags)
{
	struct prof_salvage_request salvage = {
		.size = sizeof(salvage),
		.fd = fd,
		.flags = flags,
		.output = output,
	};
	unsigned int tries = 0;
	int err;

	do {
		err = prof_salvage(&salvage);
	} while (try_again(orphan, err, &tries));
	if (err)
		return cli_error("cannot salvage stream %" PRIu64 ": %s",
				 orphan->id, prof_last_error());
	cli_note("salvaged %" PRIu64 " records in %" PRIu64
		 " buffers from stream %" PRIu64
		 " into %s; open runs: %" PRIu64,
		 salvage.records, salvage.buffers, salvage.id, output,
		 salvage.runs);
	return CLI_OK;
}

int orphan_save(const struct orphan *orphan, const char *output, uint32_t flags)
{
	int fd = ask(orphan, PROF_IOC_ADOPT, 0);
	int status;

	if (fd < 0)
		return refusal(orphan, fd);
	status = orphan_save_memory(orphan, fd, output, flags);
	close(fd);
	return status;
}

int orphan_sync(const struct orphan *orphan, const char *output)
{
	int fd = open(output, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	int err = fd < 0 || (fsync(fd) && errno != EINVAL) ? errno : 0;

	if (fd >= 0)
		close(fd);
	if (err)
		return cli_errno(err,
				 "keeping stream %" PRIu64 ": cannot sync %s",
				 orphan->id, output);
	return CLI_OK;
}

int orphan_discard(const struct orphan *orphan, bool force)
{
	int fd = ask(orphan, PROF_IOC_DISCARD, force ? PROF_DISCARD_FORCE : 0);

	if (fd < 0)
		return refusal(orphan, fd);
	close(fd);
	return CLI_OK;
}
