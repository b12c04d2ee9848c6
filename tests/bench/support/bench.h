/* SPDX-License-Identifier: MIT */
/* What every benchmark program shares. One process is one repeat of one arm. */
#ifndef PROFRING_BENCH_H
#define PROFRING_BENCH_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <time.h>

#define __cacheline_aligned __attribute__((__aligned__(128)))

#define NS_PER_US 1000ULL
#define NS_PER_MS 1000000ULL
#define NS_PER_S 1000000000ULL

static inline uint64_t bench_clock_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * NS_PER_S + now.tv_nsec;
}

static inline uint64_t bench_now_ns(void)
{
	return bench_clock_ns(CLOCK_MONOTONIC);
}

void bench_sleep_until(uint64_t ns);
void bench_spin_for(uint64_t ns);

/* Arguments are KEY=VALUE. bench_finish() refuses one that nothing read. */
void bench_init(int argc, char **argv);
const char *bench_word(const char *key, const char *fallback);
uint64_t bench_number(const char *key, uint64_t fallback);

/*
 * A device does not run on the host's CPUs, so the producer gets the last CPU
 * to itself. Threads inherit the choice from the thread that creates them.
 */
void bench_pin_to_host(void);
void bench_pin_to_device(void);

/* Zeroed, aligned to a page and faulted in. */
void *bench_alloc(size_t size);

/* Code apart, which is shared. */
double bench_resident_kib(void);

/* Sorts @values. */
double bench_percentile(uint64_t *values, size_t count, double percent);

_Noreturn __attribute__((__format__(printf, 1, 2))) void
bench_fail(const char *fmt, ...);
/* Fails on a negative errno, and passes any other value through. */
long bench_check(long result, const char *what);

void bench_metric(const char *name, double value);
/* Something that a row can require of the arm. */
void bench_fact(const char *name, const char *value);
/* Writes the result for profring ab, or to standard output. Returns 0. */
int bench_finish(double work, const char *unit);

#endif
