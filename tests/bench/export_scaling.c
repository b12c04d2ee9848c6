// SPDX-License-Identifier: MIT
/* The time and memory that "profring export" takes for a capture of tasks. */
#include <ftw.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include <profring/capture.h>
#include <profring/collectors.h>

#include "support/rig.h"

#define CORES 100U
#define BATCH 1000U /* records in a buffer */
#define TICK_HZ 50000000ULL
#define LEAST_BYTES 20 /* that any format takes for a task */

static char folder[32] = "build/bench/export.XXXXXX";
static uint64_t bytes;

static void write_tasks(struct prof_writer *writer, uint64_t buffers)
{
	static struct prof_task_record tasks[BATCH];
	static struct prof_counts lanes[CORES];
	struct prof_ledger ledger = { .run = 1,
				      .serial = 1,
				      .verdict = PROF_VERDICT_COMPLETE };
	struct prof_buffer buffer = {
		.records = tasks, .count = BATCH, .run = 1, .serial = 1
	};
	uint64_t n, i;

	for (n = 0; n < buffers; n++) {
		buffer.core = n % CORES;
		buffer.seq = n / CORES;
		for (i = 0; i < BATCH; i++) {
			uint64_t start = (buffer.seq * BATCH + i) * 500;

			tasks[i] = (struct prof_task_record){
				start, start + 450, n * BATCH + i, i % 2, i
			};
		}
		rig_check(prof_writer_buffer(writer, &buffer));
		lanes[buffer.core].produced += BATCH;
		lanes[buffer.core].delivered += BATCH;
	}
	ledger.counts.produced = buffers * BATCH;
	ledger.counts.delivered = buffers * BATCH;
	rig_check(prof_writer_run_end(writer, &ledger, lanes));
}

static void write_capture(const char *path, uint64_t records)
{
	static struct prof_collectors collectors;
	struct prof_config config = { .size = sizeof(config) };
	const struct prof_capture_stream stream = {
		.size = sizeof(stream),
		.kinds = &collectors.kind[PROF_KIND_TASK],
		.nr_kinds = 1,
		.clock = PROF_CLOCK_DEVICE,
		.tick_hz = TICK_HZ,
	};
	struct prof_writer *writer;
	uint64_t i;

	rig_check(prof_collectors_init(&collectors, &config, CORES, 1, 1));
	rig_check(prof_writer_open(path, 0, &stream, &writer));
	prof_writer_name(writer, PROF_NAMES_FUNCTION, 0, "gemm");
	prof_writer_name(writer, PROF_NAMES_FUNCTION, 1, "trsm");
	for (i = 0; i < 10; i++) {
		const struct prof_clock_pair pair = { i * TICK_HZ,
						      (1000 + i) * NS_PER_S,
						      0 };

		prof_writer_clock(writer, &pair);
	}
	write_tasks(writer, records / BATCH);
	rig_check(prof_writer_close(writer));
}

static int sweep(const char *path, const struct stat *status, int type,
		 struct FTW *place)
{
	bytes += status->st_size;
	return remove(path);
}

static void remove_folder(void)
{
	nftw(folder, sweep, 4, FTW_DEPTH | FTW_PHYS);
}

int main(int argc, char **argv)
{
	char input[64], output[64];
	char *command[8] = { "profring", "export", input,  "--format",
			     NULL,	 "-o",	   output, NULL };
	uint64_t records, start;
	struct rusage usage;
	struct timeval cpu;
	int status;
	pid_t pid;

	bench_init(argc, argv);
	command[4] = (char *)bench_word("format", "perfetto");
	records = bench_number("records", 1000000);
	if (!mkdtemp(folder))
		bench_fail("cannot make %s: %m", folder);
	atexit(remove_folder);
	snprintf(input, sizeof(input), "%s/in", folder);
	snprintf(output, sizeof(output), "%s/out", folder);
	write_capture(input, records);

	start = bench_now_ns();
	bench_check(-posix_spawnp(&pid, *command, NULL, NULL, command, environ),
		    "profring");
	if (wait4(pid, &status, 0, &usage) != pid || status)
		bench_fail("the export failed");
	bench_metric("seconds", (double)(bench_now_ns() - start) / NS_PER_S);
	timeradd(&usage.ru_utime, &usage.ru_stime, &cpu);
	bench_metric("cpu_seconds",
		     (double)cpu.tv_sec + (double)cpu.tv_usec / 1e6);
	bench_metric("peak_mib", (double)usage.ru_maxrss / 1024);
	unlink(input);
	remove_folder();
	if (bytes < records * LEAST_BYTES)
		bench_fail("the export is too small to hold every record");
	bench_metric("record_bytes", (double)bytes / (double)records);
	bench_fact("format", command[4]);
	return bench_finish((double)records, "record");
}
