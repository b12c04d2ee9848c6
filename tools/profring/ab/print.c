// SPDX-License-Identifier: MIT
/* Shows the summary as text. */
#include <stdio.h>
#include <string.h>

#include "ab/ab.h"

#define LINE_WIDTH 78

static const char *text_of(json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key));
}

static void format_value(char *buf, size_t size, json_t *value, bool is_ns)
{
	static const char *const units[] = { "ns", "us", "ms", "s" };
	double number = json_number_value(value);
	size_t unit = 0;

	if (json_is_string(value)) {
		prof_text_escape(buf, size, json_string_value(value), SIZE_MAX);
	} else if (!json_is_number(value)) {
		snprintf(buf, size, "unknown");
	} else if (is_ns) {
		for (; number >= 1000 && unit < ARRAY_SIZE(units) - 1; unit++)
			number /= 1000;
		snprintf(buf, size, "%.4g %s", number, units[unit]);
	} else {
		snprintf(buf, size, number >= 1000 ? "%.0f" : "%.4g", number);
	}
}

static void print_group(const char *title, json_t *group, bool all_ns)
{
	int indent = printf("  %-12s", title), column = indent;
	char name[128], figure[256];
	const char *key;
	json_t *value;

	json_object_foreach(group, key, value) {
		size_t length = strlen(key);
		bool is_ns = length > 3 && !strcmp(key + length - 3, "_ns");

		prof_text_escape(name, sizeof(name), key,
				 is_ns ? length - 3 : length);
		format_value(figure, sizeof(figure), value, all_ns || is_ns);
		if (column > indent)
			column += printf(",");
		if (column > indent &&
		    column + strlen(name) + strlen(figure) + 2 > LINE_WIDTH)
			column = printf("\n%*s", indent, "") - 1;
		column += printf(" %s %s", name, figure);
	}
	putchar('\n');
}

static void print_arm(json_t *arm)
{
	bool control = json_is_true(json_object_get(arm, "control"));
	bool peer = json_is_true(json_object_get(arm, "peer"));
	json_int_t once =
		json_integer_value(json_object_get(arm, "threads_seen_once"));
	json_int_t retries =
		json_integer_value(json_object_get(arm, "retries"));

	printf("%s%s: ", text_of(arm, "name"), control ? " (control)" : "");
	if (text_of(arm, "reason")) {
		printf("UNPROVEN: ");
		prof_text_print(stdout, text_of(arm, "reason"), SIZE_MAX);
		printf("\n\n");
		return;
	}
	printf("proven; medians, with times for each ");
	prof_text_print(stdout, text_of(arm, "unit"), SIZE_MAX);
	putchar('\n');
	if (control || peer)
		printf("  %-12s %s, and opened no stream\n", "evidence",
		       peer ? "left its own result" : "loaded the library");
	else
		print_group("evidence", json_object_get(arm, "evidence"),
			    false);
	print_group("measured", json_object_get(arm, "metrics"), false);
	print_group("CPU by role", json_object_get(arm, "cpu_ns_by_role"),
		    true);
	if (once)
		printf("  %-12s %lld threads; their time is under (unattributed)\n",
		       "seen once", once);
	if (retries) {
		printf("  %-12s %lld times, last because ", "retried", retries);
		prof_text_print(stdout, text_of(arm, "retried_for"), SIZE_MAX);
		putchar('\n');
	}
	putchar('\n');
}

static void print_comparison(json_t *row)
{
	json_t *noise = json_object_get(row, "within_noise");
	json_t *ratio = json_object_get(row, "ratio");
	char pair[2 * AB_NAME_MAX + 4], metric[64];

	snprintf(pair, sizeof(pair), "%s / %s", text_of(row, "arm"),
		 text_of(row, "over"));
	printf("%-24s %-14s ", pair,
	       prof_text_escape(metric, sizeof(metric), text_of(row, "metric"),
				SIZE_MAX));
	if (json_is_null(ratio))
		printf("no ratio: a figure is not positive\n");
	else if (json_is_null(noise))
		printf("%-7.4g no interval from one repeat\n",
		       json_real_value(ratio));
	else
		printf("%-7.4g %.4g to %.4g%s\n", json_real_value(ratio),
		       json_real_value(json_object_get(row, "low")),
		       json_real_value(json_object_get(row, "high")),
		       json_is_true(noise) ? ", within the noise" : "");
}

void ab_print(json_t *summary)
{
	json_t *comparisons = json_object_get(summary, "comparisons"), *item;
	size_t i;

	json_array_foreach(json_object_get(summary, "arms"), i, item)
		print_arm(item);
	if (json_array_size(comparisons))
		printf("%-24s %-14s %-7s 95%% interval, %lld repeats\n", "pair",
		       "metric", "ratio",
		       json_integer_value(json_object_get(summary, "repeats")));
	json_array_foreach(comparisons, i, item)
		print_comparison(item);
}
