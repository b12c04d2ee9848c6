// SPDX-License-Identifier: GPL-2.0
/*
 * The library over the module: many processes at once, the messages that a user
 * gets, and modules of other releases.
 *
 * vm-load: profring
 * vm-load: profring_sim
 */
#include <errno.h>
#include <sched.h>
#include <stdarg.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <kselftest_harness.h>

#include "support/card.h"
#include "support/node.h"

#define RUNS 3
#define RECORDS 20000
#define USER 1000

/* What another release's module would do differently. */
static struct {
	uint64_t lacks; /* a bit for each ioctl */
	uint64_t more_features;
	uint32_t protocol;
	int refused;
} release;

/* If not 0, the most buffers for which there is contiguous memory. */
static uint32_t contiguous;

/* Stands in for the C library's, since the library under test is linked in. */
int ioctl(int fd, unsigned long request, ...)
{
	struct prof_ioc_info *info;
	va_list args;
	int ret;

	va_start(args, request);
	info = va_arg(args, void *);
	va_end(args);
	if (_IOC_TYPE(request) == PROF_IOC_TYPE &&
	    release.lacks >> _IOC_NR(request) & 1) {
		release.refused++;
		errno = ENOTTY;
		return -1;
	}
	if (request == PROF_IOC_GROW && contiguous &&
	    ((struct prof_ioc_grow *)info)->count > contiguous) {
		errno = ENOMEM;
		return -1;
	}
	ret = syscall(SYS_ioctl, fd, request, info);
	if (!ret && request == PROF_IOC_INFO) {
		info->ioctls &= ~release.lacks;
		info->features |= release.more_features;
		info->protocol += release.protocol;
	}
	return ret;
}

/* Returns 0 if every run was complete. */
static int record(struct numbered *numbered, const struct prof_config *config)
{
	struct numbered_writer writer;
	struct prof_producer producer;
	uint64_t run;

	if (prof_stream_open(config, &numbered->stream) ||
	    prof_stream_producer(numbered->stream, &producer) ||
	    numbered_writer_init(&writer, &producer))
		return 1;
	for (run = 1; run <= RUNS; run++)
		if (card_run(numbered, &writer, run, RECORDS) !=
		    PROF_VERDICT_COMPLETE)
			return 2;
	return prof_stream_close(numbered->stream, numbered_deadline()) ? 3 : 0;
}

static int record_alone(uint32_t flags)
{
	struct numbered numbered;
	struct prof_config config = numbered_config(&numbered, HOST_NODE);

	config.flags |= flags;
	return record(&numbered, &config);
}

static int record_on_the_host(void)
{
	return record_alone(0);
}

static int record_on_the_simulator(void)
{
	return shell("profring stress --device /dev/prof1 --policy block --runs 3 --records 20000 --json"
		     " --timeout 100s --link $([ $(($PPID % 2)) = 0 ] && echo shared || echo copy)"
		     " | jq -e '[.runs[].verdict] == [\"complete\", \"complete\", \"complete\"]' >/dev/null");
}

static int status_of(pid_t child)
{
	int status;

	return waitpid(child, &status, 0) == child && WIFEXITED(status) ?
		       WEXITSTATUS(status) :
		       99;
}

static int record_in_namespaces(void)
{
	pid_t child;

	if (setuid(USER) || unshare(CLONE_NEWUSER | CLONE_NEWPID | CLONE_NEWNS))
		return 4;
	child = fork();
	if (!child)
		_exit(getpid() == 1 ? record_alone(0) : 5);
	return status_of(child);
}

/* The stream's descriptor and one doorbell. */
union rights {
	struct cmsghdr header;
	char space[CMSG_SPACE(2 * sizeof(int))];
};

static int pass_fds(int socket, int *fds, bool send)
{
	union rights rights = { { CMSG_LEN(2 * sizeof(int)), SOL_SOCKET,
				  SCM_RIGHTS } };
	char byte = 0;
	struct iovec data = { &byte, 1 };
	struct msghdr message = { .msg_iov = &data,
				  .msg_iovlen = 1,
				  .msg_control = &rights,
				  .msg_controllen = sizeof(rights) };

	if (send) {
		memcpy(CMSG_DATA(&rights.header), fds, 2 * sizeof(int));
		return sendmsg(socket, &message, 0) != 1;
	}
	if (recvmsg(socket, &message, 0) != 1)
		return 1;
	memcpy(fds, CMSG_DATA(&rights.header), 2 * sizeof(int));
	return 0;
}

static int produce_for_another(int socket)
{
	struct numbered_writer writer;
	struct prof_producer producer;
	uint64_t run;
	int fds[2];

	if (pass_fds(socket, fds, false) ||
	    prof_producer_attach(&producer, fds, 2) ||
	    numbered_writer_init(&writer, &producer))
		return 6;
	while (read(socket, &run, sizeof(run)) == sizeof(run))
		if (numbered_write(&writer, run, RECORDS))
			return 7;
	return 0;
}

static int record_from_another_process(void)
{
	struct numbered numbered;
	struct prof_config config = numbered_config(&numbered, HOST_NODE);
	int pair[2], fds[2];
	uint64_t run;
	pid_t child;

	if (socketpair(AF_UNIX, SOCK_SEQPACKET, 0, pair))
		return 8;
	child = fork();
	close(pair[!child]);
	if (!child)
		_exit(produce_for_another(pair[0]));
	if (prof_stream_open(&config, &numbered.stream) ||
	    prof_stream_share(numbered.stream, fds, 2) != 2 ||
	    pass_fds(pair[1], fds, true))
		return 9;
	for (run = 1; run <= RUNS; run++)
		if (numbered_begin(&numbered, run) ||
		    write(pair[1], &run, sizeof(run)) < 0 ||
		    numbered_finish(&numbered, run, RECORDS) !=
			    PROF_VERDICT_COMPLETE)
			return 10;
	close(pair[1]);
	if (status_of(child))
		return 11;
	return !!prof_stream_close(numbered.stream, numbered_deadline());
}

