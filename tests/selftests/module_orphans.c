// SPDX-License-Identifier: GPL-2.0
/*
 * Orphans, observers, limits, and what one user can do to another.
 *
 * vm-load: profring
 */
#include <errno.h>
#include <linux/capability.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <kselftest_harness.h>

#include "support/node.h"

#define ALICE 1000
#define BOB 1001

/* Capabilities go with root's effective id, and come back with it. */
static int become(uid_t uid)
{
	return seteuid(0) ?: seteuid(uid);
}

static uint64_t charged(int fd)
{
	struct prof_ioc_info info;

	return node_info(fd, &info) ? UINT64_MAX : info.bytes;
}

/* Each test starts as Alice, who has a live stream. */
FIXTURE(alice)
{
	struct node_stream s;
	int fd; /* with no role */
	long long max_bytes, max_streams;
};

FIXTURE_SETUP(alice)
{
	self->max_bytes = read_number(PARAMETERS "max_bytes");
	self->max_streams = read_number(PARAMETERS "max_streams");
	node_discard_all(HOST_NODE);
	ASSERT_EQ(0, chmod(HOST_NODE, 0666));
	ASSERT_EQ(0, become(ALICE));
	ASSERT_EQ(0, node_stream_open(&self->s, HOST_NODE, NULL, 0));
	self->fd = node_open(HOST_NODE);
}

FIXTURE_TEARDOWN(alice)
{
	EXPECT_EQ(0, become(0));
	write_text(PARAMETERS "max_bytes", "%lld", self->max_bytes);
	write_text(PARAMETERS "max_streams", "%lld", self->max_streams);
}

TEST_F(alice, a_live_stream_is_listed_and_cannot_be_taken)
{
	struct prof_stream_entry entry;

	ASSERT_EQ(0, node_find(self->fd, self->s.id, &entry));
	EXPECT_EQ(PROF_STATE_LIVE, entry.state);
	EXPECT_EQ(ALICE, entry.uid);
	EXPECT_EQ(getpid(), entry.pid);
	EXPECT_STREQ("module_orphans", entry.comm);
	EXPECT_EQ(charged(self->fd), entry.bytes);
	EXPECT_EQ(AREA(STATS), entry.stats_offset);
	EXPECT_EQ(-EBUSY, node_name(self->fd, PROF_IOC_ADOPT, self->s.id, 0));
	EXPECT_EQ(-EBUSY, node_name(self->fd, PROF_IOC_DISCARD, self->s.id, 0));
}

TEST_F(alice, a_stream_that_was_closed_or_never_started_leaves_nothing)
{
	close(self->s.fd);
	EXPECT_EQ(0, node_count(self->fd));
	ASSERT_EQ(0, node_stream_open(&self->s, HOST_NODE, NULL, 0));
	ASSERT_EQ(0, node_plain(self->s.fd, PROF_IOC_START));
	ASSERT_EQ(0, node_plain(self->s.fd, PROF_IOC_CLOSE));
	close(self->s.fd);
	EXPECT_EQ(0, node_count(self->fd));
	EXPECT_EQ(0, charged(self->fd));
}

TEST_F(alice, a_killed_owner_leaves_its_memory_to_be_read_and_discarded)
{
	const uint64_t bytes = charged(self->fd);
	int waiter = node_wait_fd(self->s.fd, 0);
	int adopter = node_open(HOST_NODE);
	struct prof_stream_entry entry;
	const uint32_t *pool, *notes;
	uint32_t area;

	if (!fork()) {
		*(uint32_t *)node_map(self->s.fd, AREA(POOL), PAGE, RW) = 11;
		*(uint32_t *)node_map(self->s.fd, AREA(NOTES), PAGE, RW) = 12;
		node_plain(self->s.fd, PROF_IOC_START);
		raise(SIGKILL);
	}
	close(self->s.fd);
	wait(NULL);
	ASSERT_LE(0, waiter); /* and it does not keep the stream live */
	ASSERT_EQ(0, node_find(self->fd, self->s.id, &entry));
	EXPECT_EQ(PROF_STATE_ORPHAN, entry.state);
	EXPECT_EQ(0, entry.flags);
	EXPECT_EQ(bytes, charged(self->fd));

	ASSERT_EQ(0, node_name(adopter, PROF_IOC_ADOPT, self->s.id, 0));
	for (area = 0; area < PROF_AREAS; area++)
		EXPECT_EQ(-EPERM, node_try_map(adopter,
					       self->s.layout.area[area].offset,
					       PAGE, RW));
	EXPECT_EQ(-EBADFD, node_grow(adopter, 1, NULL));
	pool = node_map(adopter, AREA(POOL), PAGE, PROT_READ);
	notes = node_map(adopter, AREA(NOTES), PAGE, PROT_READ);
	ASSERT_TRUE(pool && notes);
	close(adopter);

	EXPECT_EQ(0, node_name(self->fd, PROF_IOC_DISCARD, self->s.id, 0));
	EXPECT_EQ(-ENOENT,
		  node_name(self->fd, PROF_IOC_DISCARD, self->s.id, 0));
	EXPECT_EQ(11, *pool);
	EXPECT_EQ(12, *notes);
	EXPECT_EQ(bytes, charged(self->fd));
	munmap((void *)pool, PAGE);
	munmap((void *)notes, PAGE);
	EXPECT_EQ(0, charged(self->fd));
	EXPECT_EQ(0, node_count(self->fd));
}

