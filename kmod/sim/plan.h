/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * The numbered-record workload of "profring stress", which CPU threads run for
 * the tool and kernel threads for profring_sim.ko. Its stream has one kind, and
 * lanes dealt to queues in turn. Runs count from 1.
 *
 * The headers in this folder are not installed: they are between those two.
 */
#ifndef PROF_STRESS_PLAN_H
#define PROF_STRESS_PLAN_H

#include <profring/wire.h>

struct prof_stress_record {
	__u64 time;
	__u64 number; /* from 0 in each run and lane, dropped ones included */
	__u32 run;
	__u32 lane;
	__u64 check;
};

enum prof_fault {
	PROF_FAULT_NONE,
	PROF_FAULT_RANDOM,
	/* Of the producer. */
	PROF_FAULT_TORN_DESCRIPTOR,
	PROF_FAULT_BAD_DESCRIPTOR,
	PROF_FAULT_PRODUCER_HANG,
	/* Of a copy link. */
	PROF_FAULT_ACK_LOST,
	PROF_FAULT_ACK_LANDED,
	PROF_FAULT_ACK_GARBLED,
	PROF_FAULT_ACK_UNREADABLE,
	PROF_FAULT_REFILL_LOST,
	PROF_FAULT_REFILL_LANDED,
	PROF_FAULT_COPY_FLAKY,
	PROF_FAULT_COPY_DEAD,
	PROF_FAULT_COPY_CORRUPT, /* silent: only the records' checks show it */
	PROF_FAULT_LINK_DEAD,
	PROF_FAULTS
};

#define PROF_STRESS_WINDOW 4U /* runs whose tallies are kept */
#define PROF_STRESS_MAX_RUNS 0x7fff0000U
#define PROF_STRESS_MAX_BURST 4096U
#define PROF_STRESS_MAX_PAUSE_NS 10000000000000ULL

struct prof_stress_plan {
	__u64 records; /* for each lane and run */
	__u64 seed;
	__u64 round_ns; /* from one round over the lanes to the next, or 0 */
	__u64 patience_ns; /* a queue that waits this long stops blocking */
	__u32 burst; /* records that a lane gets in a round */
	__u32 fault;
	__u64 reserved[3];
};

/* A writer's own count of a lane's run, kept apart from the wire's totals. */
struct prof_stress_tally {
	__u64 attempted;
	__u64 refused; /* by prof_reserve() */
};

/* A queue's progress, which only grows. Finishing implies publishing. */
#define PROF_STRESS_PUBLISHING(run) (2 * (run)-1)
#define PROF_STRESS_FINISHED(run) (2 * (run))

/* Waits only briefly, then gives -EAGAIN. */
struct prof_stress_advance {
	__u32 release; /* the last run that has been begun */
	__u32 progress; /* to wait for, on every queue */
};

#define PROF_STRESS_PAGE 128U

struct prof_stress_result {
	__u32 run; /* in: one that has finished, inside the window */
	__u32 first_lane; /* in */
	__u64 strikes; /* faults so far, in all runs */
	struct prof_stress_tally tally[PROF_STRESS_PAGE];
};

/* For PROF_IOC_COMMAND, on a stream of profring_sim.ko. */
enum prof_stress_command {
	PROF_STRESS_START = 0x53545200, /* struct prof_stress_plan; once */
	PROF_STRESS_ADVANCE, /* struct prof_stress_advance */
	PROF_STRESS_RESULT, /* struct prof_stress_result */
};

#define PROF_STRESS_PROVIDER "sim"

/* A bijection that spreads each bit over the word. */
PROF_FN __u64 prof_stress_mix(__u64 value)
{
	value = (value ^ value >> 32) * 0x9e3779b97f4a7c15ULL;
	return value ^ value >> 29;
}

PROF_FN __u64 prof_stress_check(const struct prof_stress_record *record)
{
	__u64 place = (__u64)record->run << 32 | record->lane;

	return prof_stress_mix(prof_stress_mix(~place ^ record->time) +
			       record->number);
}

/* True about once in @odds, a power of two. */
PROF_FN int prof_stress_chance(__u64 *state, __u32 odds)
{
	*state += 0x632be59bd9b4e019ULL;
	return !(prof_stress_mix(prof_stress_mix(*state)) & (odds - 1));
}

PROF_FN int prof_fault_needs_copy(__u32 fault)
{
	return fault >= PROF_FAULT_ACK_LOST;
}

#endif /* PROF_STRESS_PLAN_H */
