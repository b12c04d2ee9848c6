/* SPDX-License-Identifier: MIT */
/* Where records were lost, and which setting would have kept them. */
#ifndef PROFRING_CAPTURE_ADVICE_H
#define PROFRING_CAPTURE_ADVICE_H

#include <jansson.h>

#include "input.h"

/* Appends to @losses for each stream, kind and cause. Returns a status. */
int advice_gather(struct input *input, json_t *losses);

#endif
