// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Times every stage of a buffer's journey, and of a cut's. A journey begins at
 * the first probe that can name it, waits in prof_journeys, and adds one
 * duration to a histogram at each later point.
 */
#include <asm/ptrace.h>
#include <linux/bpf.h>
#include <stdbool.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>
#include <bpf/usdt.bpf.h>

#include "stages.h"

#define CUT_QUEUE (~0ULL)
#define US 1000ULL
#define MS 1000000ULL

char LICENSE[] SEC("license") = "Dual MIT/GPL";

/* The members that are read; CO-RE finds them in the running kernel. */
struct task_struct {
	struct task_struct *group_leader;
	char comm[16];
} __attribute__((preserve_access_index));

struct journey_key {
	__u64 stream;
	__u64 queue;
	__u64 pos;
};

struct journey {
	__u64 ns[PROF_JOURNEY_POINTS];
	__u64 weight; /* how many sampled buffers it counts for */
};

struct shard_key {
	__u64 stream;
	__u64 shard;
};

/* The loader sizes the hash maps. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__type(key, struct prof_stage_key);
	__type(value, struct prof_stage_value);
} prof_stages SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__type(key, struct prof_stage_key);
	__type(value, struct prof_fine_value);
} prof_fine SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__type(key, __u64);
	__type(value, struct prof_stream_value);
} prof_streams SEC(".maps");

/*
 * A lost buffer's journey never ends, so the oldest ones make way. A live one
 * that is evicted shows as unjoined at its next point.
 */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__type(key, struct journey_key);
	__type(value, struct journey);
} prof_journeys SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 8192);
	__type(key, struct shard_key);
	__type(value, struct prof_doorbells);
} prof_doorbells SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct prof_state_value);
} prof_state SEC(".maps");

/* Zeros to start an entry from; the largest would not fit on the stack. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_RDONLY_PROG);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct prof_fine_value);
} prof_zeros SEC(".maps");

/* Always empty. */
struct {
	__uint(type, BPF_MAP_TYPE_PROG_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, __u32);
} prof_no_tail SEC(".maps");

/*
 * From Linux 6.13 a uprobe's program may get a private stack for each CPU,
 * although another thread can preempt it there and run it too. The verifier's
 * check_max_stack_depth() gives none to a program that has a tail call, even
 * one that always fails.
 */
static __always_inline void keep_own_stack(struct pt_regs *ctx)
{
	bpf_tail_call(ctx, &prof_no_tail, 0);
}

static __always_inline void *only_entry(void *map)
{
	__u32 key = 0;

	return bpf_map_lookup_elem(map, &key);
}

static __always_inline void add(__u64 *counter, __u64 amount)
{
	__sync_fetch_and_add(counter, amount);
}

static __always_inline void count(__u64 *counter)
{
	add(counter, 1);
}

static void count_dropped(void)
{
	struct prof_state_value *state = only_entry(&prof_state);

	if (state)
		count(&state->dropped);
}

static void count_estimated(__u64 buffers)
{
	struct prof_state_value *state = only_entry(&prof_state);

	if (state)
		add(&state->estimated, buffers);
}

static __always_inline void *find_or_add(void *map, const void *key)
{
	void *value = bpf_map_lookup_elem(map, key), *zeros;

	if (value)
		return value;
	zeros = only_entry(&prof_zeros);
	if (zeros)
		bpf_map_update_elem(map, key, zeros, BPF_NOEXIST);
	return bpf_map_lookup_elem(map, key);
}

/* A stream that finds no room gets no histograms either. */
static __always_inline struct prof_stream_value *find_stream(__u64 id)
{
	struct prof_stream_value *stream = find_or_add(&prof_streams, &id);
	struct task_struct *task;

	if (!stream) {
		count_dropped();
	} else if (!stream->pid) {
		task = (struct task_struct *)bpf_get_current_task();
		task = BPF_CORE_READ(task, group_leader);
		bpf_core_read_str(stream->comm, sizeof(task->comm),
				  &task->comm);
		stream->pid = bpf_get_current_pid_tgid() >> 32;
	}
	return stream;
}

