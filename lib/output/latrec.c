// SPDX-License-Identifier: MIT
/* Stamp rings, and what joining them shows, as text, JSON and CSV. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/join.h"
#include "analysis/json.h"

#define SLOW_CLOCK_NS 100
#define HOP_WIDTH 12

/* What the load records of one ring say. */
struct load {
	size_t records;
	uint64_t switches;
	uint64_t min_khz, max_khz; /* 0 if unknown */
};

static struct load find_load(const struct prof_latrec_ring *ring)
{
	struct load load = { 0 };
	size_t i;

	for (i = 0; i < ring->count; i++) {
		const struct prof_latrec_record *stamp = &ring->stamps[i];

		if (prof_latrec_stage(stamp) != PROF_STAMP_LOAD)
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

void prof_latrec_print(FILE *out, const char *path,
		       const struct prof_latrec_ring *ring)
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

json_t *prof_latrec_json(const char *path, const struct prof_latrec_ring *ring)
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

/* A name is a label: what a spreadsheet or a parser would act on becomes _. */
static void csv_name(char *name, const struct prof_latrec_header *header,
		     size_t size)
{
	char *c;

	prof_text_escape(name, size, header->name, sizeof(header->name));
	for (c = name; *c; c++)
		if (strchr(c == name + strspn(name, " ") ? ",\"=+-@" : ",\"",
			   *c))
			*c = '_';
}

void prof_latrec_print_rows(FILE *out, const struct prof_latrec_ring *ring)
{
	char name[4 * sizeof(ring->header.name) + 1];
	size_t i;

	csv_name(name, &ring->header, sizeof(name));
	for (i = 0; i < ring->count; i++) {
		const struct prof_latrec_record *stamp = &ring->stamps[i];

		fprintf(out,
			"%s,%" PRIu64 ",%u,%u,%" PRIu64 ",%" PRIu64 ",%" PRIu64
			"\n",
			name, prof_latrec_seq(stamp), prof_latrec_cpu(stamp),
			prof_latrec_stage(stamp), stamp->ns, stamp->aux,
			stamp->aux2);
	}
}

static void print_hops(FILE *out, const struct hop *hops, size_t count)
{
	char name[HOP_WIDTH + 1];
	size_t i, slowest = 0;

	if (!count)
		return;
	fputs("\nStamps joined by sequence\n", out);
	timing_print_heading(out, "stages", HOP_WIDTH);
	for (i = 0; i < count; i++) {
		snprintf(name, sizeof(name), "0x%02x -> 0x%02x", hops[i].from,
			 hops[i].to);
		if (hops[i].name) {
			fputs("  ", out);
			prof_text_print(out, hops[i].name, SIZE_MAX);
			fputs(":\n", out);
		}
		if (hops[i].timing.count)
			timing_print_row(out, name, HOP_WIDTH, &hops[i].timing);
		else
			fprintf(out,
				"  %s  no two stamps have the same sequence\n",
				name);
		if (hops[i].unmatched)
			fprintf(out,
				"    stamps with no other end: %" PRIu64 "\n",
				hops[i].unmatched);
		if (hops[i].timing.count &&
		    (!hops[slowest].timing.count ||
		     hops[i].timing.p50_ns > hops[slowest].timing.p50_ns))
			slowest = i;
	}
	if (hops[slowest].timing.count)
		fprintf(out, "  Slowest: 0x%02x -> 0x%02x\n",
			hops[slowest].from, hops[slowest].to);
}

static void print_unpaired(FILE *out, const struct prof_join *join)
{
	bool unpaired[JOIN_STAGES];

	if (!join_unpaired(join, unpaired))
		return;
	fputs("\nStages of other programs:", out);
	for (unsigned int stage = 0; stage < JOIN_STAGES; stage++)
		if (unpaired[stage])
			fprintf(out, " 0x%02x", stage);
	fputs("\nEach leg of a journey may count its sequences apart: name them with --leg FROM:TO.\n",
	      out);
}

static json_t *unpaired_json(const struct prof_join *join)
{
	bool unpaired[JOIN_STAGES], any = join_unpaired(join, unpaired);
	json_t *array = json_array();

	for (unsigned int stage = 0; any && stage < JOIN_STAGES; stage++)
		if (unpaired[stage])
			list_add(&array, json_integer(stage));
	return array;
}

static json_t *hops_json(const struct hop *hops, size_t count, bool legs)
{
	json_t *array = json_array();
	size_t i;

	for (i = 0; i < count; i++) {
		json_t *hop = json_pack("{sisi}", "from", hops[i].from, "to",
					hops[i].to);

		if (legs)
			object_merge(&hop,
				     json_pack("{soso}", "name",
					       hops[i].name ?
						       text_json(hops[i].name) :
						       json_null(),
					       "unmatched",
					       count_json(hops[i].unmatched)));
		object_merge(&hop, timing_json(&hops[i].timing));
		list_add(&array, hop);
	}
	return array;
}

int prof_join_print(FILE *out, struct prof_join *join, bool histograms)
{
	struct prof_timings timings;
	struct hop *hops = NULL;
	size_t count;
	int err = join_timings(join, &timings) ?:
						 join_hops(join, &hops, &count);

	if (!err) {
		if (join->partial)
			fputs("Counts and times are of the stamps that remain; raise LATREC_ENTRIES_LOG2 to keep more.\n",
			      out);
		prof_timings_print(out, &timings, histograms);
		print_hops(out, hops, count);
		print_unpaired(out, join);
	}
	free(hops);
	prof_timings_free(&timings);
	return err;
}

int prof_join_json(struct prof_join *join, json_t *document)
{
	struct prof_timings timings;
	struct hop *hops = NULL;
	size_t count;
	int err = join_timings(join, &timings) ?:
						 join_hops(join, &hops, &count);

	if (!err &&
	    (json_object_set_new(document, "streams",
				 prof_timings_json(&timings)) ||
	     json_object_set_new(document, "hops",
				 hops_json(hops, count, join->nr_legs)) ||
	     json_object_set_new(document, "unpaired_stages",
				 unpaired_json(join))))
		err = fail_errno(ENOMEM, "cannot join the stamps");
	free(hops);
	prof_timings_free(&timings);
	return err;
}
