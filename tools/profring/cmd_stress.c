// SPDX-License-Identifier: MIT
/* profring stress: its flags and their defaults. */
#include <getopt.h>
#include <string.h>
#include <sys/param.h>

#include "cli.h"
#include "stress/clock.h"
#include "stress/options.h"

#define DAY (86400 * SECOND)

enum {
	OPT_DEVICE = CLI_LONG_ONLY,
	OPT_LINK,
	OPT_MODE,
	OPT_WAIT,
	OPT_POLICY,
	OPT_BUDGET,
	OPT_QUEUES,
	OPT_LANES,
	OPT_SHARDS,
	OPT_BUFFERS,
	OPT_BUFFER_SIZE,
	OPT_START_INDEX,
	OPT_RUNS,
	OPT_DURATION,
	OPT_RECORDS,
	OPT_RATE,
	OPT_COLLECTOR_DELAY,
	OPT_TIMEOUT,
	OPT_FAULT,
	OPT_SEED,
	OPT_FORCE,
	OPT_JSON,
};

static const struct cli_option flags[] = {
	{ "device", OPT_DEVICE, "D", "embedded, a path or a PCI address" },
	{ "link", OPT_LINK, "L", "shared (default) or copy" },
	{ "mode", OPT_MODE, "M", "inline (default), threads or threadless" },
	{ "wait", OPT_WAIT, "W", "uring (default), poll or spin" },
	{ "policy", OPT_POLICY, "P", "drop (default) or block" },
	{ "budget", OPT_BUDGET, "TIME",
	  "How long a lane may block in a run (24h)" },
	{ "queues", OPT_QUEUES, "N", "Each with a producer thread (4)" },
	{ "lanes", OPT_LANES, "N", "In all (2 for each queue)" },
	{ "shards", OPT_SHARDS, "N", "Drains that share the queues (1)" },
	{ "buffers", OPT_BUFFERS, "N", "In all (12 a lane, and growing)" },
	{ "buffer-size", OPT_BUFFER_SIZE, "SIZE",
	  "Of each, with its header (4K)" },
	{ "start-index", OPT_START_INDEX, "N", "Where every ring starts (0)" },
	{ "runs", OPT_RUNS, "N",
	  "Back to back (3; with --duration, no limit)" },
	{ "duration", OPT_DURATION, "TIME", "Begin no run after this long" },
	{ "records", OPT_RECORDS, "N", "For each lane and run (10000)" },
	{ "rate", OPT_RATE, "N", "Records a second, in all (no limit)" },
	{ "collector-delay", OPT_COLLECTOR_DELAY, "TIME",
	  "How long the collector takes for a buffer" },
	{ "timeout", OPT_TIMEOUT, "TIME",
	  "The wait for each cut (30s and the delays)" },
	{ "fault", OPT_FAULT, "NAME", "Inject one of the faults below" },
	{ "seed", OPT_SEED, "N", "For --fault random (1)" },
	{ "output", 'o', "FILE", "Write a capture too" },
	{ "force", OPT_FORCE, NULL, "Overwrite FILE" },
	{ "json", OPT_JSON, NULL, "Print one JSON document" },
	{},
};

static const char *const faults[PROF_FAULTS] = {
	[PROF_FAULT_NONE] = "none",
	[PROF_FAULT_RANDOM] = "random",
	[PROF_FAULT_TORN_DESCRIPTOR] = "torn-descriptor",
	[PROF_FAULT_BAD_DESCRIPTOR] = "bad-descriptor",
	[PROF_FAULT_PRODUCER_HANG] = "producer-hang",
	[PROF_FAULT_ACK_LOST] = "ack-lost",
	[PROF_FAULT_ACK_LANDED] = "ack-landed",
	[PROF_FAULT_ACK_GARBLED] = "ack-garbled",
	[PROF_FAULT_ACK_UNREADABLE] = "ack-unreadable",
	[PROF_FAULT_REFILL_LOST] = "refill-lost",
	[PROF_FAULT_REFILL_LANDED] = "refill-landed",
	[PROF_FAULT_COPY_FLAKY] = "copy-flaky",
	[PROF_FAULT_COPY_DEAD] = "copy-dead",
	[PROF_FAULT_COPY_CORRUPT] = "copy-corrupt",
	[PROF_FAULT_LINK_DEAD] = "link-dead",
};

