// SPDX-License-Identifier: MIT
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

const struct prof_scope_record *
nest_feed(struct nest *nest, const struct prof_scope_record *record)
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

	nest->time = record->time;
	nest->depth =
		(__u64)record->depth + (record->event == PROF_SCOPE_BEGIN);
	nest->serial = record->serial + 1;
	if (record->event == PROF_SCOPE_BEGIN)
		*array_add(&nest->open) = *record;
	else if (record->event == PROF_SCOPE_END && scope)
		close_innermost(nest, record->time, true);
	return record->event == PROF_SCOPE_LEVEL ? scope : NULL;
}

void nest_finish(struct nest *nest)
{
	while (nest->open.count)
		close_innermost(nest, nest->time, false);
	free(nest->open.at);
	*nest = (struct nest){ .closed = nest->closed,
			       .context = nest->context };
}
