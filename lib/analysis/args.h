/* SPDX-License-Identifier: MIT */
/* Loads a run's arguments. Of their elements, only the findings are kept. */
#ifndef PROFRING_ANALYSIS_ARGS_H
#define PROFRING_ANALYSIS_ARGS_H

#include "analysis/recording.h"

int args_load(struct recording *recording, const void *data, uint32_t core);
int args_load_payloads(struct recording *recording,
		       const struct prof_buffer *buffer);
void args_free(struct args *args);

#endif
