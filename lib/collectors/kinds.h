/* SPDX-License-Identifier: MIT */
#ifndef PROF_COLLECTORS_KINDS_H
#define PROF_COLLECTORS_KINDS_H

#include <profring/collectors.h>

extern const struct prof_kind prof_collector_kinds[PROF_COLLECTOR_KINDS];

/* Whether they have one name, and the same fields in the same places. */
bool prof_same_schema(const struct prof_kind *a, const struct prof_kind *b);

#endif /* PROF_COLLECTORS_KINDS_H */