TEST_F(alice, an_orphan_outlives_a_salvager_that_dies)
{
	int adopter = node_open(HOST_NODE);

	ASSERT_EQ(0, node_stream_orphan(&self->s));
	ASSERT_EQ(0, node_name(adopter, PROF_IOC_ADOPT, self->s.id, 0));
	close(adopter);
	EXPECT_EQ(0, node_name(self->fd, PROF_IOC_ADOPT, self->s.id, 0));
}

TEST_F(alice, an_observer_reads_the_statistics_and_holds_nothing_else)
{
	const uint64_t size = self->s.layout.area[PROF_AREA_STATS].size;
	uint32_t *mine = node_map(self->s.fd, AREA(STATS), PAGE, RW);
	int observer = node_open(HOST_NODE);
	uint32_t *seen, area;

	ASSERT_EQ(0, node_name(observer, PROF_IOC_OBSERVE, self->s.id, 0));
	for (area = 0; area < PROF_AREAS; area++)
		EXPECT_EQ(-EPERM,
			  node_try_map(observer,
				       self->s.layout.area[area].offset, PAGE,
				       area == PROF_AREA_STATS ? RW :
								 PROT_READ));
	seen = node_map(observer, AREA(STATS), PAGE, PROT_READ);
	ASSERT_TRUE(mine && seen);
	EXPECT_EQ(-1, mprotect(seen, PAGE, RW));
	EXPECT_EQ(EACCES, errno);
	EXPECT_EQ(-EBADFD, node_plain(observer, PROF_IOC_CLOSE));

	*mine = 9;
	munmap(mine, PAGE);
	close(self->s.fd);
	EXPECT_EQ(0, node_count(self->fd));
	EXPECT_EQ(size, charged(self->fd));
	EXPECT_EQ(9, *seen);
	EXPECT_EQ(-EPERM, node_try_map(observer, AREA(POOL), PAGE, PROT_READ));
}

TEST_F(alice, another_user_can_neither_see_nor_take_a_stream)
{
	const uint64_t id = self->s.id;

	ASSERT_EQ(0, node_stream_orphan(&self->s));
	ASSERT_EQ(0, become(BOB));
	EXPECT_EQ(0, node_count(self->fd));
	EXPECT_EQ(0, charged(self->fd));
	EXPECT_EQ(-EPERM, node_name(self->fd, PROF_IOC_OBSERVE, id, 0));
	EXPECT_EQ(-EPERM, node_name(self->fd, PROF_IOC_ADOPT, id, 0));
	EXPECT_EQ(-EPERM, node_name(self->fd, PROF_IOC_DISCARD, id, 0));
	EXPECT_EQ(-EBADFD, node_try_map(self->fd, 0, PAGE, PROT_READ));

	ASSERT_EQ(0, become(0));
	EXPECT_EQ(1, node_count(self->fd));
	EXPECT_EQ(0, node_name(self->fd, PROF_IOC_ADOPT, id, 0));
	EXPECT_EQ(0, node_name(self->fd, PROF_IOC_DISCARD, id, 0));
}

TEST_F(alice, a_stream_belongs_to_the_effective_id_that_created_it)
{
	ASSERT_EQ(0, getuid());
	ASSERT_EQ(0, become(0));
	ASSERT_EQ(0, setresuid(ALICE, BOB, 0));
	EXPECT_EQ(-EPERM, node_name(self->fd, PROF_IOC_OBSERVE, self->s.id, 0));
	ASSERT_EQ(0, setresuid(0, 0, 0));
	ASSERT_EQ(0, setresuid(BOB, ALICE, 0));
	EXPECT_EQ(0, node_name(self->fd, PROF_IOC_OBSERVE, self->s.id, 0));
}

TEST_F(alice, whoever_holds_her_descriptor_has_her_rights_and_she_pays)
{
	const uint64_t bytes = charged(self->fd);

	ASSERT_EQ(0, become(BOB));
	EXPECT_EQ(0, node_try_map(self->s.fd, AREA(POOL), PAGE, RW));
	EXPECT_EQ(0, node_grow(self->s.fd, 1, NULL));
	EXPECT_EQ(0, node_plain(self->s.fd, PROF_IOC_CLOSE));
	EXPECT_EQ(0, charged(self->fd));
	ASSERT_EQ(0, become(ALICE));
	EXPECT_EQ(bytes + PAGE, charged(self->fd));
}

