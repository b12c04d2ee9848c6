/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * What the example devices do: for each job, write numbered records on every
 * lane and end the run. They take one queue and one kind. Not installed.
 */
#ifndef EXAMPLE_JOB_H
#define EXAMPLE_JOB_H

#include <profring/wire.h>

#define EXAMPLE_MAX_LANES 8U

/* PROF_IOC_COMMAND. EBUSY: the device has not yet taken the last job. */
#define EXAMPLE_COMMAND_JOB 1U

struct example_job {
	__u64 run; /* that the host has begun */
	__u64 records; /* for each lane */
};

struct example_record {
	__u64 run;
	__u64 number; /* from 0 in each run and lane */
	__u64 lane;
	__u64 check; /* of the rest, and never 0 */
};

PROF_FN struct example_record example_record(__u64 run, __u32 lane,
					     __u64 number)
{
	const __u64 mix = (run << 40 ^ (__u64)lane << 32 ^ number) *
			  0x9e3779b97f4a7c15ULL;
	struct example_record record = { run, number, lane, mix | 1 };

	return record;
}

PROF_FN int example_shape_ok(const struct prof_shape *shape)
{
	return shape->queues == 1 && shape->kinds == 1 &&
	       shape->kind[0].lanes <= EXAMPLE_MAX_LANES &&
	       shape->kind[0].record_size == sizeof(struct example_record);
}

#endif /* EXAMPLE_JOB_H */
