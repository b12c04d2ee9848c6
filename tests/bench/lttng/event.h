/* SPDX-License-Identifier: MIT */
/* Three fields and LTTng's own timestamp: the content of a 32-byte record. */
#undef LTTNG_UST_TRACEPOINT_PROVIDER
#define LTTNG_UST_TRACEPOINT_PROVIDER bench

#undef LTTNG_UST_TRACEPOINT_INCLUDE
#define LTTNG_UST_TRACEPOINT_INCLUDE "lttng/event.h"

#if !defined(PROFRING_BENCH_EVENT_H) || \
	defined(LTTNG_UST_TRACEPOINT_HEADER_MULTI_READ)
#define PROFRING_BENCH_EVENT_H

#include <lttng/tracepoint.h>

/* clang-format off */
LTTNG_UST_TRACEPOINT_EVENT(bench, record,
	LTTNG_UST_TP_ARGS(uint64_t, number),
	LTTNG_UST_TP_FIELDS(
		lttng_ust_field_integer(uint64_t, number, number)
		lttng_ust_field_integer(uint64_t, task, number)
		lttng_ust_field_integer(uint64_t, value, number)))
/* clang-format on */

#endif

#include <lttng/tracepoint-event.h>
