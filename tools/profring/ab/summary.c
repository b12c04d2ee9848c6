// SPDX-License-Identifier: MIT
/* Turns the samples into the document that --json prints and print.c shows. */
#include <math.h>
#include <sha2.h>
#include <stdlib.h>
#include <string.h>

#include "ab/ab.h"
#include "ab/stats.h"

static json_t *known(double value)
{
	return isfinite(value) ? json_real(value) : json_null();
}

static json_t *first_of(const struct ab_arm *arm, const char *key)
{
	return json_object_get(json_array_get(arm->samples, 0), key);
}

/*
 * Fills @values from the samples that have the figure, and returns how many
 * did, or 0 if one has it as unknown. Time is divided by the work of the repeat
 * that spent it.
 */
static size_t gather(const struct ab_arm *arm, const char *group,
		     const char *key, double *values)
{
	bool per_unit = !strcmp(group, "cpu_ns_by_role") ||
			!strcmp(key, "wall_ns") || !strcmp(key, "cpu_ns");
	size_t i, count = 0;
	json_t *sample;

	json_array_foreach(arm->samples, i, sample) {
		json_t *value =
			json_object_get(json_object_get(sample, group), key);

		if (json_is_null(value))
			return 0;
		if (!json_is_number(value))
			continue;
		values[count] = json_number_value(value);
		if (per_unit)
			values[count] /=
				json_number_value(json_object_get(sample,
								  "work"));
		count++;
	}
	return count;
}

/* Numbers become their median over the repeats; words stay as they are. */
static json_t *medians(const struct ab_arm *arm, const char *group,
		       double *values)
{
	json_t *result = json_object(), *sample, *value;
	const char *key;
	size_t i;

	json_array_foreach(arm->samples, i, sample)
		json_object_update_missing(result,
					   json_object_get(sample, group));
	json_object_foreach(result, key, value) {
		size_t count = gather(arm, group, key, values);
		double median = ab_median(values, count);

		if (json_is_string(value))
			continue;
		json_object_set_new(result, key,
				    median == floor(median) &&
						    fabs(median) < 1e15 ?
					    json_integer((json_int_t)median) :
					    known(median));
	}
	return result;
}

static int threads_seen_once(const struct ab_arm *arm)
{
	json_t *sample, *thread;
	int count = 0;
	size_t i, j;

	json_array_foreach(arm->samples, i, sample)
		json_array_foreach(json_object_get(sample, "threads"), j,
				   thread)
			count += json_is_true(json_object_get(thread,
							      "seen_once"));
	return count;
}

/* A median hides the loss of a few repeats, and a dropped record costs little. */
static void note_loss(const struct ab_arm *arm)
{
	size_t i, count = 0;
	json_t *sample;

	json_array_foreach(arm->samples, i, sample) {
		json_t *lost =
			json_object_get(json_object_get(sample, "evidence"),
					"lost");

		count += json_is_null(lost) || json_integer_value(lost);
	}
	if (count)
		cli_note("'%s' did not deliver every record in %zu of %zu repeats, so may look cheaper than it is",
			 arm->name, count, json_array_size(arm->samples));
}

static json_t *summarise_arm(const struct ab_arm *arm, double *values)
{
	json_t *result =
		json_pack("{sssosbsbsssi}", "name", arm->name, "command",
			  prof_text_json(arm->command, SIZE_MAX), "control",
			  arm->control, "peer", arm->peer, "status",
			  arm->unproven ? "UNPROVEN" : "PROVEN", "retries",
			  arm->retries);

	if (arm->reason[0])
		json_object_set_new(result,
				    arm->unproven ? "reason" : "retried_for",
				    prof_text_json(arm->reason, SIZE_MAX));
	if (arm->unproven)
		return result;
	note_loss(arm);
	json_object_update_new(result,
			       json_pack("{sOsosososisO}", "unit",
					 first_of(arm, "unit"), "evidence",
					 medians(arm, "evidence", values),
					 "metrics",
					 medians(arm, "metrics", values),
					 "cpu_ns_by_role",
					 medians(arm, "cpu_ns_by_role", values),
					 "threads_seen_once",
					 threads_seen_once(arm), "samples",
					 arm->samples));
	return result;
}

static void compare(json_t *comparisons, const struct ab_pair *pair,
		    size_t repeats, double *values)
{
	json_t *value;
	const char *key;

	if (pair->arm->unproven || pair->over->unproven)
		return;
	if (!json_equal(first_of(pair->arm, "unit"),
			first_of(pair->over, "unit"))) {
		cli_note("'%s' and '%s' count their work in different units, and are not compared",
			 pair->arm->name, pair->over->name);
		return;
	}
	json_object_foreach(first_of(pair->arm, "metrics"), key, value) {
		struct ab_ratio r;

		if (gather(pair->arm, "metrics", key, values) != repeats ||
		    gather(pair->over, "metrics", key, values + repeats) !=
			    repeats)
			continue;
		r = ab_paired_ratio(values, values + repeats, repeats);
		json_array_append_new(comparisons,
				      json_pack("{sssssssosososo}", "arm",
						pair->arm->name, "over",
						pair->over->name, "metric", key,
						"ratio", known(r.ratio), "low",
						known(r.low), "high",
						known(r.high), "within_noise",
						isnan(r.low) ?
							json_null() :
							json_boolean(r.low <= 1 &&
								     r.high >=
									     1)));
	}
}

static json_t *hash_binaries(json_t *paths)
{
	char digest[SHA256_DIGEST_STRING_LENGTH];
	json_t *list = json_array(), *value;
	const char *path;

	json_object_foreach(paths, path, value)
		json_array_append_new(list,
				      json_pack("{soss?}", "path",
						prof_text_json(path, SIZE_MAX),
						"sha256",
						SHA256File(path, digest)));
	return list;
}

json_t *ab_summarise(struct ab *ab)
{
	double *values = calloc(ab->repeats, 2 * sizeof(*values));
	json_t *arms, *comparisons;
	unsigned int i;

	if (!values)
		return NULL;
	arms = json_array();
	comparisons = json_array();
	for (i = 0; i < ab->arm_count; i++)
		json_array_append_new(arms,
				      summarise_arm(&ab->arms[i], values));
	for (i = 0; i < ab->pair_count; i++)
		compare(comparisons, &ab->pairs[i], ab->repeats, values);
	free(values);
	return json_pack("{sisisfsososOsOsos{sisisi}}", "repeats", ab->repeats,
			 "warmup", ab->warmups, "confidence", 0.95, "arms",
			 arms, "comparisons", comparisons, "order", ab->order,
			 "machine", ab->machine, "binaries",
			 hash_binaries(ab->binaries), "cleanup",
			 "stale_results", ab->dir.stale_results,
			 "stale_processes", ab->dir.stale_processes,
			 "ended_processes", ab->ended_processes);
}
