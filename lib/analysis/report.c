// SPDX-License-Identifier: MIT
/* Runs every analysis, into one document. */
#include <stdlib.h>

#include "analysis/advice.h"
#include "analysis/analysis.h"
#include "analysis/loans.h"
#include "analysis/report.h"
#include "analysis/summary.h"
#include "analysis/tally.h"
#include "base/sized.h"

#define FOLD_AT 500000U

int options_copy(struct prof_report_options *to,
		 const struct prof_report_options *from)
{
	*to = (struct prof_report_options){};
	return from ? prof_read_sized(to, from, prof_report_options, context) :
		      0;
}

static int analyse_records(struct prof_report *report)
{
	const struct prof_reader *reader = report->reader;
	const struct choice *choice = &report->choice;
	int err = loans_open(reader, choice, &report->loans);

	err = err ?: unfinished_attach(reader, &report->document, choice);
	err = err ?: tally_open(reader, choice, &report->tally);
	err = err ?: tally_attach(report->tally, &report->document);
	return err ?: gpu_attach(reader, &report->document, choice);
}

static int analyse(struct prof_report *report)
{
	const struct prof_reader *reader = report->reader;
	json_t *losses = json_array();
	int err = advice_gather(reader, &losses);

	report->document = summary_json(reader, losses);
	if (!err && !report->document)
		return no_memory();
	err = err ?: budgets_attach(reader, &report->document);
	err = err ?: doubts_attach(reader, &report->document);
	if (!err && !(report->flags & PROF_REPORT_LEDGER))
		err = analyse_records(report);
	if (err)
		return err;
	return cost_attach(reader, &report->document, &report->choice,
			   report->tally);
}

int prof_report_open(const struct prof_reader *reader,
		     const struct prof_report_options *options,
		     struct prof_report **out)
{
	struct prof_report_options chosen;
	struct prof_report *report;
	int err = options_copy(&chosen, options);

	if (err)
		return err;
	if (chosen.kind || chosen.task || chosen.function)
		return prof_fail(-EINVAL,
				 "a report can be narrowed only to runs and times");
	if (chosen.flags & ~(uint64_t)PROF_REPORT_LEDGER)
		return prof_fail(-EINVAL, "a report has no such flag");
	if (prof_reader_outcome(reader)->unlisted &&
	    !(chosen.flags & PROF_REPORT_LEDGER))
		return prof_fail(-EINVAL,
				 "the analyses need a reader that lists every run");
	report = calloc(1, sizeof(*report));
	if (!report)
		return no_memory();
	report->reader = reader;
	report->fold_at = FOLD_AT;
	report->flags = chosen.flags;
	err = choice_init(&report->choice, reader, &chosen) ?: analyse(report);
	if (err)
		prof_report_close(report);
	else
		*out = report;
	return err;
}

static int keep_run(void *runs, json_t *run)
{
	return json_array_append(runs, run) ? no_memory() : 0;
}

json_t *prof_report_json(struct prof_report *report)
{
	size_t next = 0;
	json_t *runs;

	if (report->whole)
		return report->whole;
	runs = json_array();
	if (runs_each(report, true, &next, keep_run, runs)) {
		json_decref(runs);
		return NULL;
	}
	report->whole = whole_copy(report->document);
	object_set(&report->whole, "runs", runs);
	if (!report->whole)
		no_memory();
	return report->whole;
}

int prof_report_check(const struct prof_reader *reader)
{
	char headline[HEADLINE_SIZE];

	if (prof_reader_outcome(reader)->verdict == PROF_VERDICT_COMPLETE)
		return 0;
	return prof_fail(-ENODATA, "%s", summary_headline(headline, reader));
}

void prof_report_close(struct prof_report *report)
{
	if (!report)
		return;
	json_decref(report->document);
	json_decref(report->whole);
	loans_close(report->loans);
	tally_close(report->tally);
	choice_free(&report->choice);
	free(report);
}
