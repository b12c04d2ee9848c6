/* SPDX-License-Identifier: MIT */
/* The event loop of a runtime whose stream is threadless. */
#ifndef PROFRING_STRESS_PUMP_H
#define PROFRING_STRESS_PUMP_H

#include <profring/profring.h>

struct pump {
	struct prof_stream *stream; /* null unless it runs */
	pthread_t thread;
	int stop_fd;
};

int pump_start(struct pump *pump, struct prof_stream *stream);
void pump_stop(struct pump *pump);

#endif
