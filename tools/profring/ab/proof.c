// SPDX-License-Identifier: MIT
/* Decides whether a run was what its arm claims to be. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "ab/ab.h"

static const char *const relations[] = {
	[AB_AT_LEAST] = ">=", [AB_AT_MOST] = "<=", [AB_EQUAL] = "=",
	[AB_OVER] = ">",      [AB_UNDER] = "<",
};

bool ab_refuse(struct ab_arm *arm, const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	vsnprintf(arm->reason, sizeof(arm->reason), fmt, args);
	va_end(args);
	return false;
}

static bool is_number(const char *text, double *number)
{
	char *end;

	*number = strtod(text, &end);
	return *text && !*end;
}

bool ab_add_claim(struct ab_arm *arm, const char *text)
{
	struct ab_claim *claim = &arm->claims[arm->claim_count];
	size_t length = strcspn(text, "<=>"), i = 0;
	const char *value = text + length;
	double number;

	if (arm->claim_count == AB_MAX_CLAIMS)
		cli_usage_error("arm '%s' has more than %d claims", arm->name,
				AB_MAX_CLAIMS);
	if (!length || length >= sizeof(claim->key) || !*value)
		return false;
	while (strncmp(value, relations[i], strlen(relations[i])) != 0)
		i++;
	value += strlen(relations[i]);
	if (!*value || strlen(value) >= sizeof(claim->value) ||
	    (i != AB_EQUAL && !is_number(value, &number)))
		return false;
	snprintf(claim->key, sizeof(claim->key), "%.*s", (int)length, text);
	snprintf(claim->value, sizeof(claim->value), "%s", value);
	claim->relation = i;
	arm->claim_count++;
	return true;
}

/* A name such as "copy-poll" tells the reader something, so it is a claim. */
void ab_claim_label(struct ab_arm *arm)
{
	static const char *const claims[] = {
		"wait=uring",	   "wait=poll",	  "wait=spin",
		"link=shared",	   "link=copy",	  "device=embedded",
		"mode=threadless", "mode=inline", "mode=threads",
	};
	char name[AB_NAME_MAX], *rest = name, *word;
	size_t i;

	if (arm->control || arm->peer)
		return;
	memcpy(name, arm->name, sizeof(name));
	while ((word = strsep(&rest, "-_.+")))
		for (i = 0; i < ARRAY_SIZE(claims); i++)
			if (!strcasecmp(word, strchr(claims[i], '=') + 1))
				ab_add_claim(arm, claims[i]);
}

static bool holds(const struct ab_claim *claim, json_t *found)
{
	double got = json_number_value(found), wanted;

	if (json_is_string(found))
		return claim->relation == AB_EQUAL &&
		       !strcmp(json_string_value(found), claim->value);
	if (!json_is_number(found) || !is_number(claim->value, &wanted))
		return false;
	switch (claim->relation) {
	case AB_AT_LEAST:
		return got >= wanted;
	case AB_AT_MOST:
		return got <= wanted;
	case AB_OVER:
		return got > wanted;
	case AB_UNDER:
		return got < wanted;
	default:
		return got == wanted;
	}
}

/* The library's word outranks the arm's own. */
static bool check_claim(struct ab_arm *arm, const struct ab_claim *claim,
			json_t *sample)
{
	static const char *const sources[] = { "evidence", "facts", "metrics" };
	json_t *found = NULL;
	char *text;
	size_t i;

	for (i = 0; i < ARRAY_SIZE(sources) && !found; i++)
		found = json_object_get(json_object_get(sample, sources[i]),
					claim->key);
	if (holds(claim, found))
		return true;
	text = found ? json_dumps(found,
				  JSON_ENCODE_ANY | JSON_REAL_PRECISION(12)) :
		       NULL;
	ab_refuse(arm, "it claims %s%s%s, but the evidence shows %s",
		  claim->key, relations[claim->relation], claim->value,
		  text ? text : "no such thing");
	free(text);
	return false;
}

