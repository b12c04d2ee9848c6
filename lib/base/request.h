/* SPDX-License-Identifier: MIT */
#ifndef PROF_BASE_REQUEST_H
#define PROF_BASE_REQUEST_H

struct prof_buffer;

/*
 * A place in the line for a stream's output. Requests are written and then done
 * in the order of their posting, by one thread at a time.
 */
struct prof_request {
	struct prof_request *next; /* in done(): that follows at once, or null */
	const struct prof_buffer *buffer; /* null if it only marks a place */
	/* Hands it back to its sender. @err says why it was not written. */
	void (*done)(struct prof_request *request, int err);
};

#define prof_request_in(request, type) \
	((type *)((char *)(request) - __builtin_offsetof(type, request)))

#endif /* PROF_BASE_REQUEST_H */
