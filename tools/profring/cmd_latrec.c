// SPDX-License-Identifier: MIT
/* profring latrec: reads stamp rings. */
#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli.h"
#include "latrec/files.h"
#include "latrec/join.h"

#define SLOW_CLOCK_NS 100
#define HOP_WIDTH 12

enum {
	OPT_CSV = CLI_LONG_ONLY,
	OPT_JSON,
	OPT_BRIEF
};

static const struct cli_option options[] = {
	{ "csv", OPT_CSV, NULL,
	  "Print one row for each stamp, in write order" },
	{ "json", OPT_JSON, NULL, "Print one JSON document" },
	{ "brief", OPT_BRIEF, NULL, "Leave out the histograms" },
	{ 0 },
};

struct reading {
	struct join join;
	json_t *rings; /* NULL for text */
	bool partial; /* a ring has lost stamps, or may have */
};

/* What the load records of one ring say. */
struct load {
	size_t records;
	uint64_t switches;
	uint64_t min_khz, max_khz; /* 0 if unknown */
};

static struct load find_load(const struct latrec_ring *ring)
{
	struct load load = { 0 };
	size_t i;

	for (i = 0; i < ring->count; i++) {
		const struct prof_latrec_record *stamp = &ring->stamps[i];

		if (stamp_stage(stamp) != PROF_STAMP_LOAD)
			continue;
		load.records++;
		load.switches += stamp->aux;
		if (stamp->aux2 &&
		    (!load.min_khz || stamp->aux2 < load.min_khz))
			load.min_khz = stamp->aux2;
		if (stamp->aux2 > load.max_khz)
			load.max_khz = stamp->aux2;
	}
	return load;
}

static void describe(FILE *out, const char *path,
		     const struct latrec_ring *ring)
{
	struct load load = find_load(ring);

	prof_text_print(out, path, SIZE_MAX);
	fprintf(out, ": version %u, %zu stamps, ", ring->header.version,
		ring->count);
	if (ring->overwritten_known)
		fprintf(out, "%" PRIu64 " overwritten", ring->overwritten);
	else
		fputs("overwritten: unknown", out);
	if (ring->changed)
		fprintf(out, "; live, %zu changed while read and discarded",
			ring->discarded);
	else if (!ring->overwritten_known || ring->header.written < ring->count)
		fputs("; not closed, so its count is stale", out);
	if (ring->header.clock_read_ns > SLOW_CLOCK_NS)
		fprintf(out, "; slow clock, %u ns a read",
			ring->header.clock_read_ns);
	if (load.records)
		fprintf(out, "; %" PRIu64 " involuntary switches",
			load.switches);
	if (load.max_khz)
		fprintf(out, "; CPU at %" PRIu64 " to %" PRIu64 " MHz",
			load.min_khz / 1000, load.max_khz / 1000);
	fputc('\n', out);
}

static json_t *known(bool is_known, uint64_t value)
{
	return is_known && value <= INT64_MAX ?
		       json_integer((json_int_t)value) :
		       json_null();
}

static json_t *ring_json(const char *path, const struct latrec_ring *ring)
{
	const struct prof_latrec_header *header = &ring->header;
	struct load load = find_load(ring);

	return json_pack("{so so si sI sI so sI so so so so}", "file",
			 prof_text_json(path, SIZE_MAX), "name",
			 prof_text_json(header->name, sizeof(header->name)),
			 "version", header->version, "capacity",
			 (json_int_t)header->capacity, "stamps",
			 (json_int_t)ring->count, "overwritten",
			 known(ring->overwritten_known, ring->overwritten),
			 "discarded", (json_int_t)ring->discarded,
			 "clock_read_ns",
			 known(header->clock_read_ns, header->clock_read_ns),
			 "involuntary_switches",
			 known(load.records, load.switches), "min_khz",
			 known(load.min_khz, load.min_khz), "max_khz",
			 known(load.max_khz, load.max_khz));
}

static int add_ring(const char *path, const struct latrec_ring *ring, void *arg)
{
	struct reading *reading = arg;

	reading->partial |= !ring->overwritten_known || ring->overwritten;
	if (!reading->rings)
		describe(stdout, path, ring);
	else if (json_array_append_new(reading->rings, ring_json(path, ring)))
		return -ENOMEM;
	return join_add(&reading->join, ring);
}

/* A name is a label: what a spreadsheet or a parser would act on becomes _. */
static void csv_name(char *name, const struct prof_latrec_header *header,
		     size_t size)
{
	char *c;

	prof_text_escape(name, size, header->name, sizeof(header->name));
	for (c = name; *c; c++)
		if (strchr(c == name ? ",\"=+-@" : ",\"", *c))
			*c = '_';
}

