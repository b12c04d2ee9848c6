// SPDX-License-Identifier: MIT
/*
 * The thread that clients of <profring/control.h> reach. It never waits for one:
 * a client that says nothing only holds a place, until others need that. A valid
 * request gets a thread of its own.
 */
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/scale.h"
#include "base/thread.h"
#include "stream/stream.h"

#define CALLERS 16U
#define ERRANDS 4U
#define RETRY_MS 100
/* How long the end of the process waits for a request that is under way. */
#define EXIT_NS (6 * PROF_NS_PER_S)

struct errand {
	struct prof_order order;
	pthread_t thread;
	bool started;
	bool done;
};

static struct listener {
	struct prof_lock lock; /* to start or to end */
	pid_t pid; /* once started */
	bool running;
	bool quitting;
	pthread_t thread;
	struct sockaddr_un address;
	socklen_t address_size;
	int fd;
	int callers[CALLERS]; /* who have yet to ask */
	uint32_t next; /* of those, the one to make way */
	struct errand errands[ERRANDS];
} listener;

/* A client that leaves its answers unread loses them. */
void prof_listener_reply(int socket, struct prof_control_reply *reply)
{
	reply->version = PROF_CONTROL_VERSION;
	if (prof_fd_ours(socket))
		send(socket, reply, sizeof(*reply),
		     MSG_DONTWAIT | MSG_NOSIGNAL);
}

static void conclude(int socket, int err, uint32_t state)
{
	struct prof_control_reply reply = { .type = PROF_CONTROL_DONE,
					    .error = err,
					    .state = state };

	if (err)
		snprintf(reply.text, sizeof(reply.text), "%s",
			 prof_last_error());
	prof_listener_reply(socket, &reply);
}

static void drop_files(struct prof_order *order)
{
	for (uint32_t i = 0; i < order->nr_fds; i++)
		prof_close_fd(&order->fds[i]);
	order->nr_fds = 0;
}

/* The time is kept here, so that a client that is stopped cannot prolong it. */
static int start(struct prof_order *order)
{
	struct timespec time = prof_timespec(order->request.for_ns);
	struct pollfd client = { .fd = order->socket, .events = POLLIN };
	uint64_t number;
	int err = prof_orders_start(order, &number);

	if (err || !order->request.for_ns)
		return err;
	conclude(order->socket, 0, 0);
	while (ppoll(&client, 1, &time, NULL) < 0 && errno == EINTR)
		;
	if (prof_get_acquire(&listener.quitting))
		return -ESHUTDOWN;
	return prof_orders_stop(order->socket, number);
}

static void errand_main(void *arg)
{
	struct errand *errand = arg;
	struct prof_order *order = &errand->order;
	uint32_t command = order->request.command;
	int err;

	if (command == PROF_CONTROL_START)
		err = start(order);
	else if (command == PROF_CONTROL_STOP)
		err = prof_orders_stop(order->socket, 0);
	else if (command == PROF_CONTROL_DUMP)
		err = prof_orders_dump(order);
	else
		err = prof_orders_rotate(order);
	drop_files(order);
	/* The hang-up at the very end tells the client that its capture is closed. */
	if (err == -ESHUTDOWN && prof_get(&listener.quitting))
		return;
	conclude(order->socket, err, 0);
	prof_close_fd(&order->socket);
	prof_set_release(&errand->done, true);
}

static int launch(struct prof_order *order)
{
	for (struct errand *errand = listener.errands;
	     errand < listener.errands + ERRANDS; errand++) {
		int err;

		if (errand->started && !prof_get_acquire(&errand->done))
			continue;
		if (errand->started)
			pthread_join(errand->thread, NULL);
		errand->order = *order;
		errand->done = false;
		err = prof_spawn(NULL, &errand->thread, "prof-order",
				 errand_main, errand);
		errand->started = !err;
		return err;
	}
	return prof_fail(-EBUSY, "it is busy with %u other requests", ERRANDS);
}

static bool makes_sense(const struct prof_control_request *request,
			uint32_t files)
{
	bool folder = request->rotate_bytes || request->rotate_ns;

	if (request->version != PROF_CONTROL_VERSION || request->reserved ||
	    request->flags >= 2 * PROF_CONTROL_COMPRESS ||
	    request->command < PROF_CONTROL_START ||
	    request->command > PROF_CONTROL_ROTATE ||
	    !memchr(request->path, '\0', sizeof(request->path)))
		return false;
	if (request->command != PROF_CONTROL_START &&
	    (folder || request->for_ns))
		return false;
	if (files && (folder || request->command == PROF_CONTROL_STOP))
		return false;
	return request->path[0] == (files || folder ? '/' : '\0');
}

