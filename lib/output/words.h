/* SPDX-License-Identifier: MIT */
/* The values of a JSON document, as text for people. */
#ifndef PROFRING_OUTPUT_WORDS_H
#define PROFRING_OUTPUT_WORDS_H

#include "output/text.h"

#define ROWS 20

/* Returned by value, so that it lives as long as the call that prints it. */
struct word {
	char s[SHOWN_SIZE + NAME_SIZE];
};

static inline const json_t *get(const json_t *object, const char *key)
{
	const json_t *value = json_object_get(object, key);

	return json_is_null(value) ? NULL : value;
}

static inline double real(const json_t *object, const char *key)
{
	return json_number_value(get(object, key));
}

static inline struct word plain(const json_t *value)
{
	struct word word = { "unknown" };

	if (json_is_string(value))
		name_shown(word.s, json_string_value(value));
	else if (json_is_integer(value))
		snprintf(word.s, sizeof(word.s), "%lld",
			 json_integer_value(value));
	else if (json_is_real(value))
		snprintf(word.s, sizeof(word.s),
			 json_real_value(value) < 1000 ? "%.3g" : "%.0f",
			 json_real_value(value));
	return word;
}

static inline struct word text(const json_t *object, const char *key)
{
	return plain(get(object, key));
}

static inline struct word duration(const json_t *object, const char *key)
{
	struct word word = text(object, key);

	if (json_is_integer(get(object, key)))
		prof_duration_text(word.s,
				   json_integer_value(get(object, key)));
	return word;
}

static inline void print_run_name(FILE *out, const char *before,
				  const json_t *run)
{
	fprintf(out, "%s %s", before, text(run, "run").s);
	if (real(run, "stream_index"))
		fprintf(out, " of stream %s", text(run, "stream_index").s);
}

static inline void print_name(FILE *out, const json_t *item)
{
	if (get(item, "category"))
		fprintf(out, "%s: ", text(item, "category").s);
	fputs(text(item, "name").s, out);
}

static inline void print_left_out(FILE *out, size_t count, size_t shown)
{
	if (count > shown)
		fprintf(out, "  and %zu more, which --json lists\n",
			count - shown);
}

/* The next row of a table, or null after saying how many are left out. */
static inline const json_t *row(FILE *out, const json_t *rows, size_t index)
{
	if (index < ROWS)
		return json_array_get(rows, index);
	print_left_out(out, json_array_size(rows), ROWS);
	return NULL;
}

static inline void print_warnings(FILE *out, const json_t *document)
{
	const json_t *warning;
	size_t i;

	json_array_foreach(get(document, "warnings"), i, warning)
		fprintf(out, "%sNote: %s\n", i ? "" : "\n", plain(warning).s);
}

#endif
