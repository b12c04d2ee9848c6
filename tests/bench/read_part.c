// SPDX-License-Identifier: MIT
/* One run and one second out of a large capture, against reading it all twice. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include <profring/collectors.h>
#include <profring/report.h>

#include "format/pack.h"
#include "support/rig.h"

#define CORES 16U
#define BATCH 1022U /* tasks in a buffer of the default size */
#define RUN_BUFFERS 16U /* and each run lasts a second */
#define BUFFER_NS (NS_PER_S / (RUN_BUFFERS / CORES))

static void put_run(struct prof_bytes *bytes, uint64_t run)
{
	static struct prof_task_record tasks[BATCH];
	static struct prof_counts lanes[CORES];
	struct prof_ledger ledger = { .run = run,
				      .serial = run,
				      .kinds = 1,
				      .verdict = PROF_VERDICT_COMPLETE };
	uint64_t begin_ns = (1000 + run) * NS_PER_S;

	prof_encode_run_begin(bytes, run, run, 1, begin_ns);
	for (uint32_t n = 0; n < RUN_BUFFERS; n++) {
		uint64_t ns = begin_ns + n / CORES * BUFFER_NS;
		const struct prof_buffer buffer = {
			.count = BATCH,
			.record_size = sizeof(*tasks),
			.records = tasks,
			.lane = n % CORES,
			.run = run,
			.serial = run,
			.seq = ((run - 1) * RUN_BUFFERS + n) / CORES,
			.published = ns + BUFFER_NS,
		};
		struct prof_buffer_head head;

		for (uint32_t i = 0; i < BATCH; i++, ns += BUFFER_NS / BATCH)
			tasks[i] = (struct prof_task_record){
				ns, ns + 1000 + i * run * 2654435761U % 4093,
				n * BATCH + i, i % 2, i
			};
		prof_encode_buffer(&head, bytes->id, &buffer);
		prof_bytes_add(bytes, &head, sizeof(head));
		prof_bytes_add(bytes, tasks, sizeof(tasks));
		lanes[buffer.lane].produced = (n / CORES + 1ULL) * BATCH;
		lanes[buffer.lane].delivered = lanes[buffer.lane].produced;
	}
	ledger.counts.produced = (uint64_t)RUN_BUFFERS * BATCH;
	ledger.counts.delivered = ledger.counts.produced;
	prof_encode_run_end(bytes, PROF_FRAME_RUN_END, &ledger,
			    begin_ns + NS_PER_S, lanes, CORES);
}

static void write_packed(FILE *file, struct prof_packer *packer,
			 const struct prof_bytes *plain)
{
	struct prof_bytes packed = { .id = plain->id };
	struct prof_frame frame;

	for (size_t at = 0; at < plain->size;
	     at += sizeof(frame) + frame.size) {
		memcpy(&frame, plain->data + at, sizeof(frame));
		prof_packer_add(packer, plain->data + at, NULL, &packed);
	}
	prof_packer_flush(packer, &packed);
	if (packed.failed || fwrite(packed.data, packed.size, 1, file) != 1)
		bench_fail("cannot write the capture: %m");
	prof_bytes_free(&packed);
}

/* A converter's writer cannot state when its runs were, so this encodes them. */
static void write_capture(FILE *file, uint64_t runs, bool compress)
{
	static struct prof_collectors collectors;
	struct prof_config config = { .size = sizeof(config) };
	const struct prof_capture_stream stream = {
		.kinds = &collectors.kind[PROF_KIND_TASK],
		.nr_kinds = 1,
		.tick_hz = NS_PER_S
	};
	struct prof_file_header header = {
		.version = compress ? PROF_PACKED_VERSION : PROF_PLAIN_VERSION
	};
	struct prof_description about = {
		.stream = stream,
		.first_lane = { 0, CORES },
		.kinds = &collectors.kind[PROF_KIND_TASK]
	};
	struct prof_packer *packer;
	struct prof_bytes bytes = { .id = 1 };

	rig_check(prof_collectors_init(&collectors, &config, CORES, 1, 1));
	memcpy(header.magic, PROF_CAPTURE_MAGIC, sizeof(header.magic));
	header.check = prof_head_check(&header);
	about.stream.lanes = CORES;
	packer = prof_packer_new(&about);
	if (!packer || fwrite(&header, sizeof(header), 1, file) != 1)
		bench_fail("cannot write the capture: %m");
	prof_encode_stream(&bytes, &stream);
	for (uint64_t run = 1; run <= runs; run++) {
		put_run(&bytes, run);
		if (run == runs)
			prof_encode_close(&bytes, PROF_FRAME_CLOSE, 0, runs);
		if (compress)
			write_packed(file, packer, &bytes);
		if (bytes.failed ||
		    (!compress &&
		     fwrite(bytes.data, bytes.size, 1, file) != 1) ||
		    fflush(file))
			bench_fail("cannot write the capture: %m");
		prof_bytes_clear(&bytes);
	}
	prof_packer_free(packer);
	prof_bytes_free(&bytes);
}

static double read_twice(const char *path)
{
	const struct prof_walk walk = { .size = sizeof(walk) };
	uint64_t start = bench_now_ns();
	struct prof_reader *reader;

	rig_check(prof_reader_open(&path, 1, NULL, &reader));
	rig_check(prof_reader_walk(reader, &walk));
	prof_reader_close(reader);
	return (double)(bench_now_ns() - start) / NS_PER_S;
}

static double export_part(const char *path, const char *choice)
{
	uint64_t start = bench_now_ns(), lines = 0;
	char line[256];
	FILE *rows;

	snprintf(line, sizeof(line),
		 "exec profring export %s --format csv %s -o -", path, choice);
	rows = popen(line, "re"); /* NOLINT(cert-env33-c) */
	while (rows && fgets(line, sizeof(line), rows))
		lines++;
	if (!rows || pclose(rows) || lines != RUN_BUFFERS * BATCH + 1)
		bench_fail("%s did not give one run's tasks", choice);
	return (double)(bench_now_ns() - start) / NS_PER_S;
}

int main(int argc, char **argv)
{
	FILE *file = fdopen(open("build/bench", O_TMPFILE | O_RDWR, 0600), "w");
	double whole, run, second;
	char path[32];
	uint64_t runs;

	bench_init(argc, argv);
	runs = bench_number("runs", 2000);
	if (!file)
		bench_fail("cannot make a file in build/bench: %m");
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fileno(file));
	write_capture(file, runs, bench_number("compress", 0));
	whole = read_twice(path);
	run = export_part(path, "--run 50");
	second = export_part(path, "--from 50s --to 51s");
	bench_metric("whole_seconds", whole);
	bench_metric("run_seconds", run);
	bench_metric("second_seconds", second);
	bench_metric("run_share", run / whole);
	bench_metric("second_share", second / whole);
	bench_fact("format", "csv");
	return bench_finish((double)runs, "run");
}
