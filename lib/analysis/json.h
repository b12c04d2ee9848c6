/* SPDX-License-Identifier: MIT */
/* The values and containers that answers are made of. */
#ifndef PROFRING_ANALYSIS_JSON_H
#define PROFRING_ANALYSIS_JSON_H

#include <jansson.h>
#include <stdbool.h>

#include <profring/render.h>

#include "analysis/error.h"

static inline json_t *count_json(uint64_t count)
{
	return prof_count_json(count);
}

static inline json_t *text_json(const char *text)
{
	return prof_text_json(text, SIZE_MAX);
}

/* Its arguments may be untrusted text. */
__printf(1, 2) json_t *sentence_json(const char *fmt, ...);

/* As count_json(), but every value is known. */
json_t *id_json(uint64_t id);
/* A whole number, of a value that cannot be negative. */
json_t *rounded_json(double value);
/* JSON's null if @whole is zero. */
json_t *ratio_json(double part, double whole);

/*
 * These take their last argument. If it is null, or there is no memory, they
 * release the container and set it to null, so one check at the end will do.
 */
void list_add(json_t **list, json_t *item);
void object_set(json_t **object, const char *key, json_t *value);
void object_merge(json_t **object, json_t *more);

/* Shallow, of an object or an array. Unlike json_copy(), it is whole or null. */
json_t *whole_copy(const json_t *container);

/* Releases @value and returns null if @failed. */
json_t *drop_if(bool failed, json_t *value);

/* Takes @list, and returns its objects in falling order of @key. */
json_t *largest_first(json_t *list, const char *key);

#endif
