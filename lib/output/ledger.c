// SPDX-License-Identifier: MIT
#include <inttypes.h>
#include <stdio.h>

#include "cli.h"
#include "output/ledger.h"

#define ROW "%8s  %-8s %12s %12s %12s"

const char *count_text(char buf[COUNT_SIZE], uint64_t count)
{
	if (count == PROF_UNKNOWN)
		return "unknown";
	snprintf(buf, COUNT_SIZE, "%" PRIu64, count);
	return buf;
}

static json_t *number_json(uint64_t number)
{
	if (number > INT64_MAX)
		return json_sprintf("%" PRIu64, number);
	return json_integer((json_int_t)number);
}

json_t *count_json(uint64_t count)
{
	return count == PROF_UNKNOWN ? json_null() : number_json(count);
}

uint64_t ledger_loss(const struct prof_counts *counts)
{
	unsigned int cause;

	for (cause = 0; cause < PROF_CAUSE_SLOTS; cause++)
		if (counts->lost[cause] == PROF_UNKNOWN)
			return PROF_UNKNOWN;
	return prof_counts_lost(counts);
}

static bool queue_failed(const struct prof_ledger *ledger, unsigned int queue)
{
	return ledger->failed[queue / 64] >> queue % 64 & 1;
}

/* The numbers come before the word "failed", where none passes for a count. */
static void print_failed(const struct prof_ledger *ledger, const char *gap)
{
	unsigned int i, count = 0;

	for (i = 0; i < PROF_MAX_QUEUES; i++)
		count += queue_failed(ledger, i);
	if (!count)
		return;
	printf("%squeue%s", gap, count > 1 ? "s" : "");
	for (i = 0; i < PROF_MAX_QUEUES; i++)
		if (queue_failed(ledger, i))
			printf(" %u", i);
	printf(" failed%s", ledger->failed_queues == PROF_UNKNOWN ?
				    ", and perhaps others" :
				    "");
}

void ledger_print_heading(void)
{
	printf(ROW "\n", "run", "verdict", "produced", "delivered", "lost");
}

void ledger_print(const struct prof_ledger *ledger)
{
	const struct prof_counts *counts = &ledger->counts;
	const char *gap = "  ";
	char text[4][COUNT_SIZE];
	unsigned int i;

	snprintf(text[0], COUNT_SIZE, "%" PRIu64, ledger->run);
	printf(ROW, text[0], prof_verdict_name(ledger->verdict),
	       count_text(text[1], counts->produced),
	       count_text(text[2], counts->delivered),
	       count_text(text[3], ledger_loss(counts)));
	for (i = 0; i < PROF_CAUSES; i++) {
		if (!counts->lost[i] || counts->lost[i] == PROF_UNKNOWN)
			continue;
		printf("%s%s %" PRIu64, gap, prof_cause_name(i),
		       counts->lost[i]);
		gap = ", ";
	}
	if (counts->waited_ns && counts->waited_ns != PROF_UNKNOWN) {
		printf("%sproducers waited %.3f ms", gap,
		       (double)counts->waited_ns / 1e6);
		gap = ", ";
	}
	print_failed(ledger, gap);
	putchar('\n');
}

json_t *ledger_document(const char *device, uint32_t link, uint32_t wait,
			uint64_t unattributed_buffers)
{
	return json_pack("{s:o, s:s?, s:s?, s:o, s:[]}", "device",
			 device ? cli_json_text(device, SIZE_MAX) : json_null(),
			 "link", prof_link_name(link), "wait",
			 prof_wait_name(wait), "unattributed_buffers",
			 count_json(unattributed_buffers), "runs");
}

static json_t *failed_json(const struct prof_ledger *ledger)
{
	unsigned int queue;
	json_t *queues;

	if (ledger->failed_queues == PROF_UNKNOWN)
		return json_null();
	queues = json_array();
	for (queue = 0; queue < PROF_MAX_QUEUES; queue++) {
		if (queue_failed(ledger, queue) &&
		    json_array_append_new(queues, json_integer(queue))) {
			json_decref(queues);
			return NULL;
		}
	}
	return queues;
}

static json_t *lost_json(const struct prof_counts *counts)
{
	json_t *lost = json_object();
	unsigned int cause;

	for (cause = 0; cause < PROF_CAUSES; cause++) {
		if (json_object_set_new(lost, prof_cause_name(cause),
					count_json(counts->lost[cause]))) {
			json_decref(lost);
			return NULL;
		}
	}
	return lost;
}

json_t *ledger_json(const struct prof_ledger *ledger)
{
	const struct prof_counts *counts = &ledger->counts;

	return json_pack("{s:o, s:s, s:o, s:o, s:o, s:o, s:o, s:o}", "run",
			 number_json(ledger->run), "verdict",
			 prof_verdict_name(ledger->verdict), "produced",
			 count_json(counts->produced), "delivered",
			 count_json(counts->delivered), "failed_queues",
			 failed_json(ledger), "lost", lost_json(counts),
			 "buffers", count_json(counts->buffers), "waited_ns",
			 count_json(counts->waited_ns));
}
