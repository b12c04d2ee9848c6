// SPDX-License-Identifier: MIT
/*
 * Cuts each run as it ends with its lanes full, while the next keeps them so.
 * The producer watches for the cut itself, even as it waits for a buffer: a
 * third thread would measure the scheduler of a machine with two CPUs.
 */
#include <poll.h>
#include <stdatomic.h>

static int watch_cut(void);
#define prof_port_wait(producer, round) watch_cut()

#include "support/rig.h"

#define COLLECTOR_NS (5 * NS_PER_US)
#define QUEUES 4
#define LANES 16
#define SLOTS 8
#define CUTS 50

static struct rig rig;
static struct pollfd pending = { .fd = -1, .events = POLLIN };
static uint64_t sent, done_at;
static __cacheline_aligned atomic_ullong collected;

static int collect(void *unused, const struct prof_buffer *buffer)
{
	bench_spin_for(COLLECTOR_NS);
	collected++;
	return 0;
}

static int watch_cut(void)
{
	if (pending.fd >= 0 && poll(&pending, 1, 0) == 1) {
		done_at = bench_now_ns();
		pending.fd = -1;
	}
	return 1;
}

static void send_buffer(void)
{
	struct prof_lane *lane = &rig.lanes[sent++ % LANES];

	*(uint64_t *)rig_reserve(lane) = sent;
	prof_commit(lane);
	prof_lane_flush(lane);
	watch_cut();
}

/* The drain goes in rounds; each run ends at another point of one. */
static void saturate(uint64_t run)
{
	uint64_t i, round = (uint64_t)LANES * SLOTS;

	for (i = 0; i < 3 * round + run * 37 % round; i++)
		send_buffer();
}

/* Ends @run, and leaves its successor open. */
static void cut_once(uint64_t run, uint64_t *cut_ns, uint64_t *backlog_ns)
{
	struct prof_cut *cut;
	uint64_t start;

	rig_check(prof_run_begin(rig.stream, run + 1, PROF_ALL_KINDS));
	saturate(run);
	rig_end(&rig, run);
	*backlog_ns = (sent - collected) * COLLECTOR_NS;
	start = bench_now_ns();
	rig_check(prof_run_cut(rig.stream, run, &cut));
	pending.fd = rig_check(prof_cut_fd(cut));
	rig_join(&rig, run + 1);
	while (pending.fd >= 0)
		send_buffer();
	*cut_ns = done_at - start;
	prof_cut_release(cut);
	rig_finish(&rig, run);
}

int main(int argc, char **argv)
{
	uint64_t cut_ns[CUTS], backlog_ns[CUTS], permille[CUTS];
	unsigned int i;

	bench_init(argc, argv);
	rig_configure(&rig, QUEUES, LANES, SLOTS, 4096);
	rig.config.collect = collect;
	bench_pin_to_host();
	rig_open(&rig);
	rig_begin(&rig, 1);
	bench_pin_to_device();
	for (i = 0; i < CUTS; i++) {
		cut_once(i + 1, &cut_ns[i], &backlog_ns[i]);
		permille[i] = backlog_ns[i] ? 1000 * cut_ns[i] / backlog_ns[i] :
					      UINT64_MAX;
	}
	rig_end(&rig, CUTS + 1);
	rig_finish(&rig, CUTS + 1);
	rig_close(&rig);
	bench_metric("cut_ns", bench_percentile(cut_ns, CUTS, 50));
	bench_metric("backlog_ns", bench_percentile(backlog_ns, CUTS, 50));
	bench_metric("cut_over_backlog",
		     bench_percentile(permille, CUTS, 50) / 1000);
	bench_metric("p90_over_backlog",
		     bench_percentile(permille, CUTS, 90) / 1000);
	return bench_finish(CUTS, "cut");
}