static int check(const struct prof_order *order)
{
	const struct prof_control_request *request = &order->request;
	const struct prof_config rotation = {
		.output = request->path,
		.rotate_bytes = request->rotate_bytes,
		.rotate_ns = request->rotate_ns,
		.folder_bytes = request->folder_bytes,
	};
	struct stat status;

	/* Whoever reads a pipe could stall the output, and so the runs. */
	for (uint32_t i = 0; i < order->nr_fds; i++)
		if (fstat(order->fds[i], &status) || !S_ISREG(status.st_mode) ||
		    (fcntl(order->fds[i], F_GETFL) & O_ACCMODE) == O_RDONLY)
			return prof_fail(-EINVAL,
					 "an output must be a regular file, open for writing");
	return prof_plan_check_rotation(&rotation);
}

/* Returns as recvmsg(), but the wrong size for a message that was cut. */
static ssize_t receive(struct prof_order *order)
{
	union {
		char bytes[CMSG_SPACE(sizeof(order->fds))];
		struct cmsghdr header;
	} control = { { 0 } };
	struct iovec part = { &order->request, sizeof(order->request) };
	struct msghdr message = { .msg_iov = &part,
				  .msg_iovlen = 1,
				  .msg_control = &control,
				  .msg_controllen = sizeof(control) };
	ssize_t size = recvmsg(order->socket, &message,
			       MSG_DONTWAIT | MSG_CMSG_CLOEXEC);

	if (size >= 0 && control.header.cmsg_type == SCM_RIGHTS) {
		order->nr_fds =
			(control.header.cmsg_len - CMSG_LEN(0)) / sizeof(int);
		memcpy(order->fds, CMSG_DATA(&control.header),
		       order->nr_fds * sizeof(int));
	}
	for (uint32_t i = 0; i < order->nr_fds; i++)
		order->fds[i] = prof_fd_keep(order->fds[i]);
	return message.msg_flags & (MSG_TRUNC | MSG_CTRUNC) ? 1 : size;
}

static void hear(int *caller)
{
	struct prof_order order = { .socket = *caller };
	ssize_t size = prof_fd_ours(*caller) ? receive(&order) : 0;
	int err;

	if (size < 0 && errno == EAGAIN)
		return;
	if (size != sizeof(order.request) ||
	    !makes_sense(&order.request, order.nr_fds))
		err = prof_fail(-EPROTO,
				"that is no request of version %u, or it has no room for the descriptors",
				PROF_CONTROL_VERSION);
	else
		err = check(&order) ?: launch(&order);
	if (!err) {
		prof_set(caller, -1);
		return;
	}
	drop_files(&order);
	if (size > 0)
		conclude(*caller, err, 0);
	prof_close_fd(caller);
}

static bool is_welcome(int fd)
{
	struct ucred peer;
	socklen_t size = sizeof(peer);

	return !getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) &&
	       (!peer.uid || (peer.uid == getuid() && peer.uid == geteuid()));
}

/* A place that is free, or else each in its turn. */
static int *make_way(void)
{
	int *place;

	for (place = listener.callers; place < listener.callers + CALLERS;
	     place++)
		if (*place < 0)
			return place;
	place = &listener.callers[listener.next++ % CALLERS];
	prof_close_fd(place);
	return place;
}

static void admit(void)
{
	int fd = prof_fd_keep(accept4(listener.fd, NULL, NULL, SOCK_CLOEXEC));

	if (fd < 0) {
		if (errno != EAGAIN)
			poll(NULL, 0, RETRY_MS);
	} else if (is_welcome(fd)) {
		prof_set(make_way(), fd);
		conclude(fd, 0, prof_orders_status(fd));
	} else {
		prof_set_error("only its own user and root may control it");
		conclude(fd, -EPERM, 0);
		prof_close_fd(&fd);
	}
}

static int open_socket(void)
{
	int fd = prof_fd_keep(socket(AF_UNIX,
				     SOCK_SEQPACKET | SOCK_CLOEXEC |
					     SOCK_NONBLOCK,
				     0));
	int err;

	prof_set(&listener.fd, fd);
	if (fd >= 0 &&
	    !bind(fd, (struct sockaddr *)&listener.address,
		  listener.address_size) &&
	    !listen(fd, SOMAXCONN))
		return 0;
	err = prof_fail(-errno, "cannot listen: %m");
	prof_close_fd(&listener.fd);
	return err;
}

