// SPDX-License-Identifier: MIT
/* How late the drain gets to buffers while a full flight recorder is dumped. */
#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "support/rig.h"

#define BUFFER_SIZE 4096U
#define SLOTS 1024U
#define FILL_BURST 65536U /* records, which half of the slots hold */
#define BURST 100U /* records, at a million a second */
#define BURST_NS (BURST * NS_PER_US)
#define MAX_DELAYS (1U << 20)

static struct rig rig;
static char path[32];
static atomic_bool done;
static uint64_t delays[MAX_DELAYS]; /* in ticks */
static size_t nr_delays;

static int note_delay(void *context, const struct prof_buffer *buffer)
{
	if (buffer->run == 2 && nr_delays < MAX_DELAYS)
		delays[nr_delays++] =
			prof_host_clock(rig.producer.clock) - buffer->published;
	return 0;
}

static void put(uint32_t records)
{
	while (records--) {
		*(uint64_t *)rig_reserve(rig.lanes) = records;
		prof_commit(rig.lanes);
	}
}

static void *dump(void *wanted)
{
	if (*(bool *)wanted)
		rig_check(prof_stream_dump(rig.stream, path,
					   PROF_STREAM_OVERWRITE));
	else
		sleep(1);
	done = true;
	return NULL;
}

int main(int argc, char **argv)
{
	uint64_t keep, next, records = 0;
	struct stat status;
	pthread_t thread;
	double tick_us;
	bool wanted;
	int fd;

	bench_init(argc, argv);
	keep = bench_number("keep", 1 << 30);
	wanted = bench_number("dump", 1);
	fd = open("build/bench", O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600);
	if (fd < 0)
		bench_fail("cannot make a file: %m");
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);

	rig_configure(&rig, 1, 1, SLOTS, BUFFER_SIZE);
	rig.kind.policy = PROF_POLICY_DROP;
	rig.config.keep_bytes = keep;
	rig.config.collect = note_delay;
	bench_pin_to_host();
	rig_open(&rig);
	bench_pin_to_device();
	rig_begin(&rig, 1);
	for (uint64_t n = 0; n * rig.kind.record_size < keep; n += FILL_BURST) {
		put(FILL_BURST);
		rig_check(prof_stream_quiesce(rig.stream, rig_deadline()));
	}
	rig_end(&rig, 1);
	rig_finish(&rig, 1);

	rig_begin(&rig, 2);
	bench_check(-pthread_create(&thread, NULL, dump, &wanted), "a thread");
	for (next = bench_now_ns(); !done; records += BURST) {
		put(BURST);
		bench_sleep_until(next += BURST_NS);
	}
	pthread_join(thread, NULL);
	rig_end(&rig, 2);
	rig_finish(&rig, 2);
	tick_us = 1e6 / (double)rig.producer.layout->shape.tick_hz;
	rig_close(&rig);
	if (fstat(fd, &status) ||
	    (wanted && (uint64_t)status.st_size < keep - BUFFER_SIZE))
		bench_fail("the dump is short");
	bench_metric("p99_us",
		     bench_percentile(delays, nr_delays, 99) * tick_us);
	bench_metric("worst_us", (double)delays[nr_delays - 1] * tick_us);
	return bench_finish((double)records, "record");
}
