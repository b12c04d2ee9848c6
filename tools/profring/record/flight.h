/* SPDX-License-Identifier: MIT */
/* Recording into a flight recorder, whose dumps go to a folder. */
#ifndef PROFRING_RECORD_FLIGHT_H
#define PROFRING_RECORD_FLIGHT_H

#include "record/segments.h"

/* Zero where the flag was not given. */
struct flight {
	uint64_t bytes;
	uint64_t after_ns;
	uint64_t every_ns;
};

/* Exits if the flags do not go together. */
void flight_check(const struct flight *flight, const struct segments *segments);

/* Sets the environment, also for no recorder, and returns as setenv(). */
int flight_export(const struct flight *flight, const struct segments *segments,
		  const char *folder);

#endif