static const char *const policies[] = {
	[PROF_POLICY_DROP] = "drop",
	[PROF_POLICY_BLOCK] = "block",
};

/* Exports take a record's run and lane from its buffer. */
static const struct prof_field fields[] = {
	PROF_FIELD(struct prof_stress_record, time, PROF_U64, PROF_ROLE_TIME),
	PROF_FIELD(struct prof_stress_record, number, PROF_U64, PROF_ROLE_NONE),
};

static uint32_t choose(const char *(*name)(uint32_t value))
{
	const char *names[8];
	uint32_t count = 0;

	while (count < ARRAY_SIZE(names) && name(count)) {
		names[count] = name(count);
		count++;
	}
	return cli_choice(names, count);
}

static void parse_shape(struct stress_options *options, int key)
{
	struct prof_config *config = &options->config;
	struct prof_kind *kind = &options->kind;

	switch (key) {
	case OPT_DEVICE:
		config->device = optarg;
		break;
	case OPT_LINK:
		config->link = choose(prof_link_name);
		break;
	case OPT_MODE:
		config->mode = choose(prof_mode_name);
		break;
	case OPT_WAIT:
		config->wait = choose(prof_wait_name);
		break;
	case OPT_POLICY:
		kind->policy = cli_choice(policies, ARRAY_SIZE(policies));
		break;
	case OPT_BUDGET:
		kind->budget_ns = cli_time_ns(1, DAY);
		break;
	case OPT_QUEUES:
		config->queues = cli_number(1, PROF_MAX_QUEUES);
		break;
	case OPT_LANES:
		kind->lanes = cli_number(1, PROF_MAX_LANES);
		break;
	case OPT_SHARDS:
		config->shards = cli_number(1, PROF_MAX_SHARDS);
		break;
	case OPT_BUFFERS:
		kind->buffers = cli_number(1, PROF_MAX_BUFFERS);
		break;
	case OPT_BUFFER_SIZE:
		kind->buffer_size = cli_size(sizeof(struct prof_buffer_header) +
						     kind->record_size,
					     PROF_CHUNK_SIZE);
		break;
	case OPT_START_INDEX:
		config->start_index = cli_number(0, UINT32_MAX);
		break;
	case 'o':
		config->output = cli_capture_path();
		break;
	case OPT_FORCE:
		config->flags |= PROF_STREAM_OVERWRITE;
		break;
	}
}

/* Returns the rate, which means nothing until the lanes are known. */
static uint64_t parse(struct stress_options *options, int argc, char **argv)
{
	struct prof_stress_plan *plan = &options->plan;
	uint64_t rate = 0;
	int key;

	while ((key = cli_next_option(argc, argv)) != -1) {
		switch (key) {
		case OPT_RUNS:
			options->runs = cli_number(1, PROF_STRESS_MAX_RUNS);
			break;
		case OPT_DURATION:
			options->duration_ns = cli_time_ns(1, 365 * DAY);
			break;
		case OPT_RECORDS:
			plan->records = cli_number(0, 1ULL << 48);
			break;
		case OPT_RATE:
			rate = cli_number(0, 1ULL << 48);
			break;
		case OPT_COLLECTOR_DELAY:
			options->collector_delay_ns =
				cli_time_ns(0, 3600 * SECOND);
			break;
		case OPT_TIMEOUT:
			options->timeout_ns = cli_time_ns(1, DAY);
			break;
		case OPT_FAULT:
			plan->fault = cli_choice(faults, ARRAY_SIZE(faults));
			break;
		case OPT_SEED:
			plan->seed = cli_number(0, UINT64_MAX);
			break;
		case OPT_JSON:
			options->json = true;
			break;
		default:
			parse_shape(options, key);
		}
	}
	cli_no_operands(argc, argv);
	return rate;
}