static void listener_main(void *unused)
{
	while (!prof_get_acquire(&listener.quitting)) {
		struct pollfd fds[CALLERS + 1];

		/* poll() kept it alive until a client called, who calls again. */
		if (!prof_fd_ours(listener.fd)) {
			prof_close_fd(&listener.fd);
			open_socket();
		}
		for (uint32_t i = 0; i < CALLERS; i++)
			fds[i] = (struct pollfd){ listener.callers[i], POLLIN };
		fds[CALLERS] = (struct pollfd){ listener.fd, POLLIN };
		if (poll(fds, CALLERS + 1, listener.fd < 0 ? RETRY_MS : -1) < 0)
			poll(NULL, 0, RETRY_MS);
		for (uint32_t i = 0; i < CALLERS; i++)
			if (fds[i].revents)
				hear(&listener.callers[i]);
		if (fds[CALLERS].revents && prof_fd_ours(listener.fd) &&
		    !prof_get(&listener.quitting))
			admit();
	}
}

static void close_all(void)
{
	prof_close_fd(&listener.fd);
	for (uint32_t i = 0; i < CALLERS; i++)
		prof_close_fd(&listener.callers[i]);
}

/* A thread here could spoil an unshare(), so the child waits until it records. */
static void in_child(void)
{
	if (listener.pid)
		close_all();
	for (uint32_t i = 0; i < ERRANDS; i++) {
		if (!listener.errands[i].started)
			continue;
		drop_files(&listener.errands[i].order);
		prof_close_fd(&listener.errands[i].order.socket);
	}
	memset(&listener, 0, sizeof(listener));
	prof_orders_forget();
}

static int fork_error;

static void watch_forks(void)
{
	fork_error = pthread_atfork(NULL, NULL, in_child);
}

/* The random part keeps others from taking the name first. */
static int open_listener(void)
{
	char *name = listener.address.sun_path + 1;
	uint64_t random;
	int err;

	listener.fd = -1;
	memset(listener.callers, -1, sizeof(listener.callers));
	prof_set_release(&listener.pid, getpid());
	if (fork_error)
		return prof_fail(-fork_error, "cannot prepare for fork(): %s",
				 strerror(fork_error));
	if (getrandom(&random, sizeof(random), 0) != sizeof(random))
		return prof_fail(-errno, "cannot draw a name: %m");
	listener.address.sun_family = AF_UNIX;
	listener.address_size = offsetof(struct sockaddr_un, sun_path) + 1 +
				sprintf(name,
					PROF_CONTROL_PREFIX "%d/%016" PRIx64,
					listener.pid, random);
	err = open_socket();
	err = err   ?:
		      prof_spawn(NULL, &listener.thread, "prof-control",
				 listener_main, NULL);
	if (err)
		close_all();
	listener.running = !err;
	return err;
}

void prof_listener_start(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, watch_forks);
	prof_lock_take(&listener.lock, PROF_FOREVER);
	if (!listener.pid && open_listener() && prof_plan_standby())
		fprintf(stderr,
			"profring: this process is out of profring ctl's reach: %s\n",
			prof_last_error());
	prof_lock_give(&listener.lock);
}

/* So that a program can be switched on before it has recorded anything. */
static __attribute__((__constructor__)) void library_loads(void)
{
	if (prof_plan_standby())
		prof_listener_start();
}

static bool join(pthread_t thread, uint64_t deadline)
{
	uint64_t now = prof_monotonic();
	struct timespec until;

	clock_gettime(CLOCK_REALTIME, &until);
	until = prof_timespec(until.tv_sec * PROF_NS_PER_S + until.tv_nsec +
			      deadline - MIN(now, deadline));
	return !pthread_timedjoin_np(thread, NULL, &until);
}

/* A call wakes the thread even if the program has closed its descriptor. */
static void call_self(void)
{
	int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK,
			0);

	if (fd < 0)
		return;
	(void)!connect(fd, (struct sockaddr *)&listener.address,
		       listener.address_size);
	close(fd);
}

/* A plugin takes this code away, and a dump that is under way should be whole. */
static __attribute__((__destructor__)) void library_unloads(void)
{
	uint64_t deadline = prof_deadline(EXIT_NS);
	int fd = prof_get(&listener.fd);

	if (prof_get_acquire(&listener.pid) != getpid() || !listener.running)
		return;
	prof_set_release(&listener.quitting, true);
	if (!prof_fd_ours(fd) || shutdown(fd, SHUT_RDWR))
		call_self();
	if (!join(listener.thread, prof_deadline(PROF_NS_PER_S)))
		return;
	close_all();
	for (uint32_t i = 0; i < ERRANDS; i++) {
		struct errand *errand = &listener.errands[i];

		if (!errand->started)
			continue;
		fd = prof_get(&errand->order.socket);
		if (prof_fd_ours(fd))
			shutdown(fd, SHUT_RD);
		errand->started = !join(errand->thread, deadline);
	}
}
