// SPDX-License-Identifier: MIT
#include "stress/print.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#include "cli.h"

void stress_print_start(const struct stress_summary *summary)
{
	const struct prof_info *info = &summary->info;

	if (summary->options->json) {
		fputs("{\n  \"runs\": [", stdout);
		return;
	}
	fputs("device ", stdout);
	prof_text_print(stdout, info->device, SIZE_MAX);
	printf(", link %s, mode %s, wait %s\n", prof_link_name(info->link),
	       prof_mode_name(info->mode), prof_wait_name(info->wait));
	prof_ledger_print_heading(stdout);
}

/* Prints and releases @value, which is null if building it failed. */
static int dump(json_t *value, size_t flags)
{
	int err = value ? json_dumpf(value, stdout, flags) : -1;

	json_decref(value);
	return err ? cli_errno(errno, "cannot write the JSON document") :
		     CLI_OK;
}

int stress_print_run(struct stress_summary *summary,
		     const struct prof_ledger *ledger)
{
	summary->verdicts[ledger->verdict % PROF_VERDICTS]++;
	summary->delivered += ledger->counts.delivered;
	summary->runs++;
	if (!summary->options->json) {
		prof_ledger_print(stdout, ledger);
		return CLI_OK;
	}
	fputs(summary->runs > 1 ? ",\n    " : "\n    ", stdout);
	return dump(prof_ledger_json(ledger), 0);
}

static json_t *truth(const struct stress_summary *summary)
{
	if (summary->violations)
		return json_false();
	return summary->finished ? json_true() : json_null();
}

static int end_json(const struct stress_summary *summary)
{
	const struct prof_info *info = &summary->info;
	json_t *rest = prof_ledger_document(info->device, info->link,
					    info->wait,
					    info->queues.unattributed_buffers);
	int status;

	json_object_del(rest, "runs");
	if (json_object_update_new(rest,
				   json_pack("{s:s, s:s, s:o, s:o, s:o, s:o, s:o}",
					     "mode", prof_mode_name(info->mode),
					     "fault",
					     summary->options->fault_name,
					     "strikes",
					     prof_count_json(summary->strikes),
					     "pool_buffers",
					     prof_count_json(info->pool_buffers),
					     "elapsed_ns",
					     prof_count_json(summary->elapsed_ns),
					     "violations",
					     prof_count_json(summary->violations),
					     "ledger_true", truth(summary)))) {
		json_decref(rest);
		rest = NULL;
	}
	fputs("\n  ],", stdout);
	status = dump(rest, JSON_INDENT(2) | JSON_EMBED);
	puts("}");
	return status;
}

int stress_print_end(const struct stress_summary *summary)
{
	const struct stress_options *options = summary->options;

	if (options->json)
		return end_json(summary);
	printf("runs: %" PRIu64 " complete, %" PRIu64 " lossy, %" PRIu64
	       " unknown\n",
	       summary->verdicts[PROF_VERDICT_COMPLETE],
	       summary->verdicts[PROF_VERDICT_LOSSY],
	       summary->verdicts[PROF_VERDICT_UNKNOWN]);
	printf("records delivered: %" PRIu64 " in %.3f s\n", summary->delivered,
	       (double)summary->elapsed_ns / 1e9);
	printf("unattributed buffers: %llu\n",
	       summary->info.queues.unattributed_buffers);
	if (options->plan.fault != PROF_FAULT_NONE)
		printf("strikes of fault %s: %" PRIu64 "\n",
		       options->fault_name, summary->strikes);
	if (summary->violations)
		printf("ledger: FALSE, on %" PRIu64 " counts\n",
		       summary->violations);
	else
		puts(summary->finished ? "ledger: true" :
					 "ledger: not checked to the end");
	return CLI_OK;
}
