// SPDX-License-Identifier: MIT
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include <profring/inspect.h>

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

int orphan_save_memory(const struct orphan *orphan, int fd, const char *output,
		       uint32_t flags)
{
	struct prof_salvage_request salvage = {
		.size = sizeof(salvage),
		.fd = fd,
		.flags = flags | (orphan->dying ? PROF_SALVAGE_JUST_DIED : 0),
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
	unsigned int tries = 0;
	int fd, status;

	do {
		fd = prof_orphan_adopt(orphan->node, orphan->id);
	} while (try_again(orphan, fd, &tries));
	if (fd < 0)
		return cli_error("%s", prof_last_error());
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
	unsigned int tries = 0;
	int err;

	do {
		err = prof_orphan_discard(orphan->node, orphan->id,
					  force ? PROF_DISCARD_FORCE : 0);
	} while (try_again(orphan, err, &tries));
	return err ? cli_error("%s", prof_last_error()) : CLI_OK;
}
