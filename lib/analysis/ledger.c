// SPDX-License-Identifier: MIT
#include "analysis/ledger.h"

uint64_t ledger_loss(const struct prof_counts *counts)
{
	unsigned int cause;

	for (cause = 0; cause < PROF_CAUSE_SLOTS; cause++)
		if (counts->lost[cause] == PROF_UNKNOWN)
			return PROF_UNKNOWN;
	return prof_counts_lost(counts);
}

json_t *prof_ledger_document(const char *device, uint32_t link, uint32_t wait,
			     uint64_t unattributed_buffers)
{
	return json_pack("{s:o, s:s?, s:s?, s:o, s:[]}", "device",
			 device ? text_json(device) : json_null(), "link",
			 prof_link_name(link), "wait", prof_wait_name(wait),
			 "unattributed_buffers",
			 count_json(unattributed_buffers), "runs");
}

static json_t *failed_json(const struct prof_ledger *ledger)
{
	unsigned int queue;
	json_t *queues;

	if (ledger->failed_queues == PROF_UNKNOWN)
		return json_null();
	queues = json_array();
	for (queue = 0; queue < PROF_MAX_QUEUES; queue++)
		if (queue_failed(ledger, queue))
			list_add(&queues, json_integer(queue));
	return queues;
}

static json_t *lost_json(const struct prof_counts *counts)
{
	json_t *lost = json_object();
	unsigned int cause;

	for (cause = 0; cause < PROF_CAUSES; cause++)
		object_set(&lost, prof_cause_name(cause),
			   count_json(counts->lost[cause]));
	return lost;
}

json_t *prof_ledger_json(const struct prof_ledger *ledger)
{
	const struct prof_counts *counts = &ledger->counts;

	return json_pack("{s:o, s:s, s:o, s:o, s:o, s:o, s:o, s:o}", "run",
			 id_json(ledger->run), "verdict",
			 prof_verdict_name(ledger->verdict), "produced",
			 count_json(counts->produced), "delivered",
			 count_json(counts->delivered), "failed_queues",
			 failed_json(ledger), "lost", lost_json(counts),
			 "buffers", count_json(counts->buffers), "waited_ns",
			 count_json(counts->waited_ns));
}
