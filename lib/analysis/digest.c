// SPDX-License-Identifier: MIT
#include "analysis/analysis.h"
#include "analysis/digest.h"
#include "analysis/recording.h"
#include "analysis/summary.h"

#define LISTED_FINDINGS 100U

struct digester {
	const struct prof_report *report;
	struct digest *digest;
	size_t main_index, main_place; /* the second among the unfinished */
	uint64_t main_span;
	size_t main_findings;
	json_t *slowest[2]; /* findings; one of them is not the main run's */
};

static json_t *finding_json(const struct recording *recording, const char *what,
			    json_t *item)
{
	json_t *finding = run_key_json(recording->run);

	object_merge(&finding, json_pack("{sssO}", "what", what, "item", item));
	return finding;
}

static void add_finding(struct digest *digest,
			const struct recording *recording, const char *what,
			json_t *item)
{
	if (json_is_object(item) && digest->nr_findings++ < LISTED_FINDINGS)
		list_add(&digest->findings,
			 finding_json(recording, what, item));
}

static double slow_ns(const json_t *finding)
{
	return json_number_value(json_object_get(json_object_get(finding,
								 "item"),
						 "execution_ns"));
}

static int add_findings(struct digester *digester,
			const struct recording *recording, const json_t *run)
{
	json_t *args = json_object_get(run, "args"), *item, *slow;
	json_t **slowest = digester->slowest;
	size_t i;

	if (!digester->digest->first_nan &&
	    json_is_object(json_object_get(args, "first_nan")))
		digester->digest->first_nan = recording->run;
	add_finding(digester->digest, recording, "NaN",
		    json_object_get(args, "first_nan"));
	add_finding(digester->digest, recording, "infinity",
		    json_object_get(args, "first_infinity"));
	json_array_foreach(json_object_get(json_object_get(run, "scopes"),
					   "resources"),
			   i, item)
		if (json_is_true(json_object_get(item, "exhausted")))
			add_finding(digester->digest, recording, "resource",
				    item);
	item = json_array_get(json_object_get(json_object_get(run, "timeline"),
					      "slow_tasks"),
			      0);
	if (!item)
		return 0;
	slow = finding_json(recording, "slow task", item);
	if (!slow)
		return no_memory();
	for (i = 0; i < ARRAY_SIZE(digester->slowest); i++) {
		item = slowest[i];
		if (slow_ns(slow) > slow_ns(item)) {
			slowest[i] = slow;
			slow = item;
		}
	}
	json_decref(slow);
	return 0;
}

/* In the report's "unfinished", or SIZE_MAX. */
static size_t place_of(const struct prof_report *report, size_t index)
{
	json_t *open;
	size_t i;

	json_array_foreach(json_object_get(report->document, "unfinished"), i,
			   open)
		if (run_index_of(report->reader, open) == index)
			return i;
	return SIZE_MAX;
}

static int add_run(void *context, struct recording *recording)
{
	struct digester *digester = context;
	struct digest *digest = digester->digest;
	size_t place = place_of(digester->report, recording->index),
	       before = digest->nr_findings;
	uint64_t span = time_between(recording->first, recording->last);
	bool is_main =
		!digest->main || place < digester->main_place ||
		(place == digester->main_place && span > digester->main_span);
	bool early = digest->analysed++ < RUNS_IN_FULL;
	json_t *run =
		analyses_json(digester->report, recording, is_main || early);
	int err;

	if (is_main || early)
		object_merge(&run, run_json(digester->report->reader,
					    recording->index));
	err = run ? add_findings(digester, recording, run) : no_memory();
	if (early) {
		object_set(&run, "order",
			   json_integer(-(json_int_t)recording->index));
		list_add(&digest->first, json_incref(run));
	}
	if (is_main) {
		json_decref(digest->main);
		digest->main = json_incref(run);
		digest->unfinished = place != SIZE_MAX;
		digester->main_index = recording->index;
		digester->main_place = place;
		digester->main_span = span;
		digester->main_findings = digest->nr_findings - before;
	}
	json_decref(run);
	return err;
}

static int fold(void *context, struct recording *recording, bool last)
{
	const struct digester *digester = context;

	return analyses_fold(digester->report, recording, last);
}

static bool is_mains(const struct digester *digester, const json_t *finding)
{
	return finding && run_index_of(digester->report->reader, finding) ==
				  digester->main_index;
}

int digest_make(const struct prof_report *report, struct digest *digest)
{
	struct digester digester = { .report = report, .digest = digest };
	const struct recording_walk walk = { .kinds = PROF_ALL_KINDS,
					     .choice = &report->choice,
					     .fold = fold,
					     .fold_at = report->fold_at,
					     .visit = add_run,
					     .context = &digester };
	json_t *slowest;
	int err;

	*digest = (struct digest){ .first = json_array(),
				   .findings = json_array() };
	err = recordings_walk(report->reader, &walk);
	digest->first = largest_first(digest->first, "order");
	digest->nr_findings -= digester.main_findings;
	for (size_t i = json_array_size(digest->findings); i--;)
		if (is_mains(&digester, json_array_get(digest->findings, i)))
			json_array_remove(digest->findings, i);
	slowest = digester.slowest[is_mains(&digester, digester.slowest[0])];
	if (slowest) {
		list_add(&digest->findings, json_incref(slowest));
		digest->nr_findings++;
	}
	json_decref(digester.slowest[0]);
	json_decref(digester.slowest[1]);
	return err || (digest->first && digest->findings) ? err : no_memory();
}

void digest_free(struct digest *digest)
{
	json_decref(digest->first);
	json_decref(digest->main);
	json_decref(digest->findings);
}