static void settle_shape(struct stress_options *options)
{
	struct prof_config *config = &options->config;
	struct prof_kind *kind = &options->kind;

	if (!config->queues)
		config->queues = MAX(config->shards, MIN(kind->lanes ?: 4, 4));
	if (!kind->lanes)
		kind->lanes = kind->buffers && kind->buffers <
						       4 * config->queues ?
				      config->queues :
				      2 * config->queues;
	if (config->shards > config->queues)
		cli_usage_error("--shards %u is more than the %u queues",
				config->shards, config->queues);
	if (kind->buffers && kind->buffers < kind->lanes)
		cli_usage_error("--buffers %u is fewer than the %u lanes",
				kind->buffers, kind->lanes);
	if (prof_fault_needs_copy(options->plan.fault) &&
	    config->link != PROF_LINK_COPY)
		cli_usage_error("--fault %s needs --link copy",
				options->fault_name);
}

static void settle_times(struct stress_options *options, uint64_t rate)
{
	const struct prof_kind *kind = &options->kind;
	struct prof_stress_plan *plan = &options->plan;
	uint64_t *stall_ns = &options->config.stall_ns;
	uint64_t backlog = kind->buffers ?: 48ULL * kind->lanes;

	if (!options->runs)
		options->runs = options->duration_ns ? PROF_STRESS_MAX_RUNS : 3;
	/* With a hung producer, every cut waits its time out. */
	if (!options->timeout_ns)
		options->timeout_ns =
			(plan->fault == PROF_FAULT_PRODUCER_HANG ? 2 : 30) *
				SECOND +
			backlog * options->collector_delay_ns;

	/* A stall ends well before the cut's wait, and the producer's. */
	*stall_ns = MAX(MIN(SECOND, options->timeout_ns / 4), MS);
	plan->patience_ns = options->timeout_ns + 2 * *stall_ns;
	if (plan->fault == PROF_FAULT_RANDOM) {
		*stall_ns = MIN(*stall_ns, 20 * MS);
		plan->patience_ns = 5 * *stall_ns;
	}

	/* A paced round takes about 2 ms, or is of one record a lane. */
	plan->burst = MAX(MIN(plan->records, 64), 1);
	if (rate) {
		uint64_t burst = MIN(rate / kind->lanes / 500, plan->records);

		plan->burst = MAX(MIN(burst, PROF_STRESS_MAX_BURST), 1);
		plan->round_ns = SECOND * plan->burst * kind->lanes / rate;
	}
}

static int run(int argc, char **argv)
{
	struct stress_options options = {
		.config = { .size = sizeof(options.config), .shards = 1 },
		.kind = { .name = "stress",
			  .fields = fields,
			  .nr_fields = ARRAY_SIZE(fields),
			  .record_size = sizeof(struct prof_stress_record),
			  .buffer_size = 4096,
			  .budget_ns = DAY },
		.plan = { .records = 10000, .seed = 1 },
	};
	uint64_t rate = parse(&options, argc, argv);

	options.fault_name = faults[options.plan.fault];
	settle_shape(&options);
	settle_times(&options, rate);
	return stress_main(&options);
}

static const struct cli_command stress = {
	.name = "stress",
	.summary = "Send numbered records and check each against the ledger",
	.usage = "[OPTION]...",
	.details =
		"Exits with 0 if the ledger tells the truth, whatever its verdicts, else with 3.\n"
		"A fault strikes queue 0 once, in run 1; 'random' is a mix, throughout.\n"
		"  Of the producer:  torn-descriptor bad-descriptor producer-hang\n"
		"  With --link copy: ack-lost ack-landed ack-garbled ack-unreadable refill-lost\n"
		"                    refill-landed copy-flaky copy-dead copy-corrupt link-dead\n",
	.options = flags,
	.run = run,
};

CLI_COMMAND(stress);
