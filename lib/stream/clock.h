/* SPDX-License-Identifier: MIT */
/* Ties a producer's ticks to the host's clocks. */
#ifndef PROF_STREAM_CLOCK_H
#define PROF_STREAM_CLOCK_H

#include <stdint.h>

struct prof_stream;

/* The rate of the CPU's counter, or 0 if it cannot serve as a clock. */
uint64_t prof_cpu_clock_hz(void);

/* Records a clock pair, if it can take one and the last is @age_ns old. */
void prof_clock_sample(struct prof_stream *stream, uint64_t age_ns);

/* The monotonic time of recent @ticks, or 0. */
uint64_t prof_clock_convert(struct prof_stream *stream, uint64_t ticks);

/* The producer's time now: for a device's clock an estimate, or 0 with no pair. */
uint64_t prof_clock_ticks(struct prof_stream *stream);

#endif /* PROF_STREAM_CLOCK_H */
