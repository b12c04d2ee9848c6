// SPDX-License-Identifier: MIT
/*
 * transport via=ring|poller|profring load=flat|paced|idle|latency|quiesce
 *	     [ms=N queues=N lanes=N slots=N size=BYTES stamp=1 settle=MS read=1]
 *
 * The main thread is the producer. Every other thread is the host's. With read=1
 * the collector reads every cache line, as a capture does.
 */
#include <string.h>
#include <sys/resource.h>

#include "transport/transport.h"

#define PACED_RECORDS_PER_S 2000000
#define STRETCH_BYTES (4U << 20)
#define QUIESCES 200
#define MAX_SAMPLES 65536

static const struct transport *via;
static struct shape shape;
static uint64_t duration_ns;
static bool reads_all;

static struct {
	__cacheline_aligned uint64_t *next_number; /* of each lane */
	unsigned int lane;
} producer;

static struct {
	__cacheline_aligned struct lane_state {
		__cacheline_aligned uint64_t next_number;
	} * lanes;
	uint64_t *latencies;
	__cacheline_aligned size_t samples;
} collector;

/* The last record shows that its buffer is whole, and the next in its lane. */
void collect(unsigned int lane, const struct record *records,
	     unsigned int count)
{
	const struct record *last = &records[count - 1];

	if (shape.stamping == STAMP_LAST && collector.samples < MAX_SAMPLES)
		collector.latencies[collector.samples++] =
			bench_now_ns() - last->time;
	for (unsigned int i = 0; reads_all && i < count; i += 2)
		if (records[i].number != collector.lanes[lane].next_number + i)
			bench_fail("lane %u has a record out of place", lane);
	collector.lanes[lane].next_number += count;
	if (last->number + 1 != collector.lanes[lane].next_number)
		bench_fail("lane %u lost or repeated a buffer", lane);
}

static void send_buffers(uint64_t count)
{
	while (count--) {
		via->send(producer.lane, producer.next_number[producer.lane]);
		producer.next_number[producer.lane] += shape.records;
		if (++producer.lane == shape.lanes)
			producer.lane = 0;
	}
}

/* Returns how many it sent. One that is late does not move those after it. */
static uint64_t send_paced(uint64_t gap_ns)
{
	uint64_t i, start = bench_now_ns(), count = duration_ns / gap_ns;

	for (i = 1; i <= count; i++) {
		while (bench_now_ns() < start + i * gap_ns)
			;
		send_buffers(1);
	}
	return count;
}

/* What the kernel has counted for every thread but this one. */
struct host_use {
	uint64_t now_ns, cpu_ns, sleeps;
};

static struct host_use host_use(void)
{
	struct rusage all, own;
	struct host_use use;

	use.cpu_ns = bench_clock_ns(CLOCK_PROCESS_CPUTIME_ID);
	use.cpu_ns -= bench_clock_ns(CLOCK_THREAD_CPUTIME_ID);
	getrusage(RUSAGE_SELF, &all);
	getrusage(RUSAGE_THREAD, &own);
	use.sleeps = all.ru_nvcsw - own.ru_nvcsw;
	use.now_ns = bench_now_ns();
	return use;
}

/* Returns the seconds since @start. */
static double report_host_use(struct host_use start)
{
	struct host_use end = host_use();
	double seconds = (double)(end.now_ns - start.now_ns) / 1e9;
	int64_t cpu_ns = (int64_t)(end.cpu_ns - start.cpu_ns);

	/* Two clocks read in turn can leave an idle host just below zero. */
	bench_metric("host_cpu_percent",
		     cpu_ns > 0 ? (double)cpu_ns / 1e7 / seconds : 0);
	bench_metric("wakeups_per_s",
		     (double)(end.sleeps - start.sleeps) / seconds);
	return seconds;
}

/* The best stretch is for tuning: it is what survives a busy machine. */
static uint64_t load_flat(void)
{
	uint64_t start = bench_now_ns(), now = start, best = UINT64_MAX;
	uint64_t stretch = STRETCH_BYTES / shape.buffer_size, sent;
	double ns;

	for (sent = 0; now - start < duration_ns; sent += stretch) {
		uint64_t before = now;

		send_buffers(stretch);
		now = bench_now_ns();
		if (now - before < best)
			best = now - before;
	}
	via->quiesce();
	ns = (double)(bench_now_ns() - start) / (double)sent;
	bench_metric("buffers_per_s", 1e9 / ns);
	bench_metric("record_ns", ns / shape.records);
	bench_metric("best_buffer_ns", (double)best / (double)stretch);
	return sent * shape.records;
}

