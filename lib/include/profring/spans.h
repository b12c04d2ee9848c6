/* SPDX-License-Identifier: MIT */
/*
 * Spans, instants, counters and flows from ordinary threads, in C and C++.
 *
 * Any thread may record with no set-up, also from a signal handler or a
 * destructor. Recording is on under `profring record`, or after
 * prof_spans_start(); otherwise a call costs a branch. Names are copied, and
 * arguments are evaluated once, whether recording is on or off.
 */
#ifndef PROF_SPANS_H
#define PROF_SPANS_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* A span ends on the thread that began it, the innermost first. */
void prof_span_begin(const char *name);
void prof_span_end(void);

/* A span from here to the end of the block. */
#define PROF_SPAN(...) PROF_SPAN_AT(1, __VA_ARGS__)

/* The same, if prof_spans_on(@level). All other calls are of level 1. */
#define PROF_SPAN_AT(level, ...)                                            \
	const int PROF_PRIV_JOIN(prof_span_, __COUNTER__)                   \
		__attribute__((__cleanup__(prof_priv_leave), __unused__)) = \
			prof_priv_enter(level, PROF_PRIV_SITE(__VA_ARGS__), \
					__VA_ARGS__)

void prof_instant(const char *name);

/* A counter belongs to the process, whichever threads set it. */
void prof_counter(const char *name, double value);

/* A span that any thread may end, once. The handle is 0 while spans are off. */
uint64_t prof_async_begin(const char *name);
void prof_async_end(uint64_t handle);

/* An arrow from one moment to the next that has the same @id. */
void prof_flow_begin(const char *name, uint64_t id);
void prof_flow_end(const char *name, uint64_t id);

/* Names the calling thread, in place of the name that the kernel has for it. */
void prof_thread_name(const char *name);

/*
 * The calls from here on are not for signal handlers. Those that can fail return
 * 0 or a negative errno, and prof_last_error() has the words.
 */

/* Ends a run and begins the next. Without steps, a run lasts about 10 s. */
void prof_step(void);

/*
 * Records into a new capture until the process exits. Under `profring record`
 * the command's own settings win.
 */
int prof_spans_start(const char *output);

#define PROF_SPANS_OVERWRITE (1U << 0) /* @output may replace a file */
#define PROF_SPANS_COMPRESS (1U << 1) /* captures and dumps are of format 2 */
#define PROF_SPANS_APPEND (1U << 2) /* to the segments that a folder has */

/* Only @size and one of @output and @keep_bytes are needed. */
struct prof_spans_config {
	size_t size; /* of this structure */
	const char *output;
	uint64_t keep_bytes; /* of a flight recorder, for prof_spans_dump() */
	const char *device; /* /dev/prof0 if it exists, else embedded */
	uint32_t flags;
	uint32_t level; /* 1 */
	/* That have lanes of their own, at most 255; two for each CPU, or 32. */
	uint32_t threads;
	uint32_t reserved;
	/* With either of the first two @output is a folder, as for a stream. */
	uint64_t rotate_bytes;
	uint64_t rotate_ns;
	uint64_t folder_bytes;
};

int prof_spans_start_with(const struct prof_spans_config *config);

/* Writes what the flight recorder holds, and what each thread is inside. */
int prof_spans_dump(const char *path, uint32_t flags);

/*
 * Closes the capture; other threads may go on calling. After -ETIMEDOUT closing
 * goes on in the background, and this call can wait for it again.
 */
int prof_spans_stop(void);

/* Changes the level, to 1 at least, while spans are on. */
void prof_spans_set_level(uint32_t level);

const char *prof_last_error(void);

/*
 * All that is named prof_priv_ or PROF_PRIV_ serves the inline forms of the
 * calls. It stays in the library for programs that were built with it, but is
 * not for use by name.
 */

/* Remembers the number of one literal name. @text is set last. */
struct prof_priv_site {
	const char *text;
	uint32_t id;
};

