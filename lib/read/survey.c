// SPDX-License-Identifier: MIT
/* A survey's life, and its lists. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "read/survey.h"

struct prof_stream_summary *prof_survey_add(struct prof_survey *survey)
{
	struct prof_stream_summary *streams = survey->streams;
	size_t count = survey->nr_streams;

	if (!(count & (count - 1))) {
		streams = reallocarray(streams, count ? 2 * count : 1,
				       sizeof(*streams));
		if (!streams)
			return NULL;
		survey->streams = streams;
	}
	survey->nr_streams++;
	streams[count] =
		(struct prof_stream_summary){ .size = sizeof(*streams) };
	return &streams[count];
}

static int compare_ages(const void *a, const void *b)
{
	const struct prof_stream_summary *left = a, *right = b;

	if (left->created_ns != right->created_ns)
		return left->created_ns < right->created_ns ? -1 : 1;
	return (left->id > right->id) - (left->id < right->id);
}

int prof_survey_take(struct prof_survey **survey)
{
	struct prof_survey *taken;
	int err;

	if (!survey)
		return prof_fail(-EINVAL,
				 "taking a survey needs a place for it");
	*survey = NULL;
	taken = calloc(1, sizeof(*taken));
	err = taken ? prof_survey_module(taken) : -ENOMEM;
	err = err ?: prof_survey_embedded(taken);
	if (err) {
		prof_survey_free(taken);
		return prof_fail(err, "cannot look for streams: %s",
				 err == -ENOENT ? "/proc is not mounted" :
						  strerror(-err));
	}
	if (taken->nr_streams)
		qsort(taken->streams, taken->nr_streams,
		      sizeof(*taken->streams), compare_ages);
	*survey = taken;
	return 0;
}

void prof_survey_free(struct prof_survey *survey)
{
	size_t i;

	if (!survey)
		return;
	for (i = 0; i < survey->nr_streams; i++) {
		free((void *)survey->streams[i].queue);
		free((void *)survey->streams[i].shard);
	}
	free(survey->streams);
	free(survey->devices);
	free(survey);
}

const struct prof_device_summary *
prof_survey_device(const struct prof_survey *survey, size_t index)
{
	return index < survey->nr_devices ? &survey->devices[index] : NULL;
}

const struct prof_stream_summary *
prof_survey_stream(const struct prof_survey *survey, size_t index)
{
	return index < survey->nr_streams ? &survey->streams[index] : NULL;
}