/* Leaves this process with CAP_SYS_ADMIN alone, or with all but that. */
static int set_admin(bool admin)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3,
						   0 };
	struct __user_cap_data_struct caps[2];

	if (syscall(SYS_capget, &header, caps))
		return -errno;
	caps[0].effective =
		caps[0].permitted &
		(admin ? 1U << CAP_SYS_ADMIN : ~(1U << CAP_SYS_ADMIN));
	caps[1].effective = admin ? 0 : caps[1].permitted;
	return syscall(SYS_capset, &header, caps) ? -errno : 0;
}

TEST_F(alice, an_administrator_is_whoever_has_cap_sys_admin)
{
	int observer = node_open(HOST_NODE);
	const uint64_t id = self->s.id;

	ASSERT_EQ(0, node_stream_orphan(&self->s));
	ASSERT_EQ(0, become(0));
	ASSERT_EQ(0, set_admin(false));
	EXPECT_EQ(0, node_count(self->fd));
	EXPECT_EQ(-EPERM, node_name(self->fd, PROF_IOC_ADOPT, id, 0));

	ASSERT_EQ(0, become(BOB));
	ASSERT_EQ(0, set_admin(true));
	EXPECT_EQ(1, node_count(self->fd));
	EXPECT_EQ(0, node_name(observer, PROF_IOC_OBSERVE, id, 0));
	EXPECT_EQ(0, node_name(self->fd, PROF_IOC_ADOPT, id, 0));
	EXPECT_EQ(0, node_name(self->fd, PROF_IOC_DISCARD, id,
			       PROF_DISCARD_FORCE));
}

TEST_F(alice, the_control_node_reaches_her_streams_and_makes_none)
{
	const struct prof_shape shape = node_shape();
	const uint64_t id = self->s.id;
	struct prof_layout *layout;
	struct prof_ioc_info info;
	int control;

	ASSERT_EQ(0, node_stream_orphan(&self->s));
	ASSERT_EQ(0, become(0));
	control = node_open(PROF_CONTROL_NODE);
	EXPECT_EQ(-ENODEV, node_info(control, &info));
	EXPECT_EQ(-ENODEV, node_create(control, &shape, 0, NULL));
	ASSERT_EQ(0, become(BOB));
	EXPECT_EQ(0, node_count(control));
	EXPECT_EQ(-EPERM, node_name(control, PROF_IOC_ADOPT, id, 0));

	ASSERT_EQ(0, become(ALICE));
	ASSERT_EQ(0, node_name(control, PROF_IOC_ADOPT, id, 0));
	EXPECT_EQ(-EBADFD, node_command(control, 0, NULL, 0));
	layout = node_map(control, 0, PAGE, PROT_READ);
	ASSERT_NE(NULL, layout);
	EXPECT_EQ(id, layout->id);
	EXPECT_EQ(0, node_name(control, PROF_IOC_DISCARD, id, 0));
}

TEST_F(alice, force_is_for_administrators)
{
	ASSERT_EQ(0, node_stream_orphan(&self->s));
	EXPECT_EQ(-EPERM, node_name(self->fd, PROF_IOC_DISCARD, self->s.id,
				    PROF_DISCARD_FORCE));
	EXPECT_EQ(1, node_count(self->fd));
}

TEST_F(alice, root_of_a_user_namespace_is_no_administrator)
{
	int status;

	ASSERT_EQ(0, node_stream_orphan(&self->s));
	if (!fork()) {
		if (become(0) || setuid(BOB) || unshare(CLONE_NEWUSER))
			_exit(255);
		if (node_count(self->fd))
			_exit(254);
		_exit(-node_name(self->fd, PROF_IOC_ADOPT, self->s.id, 0));
	}
	wait(&status);
	EXPECT_EQ(EPERM, WEXITSTATUS(status));
}

