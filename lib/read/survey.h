/* SPDX-License-Identifier: MIT */
/* What the parts of a survey share. Errors are negative errnos. */
#ifndef PROF_READ_SURVEY_H
#define PROF_READ_SURVEY_H

#include <profring/inspect.h>

struct prof_survey {
	struct prof_device_summary *devices;
	size_t nr_devices;
	struct prof_stream_summary *streams;
	size_t nr_streams;
};

/* An empty entry, which moves at the next call. Null when out of memory. */
struct prof_stream_summary *prof_survey_add(struct prof_survey *survey);

int prof_survey_module(struct prof_survey *survey);
int prof_survey_embedded(struct prof_survey *survey);

/* Copies the statistics area that @fd maps, or sets @stream->error. */
void prof_survey_read_stats(struct prof_stream_summary *stream, int fd,
			    uint64_t offset, uint64_t size);

#endif /* PROF_READ_SURVEY_H */
