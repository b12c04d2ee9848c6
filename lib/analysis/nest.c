// SPDX-License-Identifier: MIT
#include <string.h>

#include "analysis/nest.h"

static const struct prof_scope_record *innermost(const struct nest *nest)
{
	return nest->open.count ? &nest->open.at[nest->open.count - 1] : NULL;
}

static void close_innermost(struct nest *nest, __u64 end, bool finished)
{
	nest->open.count--;
	nest->closed(nest->context, &nest->open.at[nest->open.count], end,
		     finished);
}

static void add_piece(struct nest *nest, const char *piece)
{
	size_t length = strnlen(piece, PROF_SCOPE_TEXT);

	if (length > PROF_MAX_LABEL - nest->spelt)
		return;
	memcpy(nest->name + nest->spelt, piece, length);
	nest->spelt += length;
	nest->name[nest->spelt] = '\0';
}

/* After a gap the pieces may be another name's, and the cut one has to do. */
static int follow_name(struct nest *nest,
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

int nest_feed(struct nest *nest, const struct prof_scope_record *record)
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
		return array_push(&nest->open, *record);
	if (record->event == PROF_SCOPE_END && scope)
		close_innermost(nest, record->time, true);
	return 0;
}

bool nest_time(const struct nest *nest, struct prof_records *records,
	       struct prof_scope_record *record)
{
	uint64_t ns = prof_records_ns(records, record->time);

	record->time = ns == PROF_UNKNOWN ? nest->time : ns;
	return ns != PROF_UNKNOWN || record->event == PROF_SCOPE_NAME;
}

void nest_finish(struct nest *nest)
{
	while (nest->open.count)
		close_innermost(nest, nest->time, false);
	free(nest->name);
	free(nest->open.at);
	*nest = (struct nest){ .closed = nest->closed,
			       .context = nest->context };
}
