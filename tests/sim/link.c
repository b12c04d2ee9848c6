// SPDX-License-Identifier: MIT
/* The rig's link: it says what each access touches, and fails as it is told. */
#include <assert.h>
#include <errno.h>
#include <string.h>

#include "rig.h"

#define RUBBISH 0xa5

const char *const rig_target_names[RIG_TARGETS] = {
	"tail",	      "declaration", "descriptors", "end marks",
	"head",	      "totals",	     "free tail",   "lane's queue",
	"free slots", "payload",     "sleep flag",  "run slot",
};

static void aim(struct rig_access *access, enum rig_target target,
		uint32_t index)
{
	access->target = target;
	access->index = index;
}

static void classify_free_ring(struct rig_access *access, uint32_t at)
{
	const struct prof_kind_layout *kind = rig.layout->kind;
	enum rig_target target = RIG_FREE_SLOTS;
	uint32_t within;

	for (uint32_t i = 1; i < rig_shape()->kinds; i++)
		if (at >= rig.layout->kind[i].free_offset)
			kind = &rig.layout->kind[i];
	at -= kind->free_offset;
	within = at % kind->free_stride;
	if (within < sizeof(struct prof_free_ring))
		target = within ? RIG_FREE_QUEUE : RIG_FREE_TAIL;
	aim(access, target, kind->first_lane + at / kind->free_stride);
}

static void classify_host(struct rig_access *access, uint32_t at)
{
	const struct prof_layout *layout = rig.layout;

	if (at < layout->sleeps)
		aim(access, RIG_HEAD, (at - layout->heads) / PROF_INDEX_STRIDE);
	else if (at < layout->runs)
		aim(access, RIG_SLEEP,
		    (at - layout->sleeps) / PROF_INDEX_STRIDE);
	else if (at < layout->kind[0].free_offset)
		aim(access, RIG_RUN,
		    (at - layout->runs) / sizeof(struct prof_run_slot));
	else
		classify_free_ring(access, at);
}

static void classify_producer(struct rig_access *access, uint32_t at)
{
	const struct prof_layout *layout = rig.layout;

	if (at < layout->tails)
		aim(access, RIG_DESC,
		    (at - layout->rings) / sizeof(struct prof_desc) >>
			    __builtin_ctz(layout->shape.ready_slots));
	else if (at < layout->marks)
		aim(access, at % PROF_INDEX_STRIDE ? RIG_DECLARATION : RIG_TAIL,
		    (at - layout->tails) / PROF_INDEX_STRIDE);
	else if (at < layout->totals)
		aim(access, RIG_MARKS,
		    (at - layout->marks) / sizeof(struct prof_end_mark) /
			    PROF_MAX_RUNS);
	else
		aim(access, RIG_TOTALS,
		    (at - layout->totals) / sizeof(struct prof_totals) %
			    layout->lanes);
}

static void classify(struct rig_access *access)
{
	const struct prof_area *area = rig.layout->area;
	uint64_t at = access->offset;

	assert(!(at % 4) && !(access->size % 4) && access->size);
	assert(at >= area[PROF_AREA_HOST].offset &&
	       at + access->size <= area[PROF_AREA_STATS].offset);
	/* Every word has one writer. */
	assert(access->op == RIG_READ ||
	       at + access->size <= area[PROF_AREA_PRODUCER].offset);
	if (at >= area[PROF_AREA_POOL].offset)
		aim(access, RIG_PAYLOAD, rig_buffer_at(at));
	else if (at >= area[PROF_AREA_PRODUCER].offset)
		classify_producer(access, at - area[PROF_AREA_PRODUCER].offset);
	else
		classify_host(access, at - area[PROF_AREA_HOST].offset);
}

static void begin(struct rig_access *access)
{
	assert(!rig.core.abandoned);
	classify(access);
	rig_interrupt();
	if (rig.hooks->before)
		rig.hooks->before(access);
	if (rig.posted_size)
		memcpy(&rig.memory[rig.posted_at], rig.posted, rig.posted_size);
	rig.posted_size = 0;
}

static int end(const struct rig_access *access, bool failed)
{
	if (rig.hooks->after)
		rig.hooks->after(access);
	rig_interrupt();
	if (access->fault == RIG_GONE)
		return -ENODEV;
	return failed ? -EIO : 0;
}

static int link_read(struct prof_link *link, void *to, uint64_t offset,
		     size_t size)
{
	struct rig_access access = {
		.op = RIG_READ, .offset = offset, .size = size, .words = to
	};

	begin(&access);
	if (access.fault == RIG_OK || access.fault == RIG_GARBLED)
		memcpy(to, &rig.memory[offset], size);
	else
		memset(to, access.fault == RIG_ONES ? 0xff : RUBBISH, size);
	if (access.fault == RIG_GARBLED)
		((uint32_t *)to)[access.word] += access.error;
	return end(&access,
		   access.fault == RIG_FAILED || access.fault == RIG_LANDED);
}

static int link_write(struct prof_link *link, uint64_t offset, const void *from,
		      size_t size)
{
	struct rig_access access = {
		.op = RIG_WRITE, .offset = offset, .size = size, .words = from
	};
	uint32_t *to = link->posted ? rig.posted : (void *)&rig.memory[offset];
	bool silent;

	begin(&access);
	if (access.fault == RIG_OK || access.fault == RIG_LANDED ||
	    access.fault == RIG_GARBLED) {
		memcpy(to, from, size);
		if (access.fault == RIG_GARBLED)
			to[access.word] += access.error;
		rig.posted_at = offset;
		rig.posted_size = link->posted ? size : 0;
	}
	silent = link->posted &&
		 (access.fault == RIG_GARBLED || access.fault == RIG_ONES);
	return end(&access, access.fault && !silent);
}

static int link_fetch(struct prof_link *link, uint64_t offset, size_t size)
{
	return link_read(link, &rig.copy[offset], offset, size);
}

void rig_link_init(bool copy, bool posted)
{
	rig.posted_size = 0;
	rig.link = (struct prof_link){
		.read = link_read,
		.write = link_write,
		.fetch = copy ? link_fetch : NULL,
		.base = copy ? rig.copy : rig.memory,
		.posted = posted,
	};
}
