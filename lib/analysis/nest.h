/* SPDX-License-Identifier: MIT */
/* Pairs the begins and ends of one lane's scopes in one run. */
#ifndef PROFRING_ANALYSIS_NEST_H
#define PROFRING_ANALYSIS_NEST_H

#include <stdbool.h>

#include <profring/label.h>
#include <profring/records.h>

#include <profring/read.h>

#include "analysis/array.h"

struct nest {
	/* If it is not @finished, @end is when it was last seen open. */
	void (*closed)(void *context, const struct prof_scope_record *begin,
		       __u64 end, bool finished);
	void *context;

	DECLARE_ARRAY(open, struct prof_scope_record);
	__u64 time; /* these are as the last record left them */
	__u64 depth;
	__u32 serial;
	char *name; /* room for a label, once the lane has had a long one */
	size_t spelt; /* bytes of it, in records with no gap among them */
	const char *whole_name; /* of the last record, if it had one spelt out */
	const struct prof_scope_record *around; /* of the last, if a level */
};

/* Takes the lane's next record. @around is null where the scope is not known. */
int nest_feed(struct nest *nest, const struct prof_scope_record *record);

/* Closes what is open, as unfinished, and leaves the nest ready for a run. */
void nest_finish(struct nest *nest);

/* Puts @record on the timeline. If that fails, leave it out, as if it were lost. */
bool nest_time(const struct nest *nest, struct prof_records *records,
	       struct prof_scope_record *record);

#endif
