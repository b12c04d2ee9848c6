// SPDX-License-Identifier: MIT
/*
 * A 32-bit x86 producer with no C library, for test_stream_process.c, whose
 * records and run it shares. It finds the stream at descriptor 3, and the
 * doorbells after it.
 */
#define SYS_EXIT 1
#define SYS_WRITE 4
#define SYS_LSEEK 19
#define SYS_MMAP 90
#define SYS_SCHED_YIELD 158
#define SYS_CLOCK_GETTIME 265

static long call(long number, long a, long b, long c)
{
	__asm__ __volatile__("int $0x80"
			     : "+a"(number)
			     : "b"(a), "c"(b), "d"(c)
			     : "memory");
	return number;
}

static unsigned long long read_clock(unsigned int clock)
{
	long time[2] = { 0, 0 };

	if (clock)
		return __builtin_ia32_rdtsc();
	call(SYS_CLOCK_GETTIME, 1, (long)time, 0);
	return time[0] * 1000000000ULL + time[1];
}

static void ring(unsigned int shard)
{
	const unsigned long long one = 1;

	call(SYS_WRITE, 4 + shard, (long)&one, sizeof(one));
}

#define prof_port_clock(producer) read_clock((producer)->clock)
#define prof_port_doorbell(producer, shard) ring(shard)
#define prof_port_wait(producer, round) (call(SYS_SCHED_YIELD, 0, 0, 0), 1)

#include <profring/producer.h>

#define RUN 0x100000003ULL
#define RECORDS 5001

struct record {
	__u64 number;
	__u32 run;
	__u32 lane;
};

static int feed(const struct prof_producer *producer, __u32 index)
{
	struct prof_queue queue;
	struct prof_lane lane;

	if (prof_queue_init(&queue, producer, index) ||
	    prof_lane_init(&lane, &queue, 0, index, 0) ||
	    prof_queue_begin(&queue, RUN))
		return 1;
	for (__u32 i = 0; i < RECORDS; i++) {
		struct record *record = prof_reserve(&lane);

		if (!record)
			return 1;
		*record = (struct record){ i, (__u32)RUN, index };
		prof_commit(&lane);
	}
	return prof_queue_end(&queue, RUN);
}

static int produce(void)
{
	/* Readable and writable, and shared. */
	const long mapping[] = { 0, call(SYS_LSEEK, 3, 0, 2), 3, 1, 3, 0 };
	void *base = (void *)call(SYS_MMAP, (long)mapping, 0, 0);
	struct prof_producer producer;

	return (unsigned long)base > -4096UL ||
	       prof_producer_init(&producer, base, base) ||
	       feed(&producer, 0) || feed(&producer, 1);
}

void _start(void);

__attribute__((__force_align_arg_pointer__)) void _start(void)
{
	call(SYS_EXIT, produce(), 0, 0);
}
