// SPDX-License-Identifier: MIT
/* Runs every analysis, into one document. */
#include <stdlib.h>

#include "analysis/advice.h"
#include "analysis/analysis.h"
#include "analysis/report.h"
#include "analysis/summary.h"
#include "analysis/tally.h"
#include "base/sized.h"

int options_copy(struct prof_report_options *to,
		 const struct prof_report_options *from)
{
	*to = (struct prof_report_options){};
	return from ? prof_read_sized(to, from, prof_report_options, context) :
		      0;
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
	if (report->flags & PROF_REPORT_LEDGER)
		return err;
	err = err   ?:
		      analysis_attach(reader,
				      json_object_get(report->document, "runs"),
				      &report->choice);
	err = err   ?:
		      unfinished_attach(reader, &report->document,
					&report->choice);
	err = err ?: tally_open(reader, &report->choice, &report->tally);
	return err ?: tally_attach(report->tally, &report->document);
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
	report = calloc(1, sizeof(*report));
	if (!report)
		return no_memory();
	report->reader = reader;
	report->flags = chosen.flags;
	err = choice_init(&report->choice, reader, &chosen) ?: analyse(report);
	if (err)
		prof_report_close(report);
	else
		*out = report;
	return err;
}

json_t *prof_report_json(const struct prof_report *report)
{
	return report->document;
}

void prof_report_close(struct prof_report *report)
{
	if (!report)
		return;
	json_decref(report->document);
	tally_close(report->tally);
	choice_free(&report->choice);
	free(report);
}
