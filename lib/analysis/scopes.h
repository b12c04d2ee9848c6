/* SPDX-License-Identifier: MIT */
/* A run's scopes and resource levels, with times in ns. */
#ifndef PROFRING_ANALYSIS_SCOPES_H
#define PROFRING_ANALYSIS_SCOPES_H

#include "read/nest.h"
#include "analysis/recording.h"

/* A scope's name and place, or a resource's name. One of each exists. */
struct site {
	char name[PROF_SCOPE_TEXT + 1];
	char file[PROF_SCOPE_TEXT + 1];
	char *whole_name; /* if @name is cut, and the rest of it came */
	uint32_t line;
	uint32_t number; /* in the order first seen */
};

static inline const char *site_name(const struct site *site)
{
	return site->whole_name ?: site->name;
}

struct scope_span {
	const struct site *site;
	uint64_t begin, end;
	uint32_t core;
	bool finished;
};

struct level {
	const struct site *resource;
	const struct site *scope; /* null if there is none, or it is not known */
	uint64_t time, level, capacity;
	uint32_t core;
};

struct scopes {
	DECLARE_ARRAY(spans, struct scope_span);
	DECLARE_ARRAY(levels, struct level);
	uint32_t nr_sites;

	void *sites; /* a tsearch() tree */
	struct prof_nest *nests;
	uint32_t nr_nests;
	uint32_t core; /* whose nest is being fed */
	int err; /* a site or a span found no memory */
};

int scopes_load(struct recording *recording, const void *data, uint32_t core);
/* These take null. */
int scopes_finish(struct scopes *scopes);
void scopes_free(struct scopes *scopes);

#endif
