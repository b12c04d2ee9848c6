// SPDX-License-Identifier: MIT
/* Runs every analysis, into one document. */
#include <inttypes.h>
#include <stdlib.h>

#include "analysis/advice.h"
#include "analysis/analysis.h"
#include "analysis/report.h"
#include "analysis/summary.h"
#include "base/sized.h"

int options_copy(struct prof_report_options *to,
		 const struct prof_report_options *from)
{
	*to = (struct prof_report_options){};
	return from ? prof_read_sized(to, from, prof_report_options, context) :
		      0;
}

bool capture_has_run(const struct prof_reader *reader, uint64_t id)
{
	const struct prof_capture_run *run;

	for (size_t i = 0; (run = prof_reader_run(reader, i)); i++)
		if (run->ledger.run == id)
			return true;
	return false;
}

static int analyse(struct prof_report *report)
{
	const struct prof_reader *reader = report->reader;
	json_t *losses = json_array();
	int err = advice_gather(reader, &losses);

	report->document = summary_json(reader, losses);
	if (!err && !report->document)
		return no_memory();
	err = err   ?:
		      analysis_attach(reader,
				      json_object_get(report->document, "runs"),
				      report->only);
	err = err ?: unfinished_attach(reader, &report->document, report->only);
	err = err ?: budgets_attach(reader, &report->document);
	return err ?: spans_attach(reader, &report->document, report->only);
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
				 "a report can be narrowed only to a run");
	if (chosen.run && !capture_has_run(reader, *chosen.run))
		return prof_fail(-ENOENT, "there is no run %" PRIu64,
				 *chosen.run);
	report = calloc(1, sizeof(*report));
	if (!report)
		return no_memory();
	report->reader = reader;
	if (chosen.run) {
		report->run = *chosen.run;
		report->only = &report->run;
	}
	err = analyse(report);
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
	if (report)
		json_decref(report->document);
	free(report);
}
