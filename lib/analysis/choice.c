// SPDX-License-Identifier: MIT
#include <inttypes.h>
#include <string.h>

#include "analysis/array.h"
#include "analysis/choice.h"
#include "analysis/source.h"

static int check_range(const struct prof_reader *reader,
		       const struct prof_run_range *range)
{
	const struct prof_capture_run *run;

	for (size_t i = 0; (run = prof_reader_run(reader, i)); i++)
		if (prof_runs_include(range, 1, run->ledger.run))
			return 0;
	if (range->first == range->last)
		return prof_fail(-ENOENT,
				 "there is no run %" PRIu64
				 "; 'profring report --ledger' lists the runs",
				 range->first);
	return prof_fail(-ENOENT,
			 "there is no run from %" PRIu64 " to %" PRIu64
			 "; 'profring report --ledger' lists the runs",
			 range->first, range->last);
}

static int place_stretch(struct choice *choice,
			 const struct prof_reader *reader,
			 const struct prof_report_options *options)
{
	struct prof_extent extent;
	char length[PROF_DURATION_SIZE];
	int err;

	if (options->to_ns && options->to_ns <= options->from_ns)
		return prof_fail(-EINVAL, "--to must be later than --from");
	err = prof_reader_extent(reader, &extent);
	if (err)
		return err;
	if (extent.first_ns > extent.last_ns)
		return prof_fail(-ENOENT,
				 "--from and --to need records that have times");
	if (options->from_ns > extent.last_ns - extent.first_ns)
		return prof_fail(-ENOENT,
				 "--from: the last record is %s after the first",
				 prof_duration_text(length,
						    extent.last_ns -
							    extent.first_ns));
	if (options->from_ns)
		choice->from_ns = extent.first_ns + options->from_ns;
	if (options->to_ns)
		choice->to_ns = add_capped(extent.first_ns, options->to_ns);
	return 0;
}

int choice_init(struct choice *choice, const struct prof_reader *reader,
		const struct prof_report_options *options)
{
	int err = 0;

	*choice = (struct choice){};
	if (options->nr_runs && !options->runs)
		return prof_fail(-EINVAL,
				 "the options have nr_runs, but no runs");
	for (size_t i = 0; !err && i < options->nr_runs; i++)
		err = check_range(reader, &options->runs[i]);
	if (!err && (options->from_ns || options->to_ns))
		err = place_stretch(choice, reader, options);
	if (err || !options->nr_runs)
		return err;
	choice->runs = calloc(options->nr_runs, sizeof(*choice->runs));
	if (!choice->runs)
		return no_memory();
	memcpy(choice->runs, options->runs,
	       options->nr_runs * sizeof(*choice->runs));
	choice->nr_runs = options->nr_runs;
	return 0;
}

void choice_free(struct choice *choice)
{
	free(choice->runs);
}
