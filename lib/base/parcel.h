/* SPDX-License-Identifier: MIT */
#ifndef PROF_BASE_PARCEL_H
#define PROF_BASE_PARCEL_H

struct prof_buffer;

/*
 * A place in the line for a stream's output. Parcels are written and then done
 * in the order of their posting, by one thread at a time.
 */
struct prof_parcel {
	struct prof_parcel *next; /* in done(): that follows at once, or null */
	const struct prof_buffer *buffer; /* null if it only marks a place */
	/* Hands it back to its sender. @err says why it was not written. */
	void (*done)(struct prof_parcel *parcel, int err);
};

#define prof_parcel_in(parcel, type) \
	((type *)((char *)(parcel) - __builtin_offsetof(type, parcel)))

#endif /* PROF_BASE_PARCEL_H */
