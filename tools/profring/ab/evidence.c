// SPDX-License-Identifier: MIT
/*
 * Folds the lines that the library appended to $PROFRING_EVIDENCE into one
 * object. A line is an event and then KEY=VALUE fields, all split by tabs.
 * Numbers add up over streams, and an unknown one makes the sum unknown; words
 * that differ are joined by commas.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "ab/ab.h"
#include "parse.h"

static void add_number(json_t *evidence, const char *key, uint64_t value)
{
	json_t *sum = json_object_get(evidence, key);

	if (!json_is_null(sum))
		json_object_set_new(evidence, key,
				    json_integer((json_int_t)(json_integer_value(sum) +
							      value)));
}

static bool lists(const char *list, const char *word)
{
	size_t length = strlen(word);

	for (;; list++) {
		if (!strncmp(list, word, length) && strchr(",", list[length]))
			return true;
		list = strchr(list, ',');
		if (!list)
			return false;
	}
}

static void add_word(json_t *evidence, const char *key, const char *word)
{
	const char *list = json_string_value(json_object_get(evidence, key));
	char joined[1024];

	if (list && lists(list, word))
		return;
	snprintf(joined, sizeof(joined), "%s%s%s", list ? list : "",
		 list ? "," : "", word);
	json_object_set_new(evidence, key, prof_text_json(joined, SIZE_MAX));
}

static void add_line(json_t *evidence, json_t *binaries, char *line)
{
	const char *event = strsep(&line, "\t");
	uint64_t number;
	char *value;

	if (!strcmp(event, "loaded") || !strcmp(event, "opened") ||
	    !strcmp(event, "closed"))
		add_number(evidence, event, 1);
	while ((value = strsep(&line, "\t"))) {
		const char *key = strsep(&value, "=");

		if (!value)
			continue;
		if (!strcmp(key, "binary"))
			json_object_set_new_nocheck(binaries, value,
						    json_true());
		else if (!strcmp(value, "unknown"))
			json_object_set_new(evidence, key, json_null());
		else if (!parse_number(value, &number))
			add_number(evidence, key, number);
		else
			add_word(evidence, key, value);
	}
}

json_t *ab_read_evidence(const char *path, json_t *binaries)
{
	json_t *evidence =
		json_pack("{sisisi}", "loaded", 0, "opened", 0, "closed", 0);
	FILE *file = fopen(path, "re");
	char *line = NULL;
	size_t size = 0;
	ssize_t length;

	if (!file)
		return evidence;
	/* A line with no end was cut short, and proves nothing. */
	while ((length = getline(&line, &size, file)) > 0 &&
	       line[length - 1] == '\n') {
		line[length - 1] = '\0';
		add_line(evidence, binaries, line);
	}
	free(line);
	fclose(file);
	return evidence;
}