/* The level; 0 while off, or this until the environment has been asked. */
#define PROF_PRIV_UNDECIDED UINT32_MAX
extern uint32_t prof_priv_level;

/*
 * The thread's lanes. The caller reads this, since a program can do so in one
 * instruction, and a library that dlopen() may load cannot.
 */
extern __thread struct prof_seat *prof_priv_seat;

uint32_t prof_priv_decide(void);
uint32_t prof_priv_intern(struct prof_priv_site *site, const char *name);
void prof_priv_begin(struct prof_seat *seat, uint32_t name);
void prof_priv_end(struct prof_seat *seat);
void prof_priv_instant(struct prof_seat *seat, uint32_t name);
void prof_priv_counter(uint32_t name, double value);

#pragma GCC visibility pop

#define PROF_PRIV_INLINE static inline __attribute__((__always_inline__))

/* Whether spans of @level, from 1 up, are being recorded. */
PROF_PRIV_INLINE int prof_spans_on(uint32_t level)
{
	uint32_t now = __atomic_load_n(&prof_priv_level, __ATOMIC_RELAXED);

	if (__builtin_expect(now < (level ? level : 1), 1))
		return 0;
	return now != PROF_PRIV_UNDECIDED ||
	       prof_priv_decide() >= (level ? level : 1);
}

/* Inlining can bring several literals to one site, which serves the first. */
PROF_PRIV_INLINE uint32_t prof_priv_name(struct prof_priv_site *site,
					 const char *name)
{
	if (site && name &&
	    __atomic_load_n(&site->text, __ATOMIC_ACQUIRE) == name)
		return __atomic_load_n(&site->id, __ATOMIC_RELAXED);
	return prof_priv_intern(site, name);
}

PROF_PRIV_INLINE int
prof_priv_enter(uint32_t level, struct prof_priv_site *site, const char *name)
{
	if (!prof_spans_on(level))
		return 0;
	prof_priv_begin(prof_priv_seat, prof_priv_name(site, name));
	return 1;
}

PROF_PRIV_INLINE void prof_priv_leave(const int *entered)
{
	if (*entered)
		prof_priv_end(prof_priv_seat);
}

PROF_PRIV_INLINE void prof_priv_begin_if_on(struct prof_priv_site *site,
					    const char *name)
{
	prof_priv_enter(1, site, name);
}

PROF_PRIV_INLINE void prof_priv_end_if_on(void)
{
	if (prof_spans_on(1))
		prof_priv_end(prof_priv_seat);
}

PROF_PRIV_INLINE void prof_priv_instant_if_on(struct prof_priv_site *site,
					      const char *name)
{
	if (prof_spans_on(1))
		prof_priv_instant(prof_priv_seat, prof_priv_name(site, name));
}

PROF_PRIV_INLINE void prof_priv_counter_if_on(struct prof_priv_site *site,
					      const char *name, double value)
{
	if (prof_spans_on(1))
		prof_priv_counter(prof_priv_name(site, name), value);
}

#define PROF_PRIV_PASTE(a, b) a##b
#define PROF_PRIV_JOIN(a, b) PROF_PRIV_PASTE(a, b)

#define PROF_PRIV_SITE(...)                                  \
	(__builtin_constant_p(__VA_ARGS__) ? __extension__({ \
		static struct prof_priv_site prof_priv_here; \
		&prof_priv_here;                             \
	}) :                                                 \
					     (struct prof_priv_site *)0)

/* In parentheses, or through a pointer, each name is still a function. */
#define prof_span_begin(...) \
	prof_priv_begin_if_on(PROF_PRIV_SITE(__VA_ARGS__), __VA_ARGS__)
#define prof_span_end() prof_priv_end_if_on()
#define prof_instant(...) \
	prof_priv_instant_if_on(PROF_PRIV_SITE(__VA_ARGS__), __VA_ARGS__)
#define prof_counter(name, ...) \
	prof_priv_counter_if_on(PROF_PRIV_SITE(name), name, __VA_ARGS__)

#ifdef __cplusplus
}
#endif

#endif /* PROF_SPANS_H */