static int print_rows(const char *path, const struct latrec_ring *ring,
		      void *unused)
{
	char name[4 * sizeof(ring->header.name) + 1];
	size_t i;

	describe(stderr, path, ring);
	csv_name(name, &ring->header, sizeof(name));
	for (i = 0; i < ring->count; i++) {
		const struct prof_latrec_record *stamp = &ring->stamps[i];

		printf("%s,%" PRIu64 ",%u,%u,%" PRIu64 ",%" PRIu64 ",%" PRIu64
		       "\n",
		       name, stamp_seq(stamp), stamp_cpu(stamp),
		       stamp_stage(stamp), stamp->ns, stamp->aux, stamp->aux2);
	}
	return 0;
}

static void print_hops(const struct hop *hops, size_t count)
{
	char name[HOP_WIDTH + 1];
	size_t i, slowest = 0;

	if (!count)
		return;
	puts("\nStamps joined by sequence");
	timing_print_heading(stdout, "stages", HOP_WIDTH);
	for (i = 0; i < count; i++) {
		snprintf(name, sizeof(name), "0x%02x -> 0x%02x", hops[i].from,
			 hops[i].to);
		timing_print_row(stdout, name, HOP_WIDTH, &hops[i].timing);
		if (hops[i].timing.p50_ns > hops[slowest].timing.p50_ns)
			slowest = i;
	}
	printf("  Slowest: 0x%02x -> 0x%02x\n", hops[slowest].from,
	       hops[slowest].to);
}

static json_t *hops_json(const struct hop *hops, size_t count)
{
	json_t *array = json_array();
	size_t i;

	for (i = 0; i < count; i++) {
		json_t *hop = json_pack("{sisi}", "from", hops[i].from, "to",
					hops[i].to);

		json_object_update_new(hop, timing_json(&hops[i].timing));
		json_array_append_new(array, hop);
	}
	return array;
}

static int print_latency(struct reading *reading, bool histograms)
{
	int err, status = CLI_OK;
	struct timings timings;
	struct hop *hops = NULL;
	size_t count;

	err = join_timings(&reading->join, &timings);
	if (err == -E2BIG)
		return cli_error("the rings name over %d streams; read fewer",
				 JOIN_MAX_STREAMS);
	err = err ?: join_hops(&reading->join, &hops, &count);
	if (err) {
		status = cli_errno(err, "cannot join the stamps");
	} else if (reading->rings) {
		status =
			cli_print_json(json_pack("{sOsoso}", "rings",
						 reading->rings, "streams",
						 timings_json(&timings), "hops",
						 hops_json(hops, count)));
	} else {
		if (reading->partial)
			puts("Counts and times are of the stamps that remain; raise LATREC_ENTRIES_LOG2 to keep more.");
		timings_print(stdout, &timings, histograms);
		print_hops(hops, count);
	}
	free(hops);
	timings_free(&timings);
	return status;
}

static int run_latrec(int argc, char **argv)
{
	bool csv = false, json = false, brief = false;
	struct reading reading = { 0 };
	int key, status = CLI_OK;

	while ((key = cli_next_option(argc, argv)) >= 0) {
		csv |= key == OPT_CSV;
		json |= key == OPT_JSON;
		brief |= key == OPT_BRIEF;
	}
	if (csv && json)
		cli_usage_error("choose one of --csv and --json");
	if (optind == argc)
		cli_usage_error("name a ring, or a folder of them");

	if (json) {
		reading.rings = json_array();
		if (!reading.rings)
			return cli_errno(ENOMEM, "cannot read the rings");
	}
	if (csv)
		puts("ring,seq,cpu,stage,ns,aux,aux2");
	for (; optind < argc; optind++)
		if (latrec_each(argv[optind], csv ? print_rows : add_ring,
				&reading))
			status = CLI_FAILED;
	if (!csv && print_latency(&reading, !brief))
		status = CLI_FAILED;
	join_free(&reading.join);
	json_decref(reading.rings);
	return status;
}

static const struct cli_command latrec_command = {
	.name = "latrec",
	.summary = "Read stamp rings, and show the time from stage to stage",
	.usage = "[OPTION]... FILE|FOLDER...",
	.details =
		"A program that uses the library writes rings when PROFRING_LATREC_DIR is set.\n"
		"A file that cannot be read is named, the rest are read, and the status is 1.\n",
	.options = options,
	.run = run_latrec,
};

CLI_COMMAND(latrec_command);
