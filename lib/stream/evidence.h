/* SPDX-License-Identifier: MIT */
/* What a process leaves for profring ab, if $PROFRING_EVIDENCE names a file. */
#ifndef PROF_STREAM_EVIDENCE_H
#define PROF_STREAM_EVIDENCE_H

#include <profring/profring.h>

void prof_evidence_opened(void);
/* Once the stream's counters are final. */
void prof_evidence_closed(struct prof_stream *stream);

#endif
