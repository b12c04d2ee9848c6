/* SPDX-License-Identifier: MIT */
/* Shows more of the collectors' kinds than their schemas say. */
#ifndef PROFRING_OUTPUT_TRACKS_H
#define PROFRING_OUTPUT_TRACKS_H

#include "output/timeline.h"

struct tracks;

int tracks_open(struct export_job *job, struct tracks **out);
/* Ends the scopes that are still open. Takes null. */
void tracks_close(struct tracks *tracks);

/* Returns 1 if the buffer's records need no events made from their schema. */
int tracks_buffer(struct tracks *tracks, struct timeline *timeline,
		  uint32_t stream, const struct prof_buffer *buffer);

/* May change the event that the schema made of a record. */
void tracks_event(struct tracks *tracks, uint32_t stream,
		  const struct prof_buffer *buffer, const void *record,
		  struct event *event);

#endif
