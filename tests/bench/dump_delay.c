// SPDX-License-Identifier: MIT
/* How late the drain gets to buffers while a full flight recorder is dumped. */
#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "stream/sink.h"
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
static uint64_t stores[MAX_DELAYS]; /* in ns */
static size_t nr_stores, nr_waits;
static uint64_t worst_wait_ns;

static int note_delay(void *context, const struct prof_buffer *buffer)
{
	if (buffer->run == 2 && nr_delays < MAX_DELAYS)
		delays[nr_delays++] =
			prof_host_clock(rig.producer.clock) - buffer->published;
	return 0;
}

static long sleeps(void)
{
	struct rusage usage;

	getrusage(RUSAGE_THREAD, &usage);
	return usage.ru_nvcsw;
}

__typeof__(prof_sink_keep) __real_prof_sink_keep, __wrap_prof_sink_keep;

/*
 * Only here does the drain meet a dump. Whatever makes it wait puts it to sleep,
 * which a scheduler or a hypervisor that takes its CPU away does not.
 */
void __wrap_prof_sink_keep(struct prof_sink *sink,
			   const struct prof_buffer *buffer)
{
	long slept = sleeps();
	uint64_t took = bench_now_ns();

	__real_prof_sink_keep(sink, buffer);
	took = bench_now_ns() - took;
	if (buffer->run != 2 || nr_stores == MAX_DELAYS)
		return;
	stores[nr_stores++] = took;
	if (sleeps() == slept)
		return;
	nr_waits++;
	worst_wait_ns = MAX(worst_wait_ns, took);
}

static void put(uint32_t records)
{
	while (records--) {
		*(uint64_t *)rig_reserve(rig.lanes) = records;
		prof_commit(rig.lanes);
	}
}

/* The same work for the kernel, with no part for the recorder. */
static void write_plainly(void)
{
	static char block[256 << 10];
	int fd = open(path, O_WRONLY | O_CLOEXEC);

	for (uint64_t at = 0; at < rig.config.keep_bytes; at += sizeof(block))
		if (write(fd, block, sizeof(block)) != sizeof(block))
			bench_fail("cannot write: %m");
	close(fd);
}

static void *dump(void *wanted)
{
	/* At a real-time priority it would stop the producer, and cause bursts. */
	pthread_setschedparam(pthread_self(), SCHED_OTHER,
			      &(struct sched_param){ 0 });
	if (*(bool *)wanted)
		rig_check(prof_stream_dump(rig.stream, path,
					   PROF_STREAM_OVERWRITE));
	else
		write_plainly();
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
	if (fstat(fd, &status) || (uint64_t)status.st_size < keep - BUFFER_SIZE)
		bench_fail("the dump is short");
	bench_metric("p99_us",
		     bench_percentile(delays, nr_delays, 99) * tick_us);
	bench_metric("waits", (double)nr_waits);
	bench_metric("wait_us", (double)worst_wait_ns / NS_PER_US);
	bench_metric("store_us",
		     bench_percentile(stores, nr_stores, 99.9) / NS_PER_US);
	bench_metric("worst_us", (double)delays[nr_delays - 1] * tick_us);
	return bench_finish((double)records, "record");
}