/* Compare-and-swap fails only when another CPU has just raised the value. */
static __always_inline void raise_to(__u64 *max, __u64 ns)
{
	__u64 seen = *max;
	int i;

	for (i = 0; i < 8 && seen < ns; i++)
		seen = __sync_val_compare_and_swap(max, seen, ns);
}

static __always_inline __u32 coarse_bucket(__u64 ns)
{
	__u64 decade = US;
	__u32 i;

	for (i = 0; decade < 1000 * MS; i += 2, decade *= 10) {
		if (ns < decade)
			return i;
		if (ns < 3 * decade)
			return i + 1;
	}
	return ns < decade ? i : i + 1;
}

/* Global, so that the verifier goes through it once and not for each caller. */
__noinline int prof_add(__u64 stream, __u32 point, __u64 start, __u64 end,
			__u64 weight)
{
	struct prof_stage_key key = { .stream = stream, .stage = point };
	struct prof_stage_value *stage = find_or_add(&prof_stages, &key);
	struct prof_fine_value *fine = find_or_add(&prof_fine, &key);
	/* A buffer may be published after the look that finds it has begun. */
	__u64 ns = end > start ? end - start : 0, bucket;

	if (!stage || !fine) {
		count_dropped();
		return 0;
	}
	add(&stage->count, weight);
	add(&stage->total_ns, weight * ns);
	add(&stage->under_1us + coarse_bucket(ns), weight);

	bucket = prof_fine_bucket(ns);
	barrier_var(bucket);
	if (bucket < PROF_FINE_BUCKETS)
		add(&fine->buckets[bucket], weight);
	raise_to(&stage->max_ns, ns);
	return 0;
}

/* Returns false if the stage's start is unknown. */
static __always_inline bool
end_stage(__u64 stream, const struct journey *journey, __u32 point, __u64 end)
{
	__u64 start = prof_stage_start(journey->ns, point);

	if (start && end)
		prof_add(stream, point, start, end, journey->weight);
	return start;
}

/* Returns false for a journey that has begun before, as on a retry. */
static __always_inline bool begin_journey(const struct journey_key *key,
					  const struct journey *journey)
{
	long err;

	if (!find_stream(key->stream))
		return false;
	err = bpf_map_update_elem(&prof_journeys, key, journey, BPF_NOEXIST);
	if (err && err != -EEXIST)
		count_dropped();
	return !err;
}

static __always_inline void count_unjoined(__u64 id)
{
	struct prof_stream_value *stream = find_stream(id);

	if (stream)
		count(&stream->unjoined);
}

static __always_inline int pass_point(const struct journey_key *key,
				      __u64 point)
{
	__u64 now = bpf_ktime_get_ns();
	struct journey *journey = bpf_map_lookup_elem(&prof_journeys, key);

	if (!journey) {
		count_unjoined(key->stream);
		return 0;
	}
	barrier_var(point);
	if (point >= PROF_JOURNEY_POINTS || journey->ns[point])
		return 0;
	journey->ns[point] = now;
	if (!end_stage(key->stream, journey, point, now))
		count_unjoined(key->stream);
	if (point == PROF_POINT_DONE || point == PROF_POINT_CUT_STAGE2)
		bpf_map_delete_elem(&prof_journeys, key);
	return 0;
}

static __always_inline int note_doorbell(__u64 stream, __u32 shard)
{
	struct shard_key key = { .stream = stream, .shard = shard };
	struct prof_doorbells *bells = find_or_add(&prof_doorbells, &key);
	int i;

	if (!bells) {
		count_dropped();
		return 0;
	}
	for (i = PROF_DOORBELLS_KEPT - 1; i > 0; i--)
		bells->ns[i] = bells->ns[i - 1];
	bells->ns[0] = bpf_ktime_get_ns();
	return 0;
}

