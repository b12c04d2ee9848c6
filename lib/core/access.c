// SPDX-License-Identifier: MIT
/* Every access to the link, and what can be believed of a write. */
#include <string.h>

#include "core/internal.h"

#define PUT_TRIES 8
#define VERIFY_WORDS 256U

static int checked(struct prof_core *core, int err)
{
	if (err == -ENODEV)
		prof_core_lose(core, false);
	return err;
}

/* @shard counts the operation; it is null off the drain path. */
static bool begin(struct prof_core *core, struct prof_shard *shard)
{
	if (prof_get(&core->abandoned))
		return false;
	if (core->link->fetch && shard)
		prof_bump(&shard->stats->link_ops, 1);
	return true;
}

static int link_read(struct prof_core *core, struct prof_shard *shard, void *to,
		     uint64_t offset, size_t size)
{
	if (!begin(core, shard))
		return -ENODEV;
	return checked(core, core->link->read(core->link, to, offset, size));
}

static int link_write(struct prof_core *core, struct prof_shard *shard,
		      uint64_t offset, const void *from, size_t size)
{
	if (!begin(core, shard))
		return -ENODEV;
	return checked(core, core->link->write(core->link, offset, from, size));
}

static int link_verify(struct prof_core *core, struct prof_shard *shard,
		       uint64_t offset, const void *from, size_t size)
{
	uint32_t words[VERIFY_WORDS];

	for (size_t at = 0; at < size; at += sizeof(words)) {
		size_t part = size - at < sizeof(words) ? size - at :
							  sizeof(words);
		int err = link_read(core, shard, words, offset + at, part);

		if (err)
			return err;
		if (memcmp(words, (const uint8_t *)from + at, part))
			return -EIO;
	}
	return 0;
}

int prof_read(struct prof_shard *shard, void *to, uint64_t offset, size_t size)
{
	return link_read(shard->core, shard, to, offset, size);
}

/* Off the drain path. */
int prof_read_aside(struct prof_core *core, void *to, uint64_t offset,
		    size_t size)
{
	return link_read(core, NULL, to, offset, size);
}

int prof_write(struct prof_shard *shard, uint64_t offset, const void *from,
	       size_t size)
{
	return link_write(shard->core, shard, offset, from, size);
}

int prof_fetch_payload(struct prof_shard *shard, uint64_t offset, size_t size)
{
	struct prof_core *core = shard->core;

	if (!begin(core, shard))
		return -ENODEV;
	return checked(core, core->link->fetch(core->link, offset, size));
}

/* True if the words read back as they were written. */
bool prof_landed(struct prof_shard *shard, uint64_t offset, const void *from,
		 size_t size)
{
	return !link_verify(shard->core, shard, offset, from, size);
}

/* Off the drain path: writes words that may be repeated, until they stick. */
int prof_put(struct prof_core *core, uint64_t offset, const void *from,
	     size_t size, bool verify)
{
	int err = 0;

	for (int i = 0; i < PUT_TRIES && err != -ENODEV; i++) {
		err = link_write(core, NULL, offset, from, size);
		if (!err && (verify || core->link->posted))
			err = link_verify(core, NULL, offset, from, size);
		if (!err)
			break;
	}
	return err;
}

/*
 * Moves an index from @old to @new. A write that failed may have landed, and a
 * posted one may not have, so only reading back tells. The word after the index
 * is read with it: it holds @neighbour, which a dead device's all ones are not.
 */
enum prof_readback prof_write_index(struct prof_queue_state *queue,
				    uint64_t offset, uint32_t old, uint32_t new,
				    uint32_t neighbour)
{
	static const enum prof_point points[PROF_READBACKS] = {
		[PROF_READBACK_OLD] = PROF_POINT_READBACK_OLD,
		[PROF_READBACK_NEW] = PROF_POINT_READBACK_NEW,
		[PROF_READBACK_UNKNOWN] = PROF_POINT_READBACK_UNKNOWN,
	};
	enum prof_readback outcome = PROF_READBACK_UNKNOWN;
	struct prof_core *core = queue->core;
	uint32_t back[2];

	if (!prof_write(queue->shard, offset, &new, sizeof(new)) &&
	    !core->link->posted)
		return PROF_READBACK_NEW;

	if (!prof_read(queue->shard, back, offset, sizeof(back)) &&
	    back[1] == neighbour) {
		if (back[0] == new)
			outcome = PROF_READBACK_NEW;
		else if (back[0] == old)
			outcome = PROF_READBACK_OLD;
	}
	prof_bump(&queue->stats->readbacks[outcome], 1);
	prof_probe_readback(points[outcome], core->layout.id, queue->index);
	return outcome;
}
