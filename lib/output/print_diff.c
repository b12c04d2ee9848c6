// SPDX-License-Identifier: MIT
/* A comparison as text. It is made from its JSON, so the two agree. */
#include <string.h>

#include "analysis/diff.h"
#include "analysis/summary.h"
#include "output/words.h"

static struct word change(const json_t *item, const char *key)
{
	struct word word = { "unknown" };
	double ratio = real(item, key);

	if (get(item, key))
		snprintf(word.s, sizeof(word.s),
			 ratio >= 2 ? "%.3gx" : "%+.1f%%",
			 ratio >= 2 ? ratio : 100 * (ratio - 1));
	return word;
}

static struct word interval(const json_t *item)
{
	struct word word = { "unknown" };

	if (get(item, "low"))
		snprintf(word.s, sizeof(word.s), "%.24s to %.24s",
			 change(item, "low").s, change(item, "high").s);
	return word;
}

static bool is(const json_t *item, const char *key, const char *word)
{
	return !strcmp(json_string_value(get(item, key)), word);
}

static size_t count_of(const json_t *changes, const char *key, const char *word)
{
	const json_t *item;
	size_t count = 0, i;

	json_array_foreach(changes, i, item)
		count += is(item, key, word);
	return count;
}

static void print_side(FILE *out, const char *what, const json_t *side)
{
	fprintf(out, "%s: %s run%s of %s", what, text(side, "runs").s,
		plural((uint64_t)real(side, "runs")), text(side, "file").s);
	if (real(side, "files") > 1)
		fprintf(out, " and %.0f more", real(side, "files") - 1);
	fprintf(out, ", %s\n", text(side, "verdict").s);
}

/* A name that comes more often costs more, though each call is no slower. */
static void print_calls(FILE *out, const json_t *item)
{
	double before = real(item, "old_count") / real(item, "old_runs");
	double after = real(item, "new_count") / real(item, "new_runs");

	if (real(item, "old_runs") && real(item, "new_runs") &&
	    (after > 1.25 * before || before > 1.25 * after))
		fprintf(out, " (calls in a run: %.4g, then %.4g)", before,
			after);
}

static void print_changes(FILE *out, const json_t *changes)
{
	const json_t *item;

	if (!json_array_size(changes))
		return;
	fprintf(out, "\n  %-7s %8s %19s %10s %10s  %-8s %s\n", "", "change",
		"95% interval", "old", "new", "kind", "name");
	for (size_t i = 0; (item = row(out, changes, i)); i++) {
		fprintf(out, "  %-7s %8s %19s %10s %10s  %-8s ",
			text(item, "verdict").s, change(item, "ratio").s,
			interval(item).s, duration(item, "old_ns").s,
			duration(item, "new_ns").s, text(item, "kind").s);
		print_name(out, item);
		print_calls(out, item);
		putc('\n', out);
	}
}

static void print_only(FILE *out, const char *side, const json_t *names)
{
	const json_t *item;

	if (json_array_size(names))
		fprintf(out, "\nOnly in the %s\n  %10s %10s  %-8s %s\n", side,
			"count", "total", "kind", "name");
	for (size_t i = 0; (item = row(out, names, i)); i++) {
		fprintf(out, "  %10s %10s  %-8s ", text(item, "count").s,
			duration(item, "total_ns").s, text(item, "kind").s);
		print_name(out, item);
		fputs(json_is_true(get(item, "partial")) ?
			      " (the other may have lost it)\n" :
			      "\n",
		      out);
	}
}

void prof_diff_print(const struct prof_diff *diff, FILE *out)
{
	const json_t *changes = get(diff->document, "changes");
	const json_t *time = get(diff->document, "run_time");
	size_t few = count_of(changes, "over", "calls");
	locale_t callers = locale_enter();

	print_side(out, "Old", get(diff->document, "old"));
	print_side(out, "New", get(diff->document, "new"));
	fprintf(out,
		"Names: %zu slower, %zu faster, %zu the same within the noise, %zu unknown; %zu came, %zu went\n",
		count_of(changes, "verdict", "slower"),
		count_of(changes, "verdict", "faster"),
		count_of(changes, "verdict", "same"),
		count_of(changes, "verdict", "unknown"),
		json_array_size(get(diff->document, "added")),
		json_array_size(get(diff->document, "removed")));
	if (time)
		fprintf(out,
			"Time of a run: %s, then %s: %s (95%% interval: %s)\n",
			duration(time, "old_ns").s, duration(time, "new_ns").s,
			change(time, "ratio").s, interval(time).s);
	print_changes(out, changes);
	if (few)
		fprintf(out,
			"  Intervals taken over calls, for want of five runs a side: %zu\n",
			few);
	print_only(out, "new", get(diff->document, "added"));
	print_only(out, "old", get(diff->document, "removed"));
	print_warnings(out, diff->document);
	locale_leave(callers);
}