static bool take_result(struct ab_arm *arm, json_t *result, json_t *sample)
{
	json_t *metrics = NULL, *facts = NULL, *work = NULL, *value;
	const char *unit = "unit of work", *key;
	json_error_t error;
	int check = true;

	if (json_unpack_ex(result, &error, 0, "{s?os?ss?bs?os?o}", "work",
			   &work, "unit", &unit, "check", &check, "metrics",
			   &metrics, "facts", &facts))
		return ab_refuse(arm, "its result is malformed: %s",
				 error.text);
	if ((metrics && !json_is_object(metrics)) ||
	    (facts && !json_is_object(facts)))
		return ab_refuse(arm,
				 "its result is malformed: metrics and facts must be objects");
	if (!check)
		return ab_refuse(arm, "its result says that its check failed");
	if (work && !(json_number_value(work) > 0))
		return ab_refuse(arm, "its result shows no work done");
	json_object_foreach(metrics, key, value)
		if (!json_is_number(value))
			return ab_refuse(arm, "its metric '%s' is not a number",
					 key);
	json_object_update_missing(json_object_get(sample, "metrics"), metrics);
	if (facts)
		json_object_set(sample, "facts", facts);
	if (work) {
		json_object_set(sample, "work", work);
		json_object_set_new(sample, "unit", json_string(unit));
	}
	return true;
}

static bool read_result(struct ab *ab, struct ab_arm *arm, json_t *sample)
{
	json_error_t error;
	json_t *result;
	bool good;

	json_object_update_new(sample,
			       json_pack("{siss}", "work", 1, "unit", "run"));
	if (access(ab->dir.result, F_OK))
		return !arm->peer ||
		       ab_refuse(arm,
				 "it left no result in $PROFRING_AB_RESULT");
	result = json_load_file(ab->dir.result, 0, &error);
	if (!result)
		return ab_refuse(arm, "its result is not JSON: %s", error.text);
	good = take_result(arm, result, sample);
	json_decref(result);
	return good;
}

static json_int_t count_of(json_t *evidence, const char *key)
{
	return json_integer_value(json_object_get(evidence, key));
}

static bool check_evidence(struct ab_arm *arm, json_t *evidence)
{
	json_int_t opened = count_of(evidence, "opened");

	if ((arm->control || arm->peer) && opened)
		return ab_refuse(arm, "profiling was on: it opened a stream");
	if (arm->peer)
		return true;
	if (!count_of(evidence, "loaded"))
		return ab_refuse(arm,
				 "the library left no evidence; a program that does not use it needs --peer");
	if (arm->control)
		return true;
	if (!opened)
		return ab_refuse(arm, "profiling was off: it opened no stream");
	if (count_of(evidence, "closed") < opened)
		return ab_refuse(arm,
				 "it did not close its stream, so left no ledger");
	if (!count_of(evidence, "delivered"))
		return ab_refuse(arm, "no record was delivered");
	return true;
}

/* Repeats are pooled, so each must be the same experiment as the first. */
static bool check_alike(struct ab_arm *arm, json_t *first, json_t *sample)
{
	json_t *metrics = json_object_get(sample, "metrics"), *value;
	json_t *evidence = json_object_get(sample, "evidence");
	const char *key;

	json_object_foreach(json_object_get(first, "metrics"), key, value)
		if (!json_object_get(metrics, key))
			return ab_refuse(arm, "it left no result for '%s'",
					 key);
	json_object_foreach(json_object_get(first, "evidence"), key, value)
		if (json_is_string(value) &&
		    !json_equal(value, json_object_get(evidence, key)))
			return ab_refuse(arm, "its %s changed between repeats",
					 key);
	if (first && !json_equal(json_object_get(first, "unit"),
				 json_object_get(sample, "unit")))
		return ab_refuse(arm, "its unit changed between repeats");
	return true;
}

bool ab_prove(struct ab *ab, struct ab_arm *arm, json_t *sample)
{
	json_t *evidence = ab_read_evidence(ab->dir.evidence, ab->binaries);
	unsigned int i;

	json_object_set_new(sample, "evidence", evidence);
	if (!check_evidence(arm, evidence) || !read_result(ab, arm, sample))
		return false;
	for (i = 0; i < arm->claim_count; i++)
		if (!check_claim(arm, &arm->claims[i], sample))
			return false;
	return check_alike(arm, json_array_get(arm->samples, 0), sample);
}
