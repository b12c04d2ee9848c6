/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Tracepoints of profring.ko. The stage probes attach to prof_doorbell as a
 * raw tracepoint, so its arguments keep their order and stay plain integers.
 */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM profring

#if !defined(_PROF_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define _PROF_TRACE_H

#include <linux/tracepoint.h>

/* A shard is about to be woken, by a producer, an interrupt or the watcher. */
/* clang-format off */
TRACE_EVENT(prof_doorbell,
	TP_PROTO(u64 stream, u32 shard),
	TP_ARGS(stream, shard),

	TP_STRUCT__entry(
		__field(u64, stream)
		__field(u32, shard)
	),

	TP_fast_assign(
		__entry->stream = stream;
		__entry->shard = shard;
	),

	TP_printk("stream=%llu shard=%u", __entry->stream, __entry->shard)
);
/* clang-format on */

#endif /* _PROF_TRACE_H */

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH .
#undef TRACE_INCLUDE_FILE
#define TRACE_INCLUDE_FILE trace
#include <trace/define_trace.h>
