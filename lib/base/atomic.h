/* SPDX-License-Identifier: MIT */
/* Short names for accesses to words that another thread may be using. */
#ifndef PROF_BASE_ATOMIC_H
#define PROF_BASE_ATOMIC_H

#define prof_get(p) __atomic_load_n(p, __ATOMIC_RELAXED)
#define prof_set(p, v) __atomic_store_n(p, v, __ATOMIC_RELAXED)
#define prof_get_acquire(p) __atomic_load_n(p, __ATOMIC_ACQUIRE)
#define prof_set_release(p, v) __atomic_store_n(p, v, __ATOMIC_RELEASE)

/* For a counter with one writer. */
#define prof_bump(p, n)                                       \
	do {                                                  \
		__typeof__(p) counter_ = (p);                 \
		prof_set(counter_, prof_get(counter_) + (n)); \
	} while (0)

/* These are full barriers. All but prof_add() and prof_sub() give the old value. */
#define prof_add(p, n) __atomic_add_fetch(p, n, __ATOMIC_SEQ_CST)
#define prof_sub(p, n) __atomic_sub_fetch(p, n, __ATOMIC_SEQ_CST)
#define prof_or(p, v) __atomic_fetch_or(p, v, __ATOMIC_SEQ_CST)
#define prof_and(p, v) __atomic_fetch_and(p, v, __ATOMIC_SEQ_CST)
#define prof_swap(p, v) __atomic_exchange_n(p, v, __ATOMIC_SEQ_CST)
#define prof_cas(p, old, v)                                         \
	__atomic_compare_exchange_n(p, old, v, 0, __ATOMIC_SEQ_CST, \
				    __ATOMIC_SEQ_CST)

#define PROF_OWN_LINE __attribute__((aligned(64)))

#endif /* PROF_BASE_ATOMIC_H */