TEST_F(alice, memory_stops_at_the_limit_which_orphans_count_against)
{
	const uint64_t limit = charged(self->fd) + 16 * 4096;
	struct node_stream other;

	ASSERT_EQ(0, become(0));
	EXPECT_EQ(-EINVAL, write_text(PARAMETERS "max_bytes", "12 parsecs"));
	ASSERT_EQ(0, write_text(PARAMETERS "max_bytes", "%lluK\n",
				(unsigned long long)(limit + 1023) / 1024));
	ASSERT_EQ(0, become(ALICE));
	EXPECT_EQ(-EDQUOT, node_grow(self->s.fd, 17, NULL));
	/* Nine pages pin a block of sixteen. */
	EXPECT_EQ(0, node_grow(self->s.fd, 9, NULL));
	EXPECT_EQ(-EDQUOT, node_grow(self->s.fd, 1, NULL));
	ASSERT_EQ(0, node_stream_orphan(&self->s));
	EXPECT_EQ(-EDQUOT, node_stream_open(&other, HOST_NODE, NULL, 0));
	EXPECT_EQ(limit, charged(self->fd));

	ASSERT_EQ(0, become(BOB));
	EXPECT_EQ(0, node_stream_open(&other, HOST_NODE, NULL, 0));
	ASSERT_EQ(0, become(ALICE));
	ASSERT_EQ(0, node_name(self->fd, PROF_IOC_DISCARD, self->s.id, 0));
	EXPECT_EQ(0, node_stream_open(&other, HOST_NODE, NULL, 0));
}

TEST_F(alice, rings_count_against_the_limit_too)
{
	const uint64_t bytes = charged(self->fd);
	struct prof_shape shape = node_shape();

	ASSERT_EQ(0, become(0));
	ASSERT_EQ(0, write_text(PARAMETERS "max_bytes", "16M"));
	ASSERT_EQ(0, become(ALICE));
	shape.queues = PROF_MAX_QUEUES;
	shape.ready_slots = PROF_MAX_READY_SLOTS;
	EXPECT_EQ(-EDQUOT, node_create(self->fd, &shape, 0, NULL));
	EXPECT_EQ(bytes, charged(self->fd));
}

TEST_F(alice, streams_stop_at_their_limit)
{
	struct node_stream other;

	ASSERT_EQ(0, become(0));
	ASSERT_EQ(0, write_text(PARAMETERS "max_streams", "2"));
	ASSERT_EQ(0, become(ALICE));
	EXPECT_EQ(0, node_stream_open(&other, HOST_NODE, NULL, 0));
	EXPECT_EQ(-EDQUOT, node_stream_open(&other, HOST_NODE, NULL, 0));
	close(self->s.fd);
	EXPECT_EQ(0, node_stream_open(&other, HOST_NODE, NULL, 0));
}

/*
 * Leaves an orphan of a subordinate id, in a namespace that @maker made. Root
 * maps the id, as newuidmap would.
 */
static int orphan_in_namespace(uid_t maker)
{
	struct node_stream other;
	char path[64];
	int status;
	pid_t child;

	child = fork();
	if (!child) {
		if (become(0) || setresgid(maker, maker, maker) ||
		    setuid(maker) || unshare(CLONE_NEWUSER))
			_exit(1);
		raise(SIGSTOP);
		if (setuid(0) || node_stream_open(&other, HOST_NODE, NULL, 0))
			_exit(2);
		_exit(node_stream_orphan(&other) ? 3 : 0);
	}
	waitpid(child, &status, WUNTRACED);
	if (become(0) || !WIFSTOPPED(status))
		return -1;
	snprintf(path, sizeof(path), "/proc/%d/uid_map", child);
	write_text(path, "0 200000 1\n");
	kill(child, SIGCONT);
	waitpid(child, &status, 0);
	return status;
}

TEST_F(alice, the_ids_of_a_namespace_that_root_made_pay_for_themselves)
{
	const uint64_t bytes = charged(self->fd);

	ASSERT_EQ(0, orphan_in_namespace(0));
	EXPECT_EQ(0, charged(self->fd));
	ASSERT_EQ(0, become(200000));
	EXPECT_EQ(bytes, charged(self->fd));
}

TEST_F(alice, the_ids_of_her_namespace_share_her_limit_and_she_can_free_theirs)
{
	const uint64_t bytes = charged(self->fd);
	int status;

	ASSERT_EQ(0, orphan_in_namespace(ALICE));
	ASSERT_EQ(0, become(ALICE));
	EXPECT_EQ(2 * bytes, charged(self->fd));
	EXPECT_EQ(2, node_count(self->fd));

	/* In a namespace, her own id has no power over the others. */
	if (!fork())
		_exit(become(0) || setuid(ALICE) || unshare(CLONE_NEWUSER) ?
			      255 :
			      node_count(self->fd));
	wait(&status);
	EXPECT_EQ(1, WEXITSTATUS(status));

	node_discard_all(HOST_NODE);
	EXPECT_EQ(bytes, charged(self->fd));
}

/* The runner then unloads the module, which has to free it. */
TEST_F(alice, an_orphan_does_not_pin_the_module)
{
	ASSERT_EQ(0, node_stream_orphan(&self->s));
	close(self->fd);
	EXPECT_EQ(0, read_number("/sys/module/profring/refcnt"));
	EXPECT_EQ(1, read_number("/sys/class/profring/prof0/streams"));
}

TEST_HARNESS_MAIN
