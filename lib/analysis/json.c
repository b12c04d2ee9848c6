// SPDX-License-Identifier: MIT
#include <inttypes.h>
#include <math.h>
#include <stdarg.h>

#include "analysis/array.h"
#include "analysis/json.h"
#include "base/utf8.h"

json_t *id_json(uint64_t id)
{
	if (id > INT64_MAX)
		return json_sprintf("%" PRIu64, id);
	return json_integer((json_int_t)id);
}

json_t *prof_count_json(uint64_t count)
{
	return count == PROF_UNKNOWN ? json_null() : id_json(count);
}

json_t *prof_text_json(const char *text, size_t max)
{
	size_t size = strnlen(text, max);
	char *valid = malloc(size * PROF_UTF8_GROWTH + 1);
	json_t *string;

	if (!valid)
		return NULL;
	string = json_stringn(valid, prof_utf8_copy(valid, text, size) - valid);
	free(valid);
	return string;
}

json_t *sentence_json(const char *fmt, ...)
{
	json_t *string;
	va_list args;
	char *text;
	int length;

	va_start(args, fmt);
	length = vasprintf(&text, fmt, args);
	va_end(args);
	if (length < 0)
		return NULL;
	string = text_json(text);
	free(text);
	return string;
}

json_t *ratio_json(double part, double whole)
{
	return whole > 0 ? json_real(part / whole) : json_null();
}

json_t *rounded_json(double value)
{
	return json_integer(llround(fmin(fmax(value, 0), 0x1p62)));
}

json_t *drop_if(bool failed, json_t *value)
{
	if (!failed)
		return value;
	json_decref(value);
	return NULL;
}

void list_add(json_t **list, json_t *item)
{
	*list = drop_if(json_array_append_new(*list, item), *list);
}

void object_set(json_t **object, const char *key, json_t *value)
{
	*object = drop_if(json_object_set_new(*object, key, value), *object);
}

void object_merge(json_t **object, json_t *more)
{
	*object = drop_if(json_object_update_new(*object, more), *object);
}

json_t *whole_copy(const json_t *container)
{
	json_t *from = (json_t *)container;
	json_t *copy = json_is_array(from) ? json_array() : json_object();

	return drop_if(json_is_array(from) ? json_array_extend(copy, from) :
					     json_object_update(copy, from),
		       copy);
}

struct ranked {
	double key;
	size_t index;
};

static int by_rank(const void *left, const void *right)
{
	const struct ranked *a = left, *b = right;

	return ORDER(b->key, a->key) ?: ORDER(a->index, b->index);
}

json_t *largest_first(json_t *list, const char *key)
{
	DECLARE_ARRAY(ranks, struct ranked) = {};
	json_t *sorted = list ? json_array() : NULL, *item;
	size_t i;

	json_array_foreach(list, i, item) {
		const struct ranked rank = {
			json_number_value(json_object_get(item, key)), i
		};

		sorted = drop_if(array_push(&ranks, rank), sorted);
	}
	array_sort(&ranks, by_rank);
	array_for_each(rank, &ranks)
		list_add(&sorted,
			 json_incref(json_array_get(list, rank->index)));
	free(ranks.at);
	json_decref(list);
	return sorted;
}
