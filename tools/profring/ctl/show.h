/* SPDX-License-Identifier: MIT */
/* The processes' last answers, for people and as JSON. */
#ifndef PROFRING_CTL_SHOW_H
#define PROFRING_CTL_SHOW_H

#include "ctl/peer.h"

void show_status(const struct peer *peer);

/* What came of a PROF_CONTROL_ @command. */
void show_outcome(const struct peer *peer, uint32_t command);

json_t *show_json(const struct peers *peers);

#endif