/* Raw, because a module built for Debian's 6.1 has no BTF. */
SEC("raw_tp/prof_doorbell")
int BPF_PROG(prof_kdoorbell, __u64 stream, __u64 shard)
{
	return note_doorbell(stream, shard);
}

SEC("usdt")
int BPF_USDT(prof_doorbell, __u64 stream, __u64 shard)
{
	keep_own_stack(ctx);
	return note_doorbell(stream, shard);
}

/* The first release's library passes no @weight, which then reads as 0. */
SEC("usdt")
int BPF_USDT(prof_peek, __u64 stream, __u64 queue, __u64 pos, __u64 shard,
	     __u64 publish_ns, __u64 doorbell_ns, __u64 wakeup_ns,
	     __u64 look_ns, __u64 weight)
{
	struct journey_key key = { stream, queue, pos };
	struct journey journey = { .weight = weight ?: 1 };
	__u64 *ns = journey.ns;

	keep_own_stack(ctx);
	ns[PROF_POINT_PEEK] = bpf_ktime_get_ns();
	if (wakeup_ns && !doorbell_ns) {
		/* It was rung in the kernel, or in another process. */
		struct shard_key bell_key = { stream, shard };
		struct prof_doorbells *bells;

		bells = bpf_map_lookup_elem(&prof_doorbells, &bell_key);
		if (bells)
			doorbell_ns =
				prof_doorbell_of(bells, publish_ns, wakeup_ns);
	}
	ns[PROF_POINT_PUBLISH] = publish_ns;
	ns[PROF_POINT_DOORBELL] = doorbell_ns;
	ns[PROF_POINT_WAKEUP] = wakeup_ns;
	ns[PROF_POINT_LOOK] = look_ns;
	if (!begin_journey(&key, &journey))
		return 0;
	if (weight > 1)
		count_estimated(weight - 1);

#pragma unroll
	for (int point = PROF_POINT_DOORBELL; point <= PROF_POINT_PEEK; point++)
		end_stage(stream, &journey, point, ns[point]);
	return 0;
}

SEC("usdt")
int BPF_USDT(prof_step, __u64 point, __u64 stream, __u64 queue, __u64 pos)
{
	struct journey_key key = { stream, queue, pos };

	keep_own_stack(ctx);
	return pass_point(&key, point);
}

SEC("usdt")
int BPF_USDT(prof_cut, __u64 point, __u64 stream, __u64 cut)
{
	struct journey_key key = { stream, CUT_QUEUE, cut };
	struct journey journey = { .weight = 1 };

	keep_own_stack(ctx);
	if (point != PROF_POINT_CUT_BEGIN)
		return pass_point(&key, point);
	journey.ns[PROF_POINT_CUT_BEGIN] = bpf_ktime_get_ns();
	begin_journey(&key, &journey);
	return 0;
}

SEC("usdt")
int BPF_USDT(prof_event, __u64 point, __u64 id)
{
	struct prof_stream_value *stream = find_stream(id);

	keep_own_stack(ctx);
	if (!stream)
		return 0;
	if (point == PROF_POINT_READBACK_OLD)
		count(&stream->readback_old);
	else if (point == PROF_POINT_READBACK_NEW)
		count(&stream->readback_new);
	else if (point == PROF_POINT_READBACK_UNKNOWN)
		count(&stream->readback_unknown);
	else if (point == PROF_POINT_QUARANTINE)
		count(&stream->quarantines);
	else if (point == PROF_POINT_STARVED)
		count(&stream->starved_lanes);
	return 0;
}

/*
 * Never runs. Being attached sets one bit of how the library samples. Like
 * every program it holds prof_state, whose end shows that all are detached.
 */
SEC("usdt")
int prof_sample(struct pt_regs *ctx)
{
	only_entry(&prof_state);
	return 0;
}
