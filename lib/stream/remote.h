/* SPDX-License-Identifier: MIT */
/*
 * Control from outside. listener.c hears a client's request, orders.c applies it
 * to the process's streams, present and future, and switch.c to one of them.
 */
#ifndef PROF_STREAM_REMOTE_H
#define PROF_STREAM_REMOTE_H

#include <stdbool.h>

#include <profring/control.h>

struct prof_stream;
struct prof_target;

/* A client's request, and where its answer goes. */
struct prof_order {
	struct prof_control_request request;
	int fds[PROF_CONTROL_STREAMS]; /* kept; -1 once taken */
	uint32_t nr_fds;
	int socket;
};

/* Spans have no stream while they are off. Both calls may be repeated. */
struct prof_sleeper {
	int (*wake)(void);
	int (*rest)(void);
};

/*
 * Has parked threads say what they are inside. Only for a dump may it wait. False
 * if one was passed over.
 */
typedef bool prof_restate_fn(bool for_dump);

/* listener.c. A process that cannot listen says so once, and goes on. */
void prof_listener_start(void);
void prof_listener_reply(int socket, struct prof_control_reply *reply);

/* orders.c */
void prof_orders_enlist(struct prof_stream *stream);
int prof_orders_delist(struct prof_stream *stream, uint64_t deadline);
void prof_orders_offer(const struct prof_sleeper *sleeper);
void prof_orders_forget(void);

/* These two are async-signal-safe. Has a client had its say? Is it on? */
bool prof_orders_given(void);
bool prof_orders_on(void);

/* Each tells of the streams that it concerns, and leaves the last reply. */
uint32_t prof_orders_status(int socket);
int prof_orders_start(struct prof_order *order, uint64_t *number);
int prof_orders_stop(int socket,
		     uint64_t number); /* of a start, or 0 for any */
int prof_orders_dump(struct prof_order *order);
int prof_orders_rotate(struct prof_order *order);

/* switch.c */
void prof_switch_init(struct prof_stream *stream);
/* The stream is the sleeper's. */
void prof_switch_mark(struct prof_stream *stream, prof_restate_fn *restate);
void prof_switch_describe(struct prof_stream *stream,
			  struct prof_control_reply *reply);
/* It is in standby, and no run that is being recorded is open. */
bool prof_switch_is_off(struct prof_stream *stream);
void prof_switch_run_ended(struct prof_stream *stream, uint32_t slot);

/* The caller of the next four has the stream's remote.lock. */
int prof_switch_on(struct prof_stream *stream,
		   const struct prof_target *target);
void prof_switch_off(struct prof_stream *stream, bool keep);
int prof_switch_settle(struct prof_stream *stream, uint64_t deadline);
int prof_switch_output(struct prof_stream *stream,
		       const struct prof_target *target);

/* trigger.c. @path gets the dump's name, in PATH_MAX bytes. */
int prof_trigger_dump(struct prof_stream *stream, char *path);
void prof_trigger_main(void *arg);

#endif /* PROF_STREAM_REMOTE_H */
