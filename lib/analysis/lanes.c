// SPDX-License-Identifier: MIT
/* Which lanes lost records or waited, run by run? */
#include "analysis/analysis.h"
#include "analysis/summary.h"

struct lister {
	const struct prof_reader *reader;
	const bool *wanted;
	size_t most, others; /* rows of runs that are not wanted */
	uint64_t left_out;
	json_t *list;
};

static json_t *lane_json(size_t run, const struct prof_kind *kind,
			 uint32_t core, const struct prof_counts *counts)
{
	json_t *lost = json_object();

	for (unsigned int cause = 0; cause < PROF_CAUSES; cause++)
		if (counts->lost[cause] && counts->lost[cause] != PROF_UNKNOWN)
			object_set(&lost, prof_cause_name(cause),
				   count_json(counts->lost[cause]));
	return json_pack("{sI so sI so so so so}", "run_index", (json_int_t)run,
			 "kind", text_json(kind->name), "lane",
			 (json_int_t)core, "produced",
			 count_json(counts->produced), "delivered",
			 count_json(counts->delivered), "lost", lost,
			 "waited_ns", count_json(counts->waited_ns));
}

static int list_run(void *context, const struct prof_capture_run *run,
		    const struct prof_counts *lane)
{
	struct lister *lister = context;
	const struct prof_capture_stream *stream =
		prof_reader_stream(lister->reader, run->stream);
	size_t index = run_index(lister->reader, run);
	bool wanted = index != SIZE_MAX && lister->wanted[index];

	for (uint32_t kind = 0; kind < stream->nr_kinds; kind++) {
		for (uint32_t core = 0; core < stream->kinds[kind].lanes;
		     core++, lane++) {
			if (!prof_counts_lost(lane) &&
			    !(wanted && waited_of(lane)))
				continue;
			if (!wanted && lister->others++ >= lister->most)
				lister->left_out++;
			else
				list_add(&lister->list,
					 lane_json(index, &stream->kinds[kind],
						   core, lane));
		}
	}
	return lister->list ? 0 : no_memory();
}

int lanes_attach(const struct prof_reader *reader, json_t **object,
		 const bool *wanted, size_t most)
{
	struct lister lister = { reader, wanted, most, .list = json_array() };
	const struct prof_walk walk = { sizeof(walk), NULL, list_run, &lister };
	const struct prof_capture_run *run;
	bool any = false;
	int err;

	for (size_t i = 0; (run = prof_reader_run(reader, i)); i++)
		any |= ledger_loss(&run->ledger.counts) ||
		       waited_of(&run->ledger.counts);
	err = any ? prof_reader_walk(reader, &walk) : 0;
	object_set(object, "lanes", lister.list);
	object_set(object, "lanes_left_out", count_json(lister.left_out));
	return err || *object ? err : no_memory();
}