static uint64_t load_paced(void)
{
	struct host_use start = host_use();
	uint64_t sent;

	sent = send_paced(shape.records * NS_PER_S / PACED_RECORDS_PER_S);
	via->quiesce();
	bench_metric("records_per_s",
		     (double)(sent * shape.records) / report_host_use(start));
	return sent;
}

static uint64_t load_idle(void)
{
	uint64_t settle_ns = bench_number("settle", 0) * NS_PER_MS;
	struct host_use first, start;

	bench_sleep_until(bench_now_ns() + 100 * NS_PER_MS);
	first = host_use();
	bench_sleep_until(first.now_ns + settle_ns);
	start = host_use();
	if (settle_ns)
		bench_metric("settling_wakeups",
			     (double)(start.sleeps - first.sleeps));
	bench_sleep_until(start.now_ns + duration_ns);
	report_host_use(start);
	return 1;
}

static uint64_t load_latency(void)
{
	uint64_t sent;

	collector.samples = 0;
	sent = send_paced(NS_PER_MS);
	/* Quiescing at once might deliver the last one in this thread. */
	bench_spin_for(NS_PER_MS);
	via->quiesce();
	bench_metric("p50_ns", bench_percentile(collector.latencies,
						collector.samples, 50));
	bench_metric("p99_ns", bench_percentile(collector.latencies,
						collector.samples, 99));
	return sent;
}

static uint64_t load_quiesce(void)
{
	uint64_t times[QUIESCES];
	unsigned int i;

	for (i = 0; i < QUIESCES; i++) {
		/* An odd gap, so as not to fall in step with a poller. */
		bench_spin_for((500 + i % 61) * NS_PER_US);
		times[i] = bench_now_ns();
		via->quiesce();
		times[i] = bench_now_ns() - times[i];
	}
	bench_metric("quiesce_ns", bench_percentile(times, QUIESCES, 50));
	return QUIESCES;
}

static const struct load {
	const char *name, *unit;
	uint64_t (*run)(void);
} loads[] = { { "flat", "record", load_flat },
	      { "paced", "buffer", load_paced },
	      { "idle", "run", load_idle },
	      { "latency", "buffer", load_latency },
	      { "quiesce", "quiesce", load_quiesce },
	      {} };

static const struct load *parse(void)
{
	static const struct transport *const transports[] = {
		&ring_transport, &poller_transport, &profring_transport, NULL
	};
	const struct transport *const *transport = transports;
	const struct load *load = loads;

	while (*transport &&
	       strcmp((*transport)->name, bench_word("via", "")) != 0)
		transport++;
	while (load->name &&
	       strcmp(load->name, bench_word("load", "flat")) != 0)
		load++;
	if (!*transport || !load->name)
		bench_fail("no such via= or load=");
	via = *transport;
	duration_ns = bench_number("ms", 300) * NS_PER_MS;
	reads_all = bench_number("read", 0);
	shape.queues = bench_number("queues", 1);
	shape.lanes = bench_number("lanes", 1);
	shape.slots = bench_number("slots", 4);
	shape.buffer_size = bench_number("size", 4096);
	/* No arm uses the bytes that profring needs for its header. */
	shape.records =
		(shape.buffer_size - sizeof(struct prof_buffer_header)) /
		sizeof(struct record);
	if (load->run == load_latency)
		shape.stamping = STAMP_LAST;
	else if (bench_number("stamp", 0))
		shape.stamping = STAMP_EACH;
	return load;
}

int main(int argc, char **argv)
{
	const struct load *load;
	uint64_t work;
	unsigned int i;

	bench_init(argc, argv);
	load = parse();
	producer.next_number = bench_alloc(shape.lanes * sizeof(uint64_t));
	collector.lanes = bench_alloc(shape.lanes * sizeof(*collector.lanes));
	collector.latencies = bench_alloc(MAX_SAMPLES * sizeof(uint64_t));

	bench_pin_to_host();
	via->open(&shape);
	bench_pin_to_device();
	send_buffers(4ULL * shape.slots * shape.lanes);
	via->quiesce();
	work = load->run();
	via->close();

	for (i = 0; i < shape.lanes; i++)
		if (collector.lanes[i].next_number != producer.next_number[i])
			bench_fail("lane %u lost its last buffers", i);
	bench_fact("via", via->name);
	return bench_finish((double)work, load->unit);
}