FIXTURE(library)
{
	struct numbered numbered;
	struct prof_config config;
};

FIXTURE_SETUP(library)
{
	ASSERT_EQ(0, chmod(HOST_NODE, 0666));
	self->config = numbered_config(&self->numbered, HOST_NODE);
}

FIXTURE_TEARDOWN(library)
{
	EXPECT_EQ(0, seteuid(0));
	EXPECT_EQ(0, write_text(PARAMETERS "max_streams", "256"));
	EXPECT_EQ(0, node_count(node_open(HOST_NODE)));
}

TEST_F_TIMEOUT(library, eight_processes_on_two_devices_all_balance, 250)
{
	static int (*const parts[])(void) = {
		record_on_the_host,	 record_on_the_host,
		record_in_namespaces,	 record_from_another_process,
		record_on_the_simulator, record_on_the_simulator,
		record_on_the_simulator, record_on_the_simulator,
	};
	pid_t children[ARRAY_SIZE(parts)];
	int gate[2], status;
	size_t i;
	char byte;

	ASSERT_EQ(0, pipe(gate));
	for (i = 0; i < ARRAY_SIZE(parts); i++) {
		children[i] = fork();
		if (children[i])
			continue;
		close(gate[1]);
		status = read(gate[0], &byte, 1) ?: parts[i]();
		if (status)
			TH_LOG("process %zu: %s", i, prof_last_error());
		_exit(status);
	}
	close(gate[1]);
	for (i = 0; i < ARRAY_SIZE(parts); i++)
		EXPECT_EQ(0, status_of(children[i]));
}

TEST_F(library, the_watcher_stands_in_for_a_doorbell)
{
	EXPECT_EQ(0, record_alone(PROF_STREAM_NO_DOORBELL));
}

TEST_F(library, an_older_module_is_asked_only_what_it_knows)
{
	release.lacks = 1ULL << _IOC_NR(PROF_IOC_WATCH);
	EXPECT_EQ(0, record_alone(PROF_STREAM_NO_DOORBELL));
	EXPECT_EQ(0, release.refused);
}

TEST_F(library, a_newer_module_may_have_features_that_mean_nothing_here)
{
	release.more_features = ~0ULL << 32;
	EXPECT_EQ(0, record_alone(0));
}

#define REFUSED(err, words)                                                  \
	do {                                                                 \
		EXPECT_EQ(-(err), prof_stream_open(&self->config,            \
						   &self->numbered.stream)); \
		EXPECT_NE(NULL, strstr(prof_last_error(), words))            \
		{                                                            \
			TH_LOG("%s", prof_last_error());                     \
		}                                                            \
	} while (0)

TEST_F(library, another_protocol_is_refused_by_both_numbers)
{
	release.protocol = 1;
	REFUSED(EPROTO, "protocol 2 and this library 1");
}

TEST_F(library, a_wrong_device_gets_advice)
{
	self->config.link = PROF_LINK_COPY;
	REFUSED(EOPNOTSUPP, "has no copy link");
	self->config.device = "/dev/prof9";
	REFUSED(ENOENT, "`profring list`");
	self->config.device = "/dev/null";
	REFUSED(ENODEV, "not a profring device");
	self->config.device = "0A:00.0";
	REFUSED(ENODEV, "modprobe profring pci=0000:0a:00.0");
}

/* The buffers are no whole number of pages, and the lanes go through them all. */
TEST_F(library, a_fragmented_machine_gives_the_pool_in_smaller_chunks)
{
	self->numbered.kind.buffer_size = 5120;
	self->numbered.kind.buffers = 250;
	self->numbered.kind.slots = 64;
	contiguous = 1;
	REFUSED(ENOMEM, "KiB of contiguous memory");
	contiguous = 64;
	EXPECT_EQ(0, record(&self->numbered, &self->config));
}

TEST_F(library, no_permission_and_a_limit_get_advice)
{
	ASSERT_EQ(0, write_text(PARAMETERS "max_streams", "0"));
	REFUSED(EDQUOT, "0 of 0 streams");
	ASSERT_EQ(0, chmod(HOST_NODE, 0600));
	ASSERT_EQ(0, seteuid(USER));
	REFUSED(EACCES, "join the node's group");
}

/* A stream that fails at any of its ioctls leaves no descriptor or mapping. */
TEST_F(library, set_up_rolls_back_from_each_call)
{
	const unsigned long calls[] = { PROF_IOC_INFO, PROF_IOC_CREATE,
					PROF_IOC_WAIT_FD, PROF_IOC_GROW,
					PROF_IOC_START };
	int fd = node_open(HOST_NODE);
	const long long holders = read_number("/sys/module/profring/refcnt");
	size_t i;

	for (i = 0; i < ARRAY_SIZE(calls); i++) {
		release.lacks = 1ULL << _IOC_NR(calls[i]);
		EXPECT_GT(0, prof_stream_open(&self->config,
					      &self->numbered.stream));
		EXPECT_EQ(0, node_count(fd));
		EXPECT_EQ(holders, read_number("/sys/module/profring/refcnt"));
	}
}

TEST_HARNESS_MAIN
