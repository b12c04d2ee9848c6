/* SPDX-License-Identifier: MIT */
/* Pairs the begins and ends of one lane's scopes in one run. */
#ifndef PROF_READ_NEST_H
#define PROF_READ_NEST_H

#include <stdbool.h>

#include <profring/label.h>
#include <profring/records.h>

#include <profring/read.h>

struct prof_nest {
	/* If it is not @finished, @end is when it was last seen open. */
	void (*closed)(void *context, const struct prof_scope_record *begin,
		       __u64 end, bool finished);
	void *context;

	struct prof_scope_record *open;
	size_t nr_open, room;
	__u64 time; /* these are as the last record left them */
	__u64 depth;
	__u32 serial;
	char *name; /* room for a label, once the lane has had a long one */
	size_t spelt; /* bytes of it, in records with no gap among them */
	const char *whole_name; /* of the last record, if it had one spelt out */
	const struct prof_scope_record *around; /* of the last, if a level */
};

/* Takes the lane's next record. @around is null where the scope is not known. */
int prof_nest_feed(struct prof_nest *nest,
		   const struct prof_scope_record *record);

/* Closes what is open, as unfinished, and leaves the nest ready for a run. */
void prof_nest_finish(struct prof_nest *nest);

/* Puts @record on the timeline. If that fails, leave it out, as if it were lost. */
bool prof_nest_time(const struct prof_nest *nest, struct prof_records *records,
		    struct prof_scope_record *record);

#endif /* PROF_READ_NEST_H */
