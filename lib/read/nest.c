// SPDX-License-Identifier: MIT
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "read/nest.h"

static const struct prof_scope_record *innermost(const struct prof_nest *nest)
{
	return nest->nr_open ? &nest->open[nest->nr_open - 1] : NULL;
}

static int no_memory(void)
{
	return prof_fail(-ENOMEM, "out of memory for the scopes that are open");
}

static int open_scope(struct prof_nest *nest,
		      const struct prof_scope_record *record)
{
	if (!nest->open || nest->nr_open == nest->room) {
		size_t room = 2 * nest->room + 4;
		void *grown = reallocarray(nest->open, room, sizeof(*record));

		if (!grown)
			return no_memory();
		nest->open = grown;
		nest->room = room;
	}
	nest->open[nest->nr_open++] = *record;
	return 0;
}

static void close_innermost(struct prof_nest *nest, __u64 end, bool finished)
{
	nest->nr_open--;
	nest->closed(nest->context, &nest->open[nest->nr_open], end, finished);
}

static void add_piece(struct prof_nest *nest, const char *piece)
{
	size_t length = strnlen(piece, PROF_SCOPE_TEXT);

	if (length > PROF_MAX_LABEL - nest->spelt)
		return;
	memcpy(nest->name + nest->spelt, piece, length);
	nest->spelt += length;
	nest->name[nest->spelt] = '\0';
}

/* After a gap the pieces may be another name's, and the cut one has to do. */
static int follow_name(struct prof_nest *nest,
		       const struct prof_scope_record *record, bool gap)
{
	nest->whole_name = NULL;
	if (gap)
		nest->spelt = 0;
	if (record->event != PROF_SCOPE_NAME || record->level != nest->spelt) {
		if (record->event != PROF_SCOPE_NAME && nest->spelt)
			nest->whole_name = nest->name;
		nest->spelt = 0;
		return 0;
	}
	if (!nest->name)
		nest->name = malloc(PROF_MAX_LABEL + 1);
	if (!nest->name)
		return no_memory();
	add_piece(nest, record->name);
	add_piece(nest, record->file);
	return 0;
}

int prof_nest_feed(struct prof_nest *nest,
		   const struct prof_scope_record *record)
{
	__u64 depth = (__u64)record->depth + (record->event == PROF_SCOPE_END);
	__u64 lost = (__u32)(record->serial - nest->serial);
	const struct prof_scope_record *scope;

	/*
	 * Lost records can hide a scope's end and another's begin, if there were
	 * enough of them to climb out of it and back down to here.
	 */
	while ((scope = innermost(nest)) &&
	       (scope->depth >= depth ||
		2 * (__u64)scope->depth + lost >= nest->depth + depth))
		close_innermost(nest, nest->time, false);
	if (scope && scope->depth != depth - 1)
		scope = NULL;

	if (follow_name(nest, record, lost))
		return -ENOMEM;
	nest->around = record->event == PROF_SCOPE_LEVEL ? scope : NULL;
	nest->time = record->time;
	nest->depth =
		(__u64)record->depth + (record->event == PROF_SCOPE_BEGIN);
	nest->serial = record->serial + 1;
	if (record->event == PROF_SCOPE_BEGIN)
		return open_scope(nest, record);
	if (record->event == PROF_SCOPE_END && scope)
		close_innermost(nest, record->time, true);
	return 0;
}

bool prof_nest_time(const struct prof_nest *nest, struct prof_records *records,
		    struct prof_scope_record *record)
{
	uint64_t ns = prof_records_ns(records, record->time);

	record->time = ns == PROF_UNKNOWN ? nest->time : ns;
	return ns != PROF_UNKNOWN || record->event == PROF_SCOPE_NAME;
}

void prof_nest_finish(struct prof_nest *nest)
{
	while (nest->nr_open)
		close_innermost(nest, nest->time, false);
	free(nest->name);
	free(nest->open);
	*nest = (struct prof_nest){ .closed = nest->closed,
				    .context = nest->context };
}
