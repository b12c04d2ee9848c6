// SPDX-License-Identifier: GPL-2.0
/*
 * Fails each allocation and each copy from or to the user in turn. The guest's
 * kmemleak sees to what the accounts do not show. DMA API debugging gives up for
 * good when one of its own allocations fails, so no other test shares this boot.
 *
 * vm-kernels: debug
 * vm-append: dma_debug=off
 * vm-load: profring
 * vm-load: mock_provider
 */
#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>

#include <kselftest_harness.h>

#include "support/gate.h"
#include "support/mock.h"

#define FAULTS "/sys/kernel/debug/"

/* What a step made, so that it can be undone with no failure pending. */
struct scene {
	int fds[8];
	int nr_fds;
	void *pool;
	struct prof_ioc_grow chunk;
};

static int keep(struct scene *scene, int fd)
{
	if (fd >= 0)
		scene->fds[scene->nr_fds++] = fd;
	return fd < 0 ? fd : 0;
}

/* Makes a call, unless one has failed. */
#define STEP(call) (err = err ?: (call))

static int create(struct scene *scene, const char *node, uint32_t shape_flags,
		  uint32_t flags, uint64_t *id)
{
	struct prof_shape shape = node_shape();
	const int *fd = &scene->fds[scene->nr_fds];
	int err = keep(scene, node_open(node));

	shape.flags = shape_flags;
	shape.pool_size = 64 << 10;
	shape.max_buffers = 16;
	STEP(node_create(*fd, &shape, flags, id));
	STEP(node_grow(*fd, 4, &scene->chunk));
	STEP(keep(scene, node_wait_fd(*fd, 0)));
	STEP(node_watch(*fd, PROF_WATCH_MAX_NS));
	if (err)
		return err;
	scene->pool = node_map(*fd, scene->chunk.offset, scene->chunk.length,
			       PROT_READ);
	if (!scene->pool)
		return -errno;
	prof_load((const uint32_t *)scene->pool);
	return node_plain(*fd, PROF_IOC_START);
}

static void undo(struct scene *scene)
{
	if (scene->pool)
		munmap(scene->pool, scene->chunk.length);
	while (scene->nr_fds)
		close(scene->fds[--scene->nr_fds]);
	scene->pool = NULL;
}

static int observed_and_salvaged(struct scene *scene)
{
	struct prof_stream_entry entry;
	uint64_t id = 0;
	int err = create(scene, HOST_NODE, 0, 0, &id);

	undo(scene);
	STEP(keep(scene, node_open(HOST_NODE)));
	STEP(keep(scene, node_open(HOST_NODE)));
	STEP(node_find(scene->fds[0], id, &entry));
	STEP(node_name(scene->fds[0], PROF_IOC_OBSERVE, id, 0));
	STEP(node_name(scene->fds[1], PROF_IOC_ADOPT, id, 0));
	STEP(node_try_map(scene->fds[1], 0, getpagesize(), PROT_READ));
	return err;
}

static int copied(struct scene *scene)
{
	int err = create(scene, MOCK_NODE, PROF_SHAPE_COPY, 0, NULL);
	const int fd = scene->fds[0];
	static uint8_t data[8192];
	uint32_t shard = 0;

	STEP(node_transfer(fd, PROF_IOC_READ, 0, data, sizeof(data)));
	STEP(node_transfer(fd, PROF_IOC_WRITE, 4096, data, 1024));
	STEP(node_command(fd, MOCK_RING, &shard, sizeof(shard)));
	return err;
}

static int imported(struct scene *scene)
{
	int err = create(scene, HOST_NODE, 0, PROF_CREATE_DMABUF, NULL);
	const struct prof_shape shape = node_shape();
	struct mock_import import = { .dma_bits = 64 };

	STEP(keep(scene, node_plain(scene->fds[0], PROF_IOC_DMABUF)));
	STEP(keep(scene, node_open(MOCK_NODE)));
	STEP(node_create(scene->fds[3], &shape, 0, NULL));
	import.fd = scene->fds[2];
	STEP(node_command(scene->fds[3], MOCK_IMPORT, &import, sizeof(import)));
	return err;
}

static int replugged(struct scene *scene)
{
	int err = create(scene, MOCK_NODE, 0, 0, NULL);

	STEP(mock_set("plug", MOCK_FEATURES));
	return err;
}

static int died(struct scene *scene)
{
	int err = create(scene, MOCK_NODE, PROF_SHAPE_COPY, 0, NULL);

	undo(scene);
	return err;
}

/* Unplugs as soon as the walker's failure has struck: on its error path. */
struct ambush {
	int control;
	bool armed, over;
	pthread_t thread;
};

static void *lie_in_wait(void *arg)
{
	struct ambush *ambush = arg;
	char left[16] = "1";

	if (run_first())
		return arg;
	while (!__atomic_load_n(&ambush->over, __ATOMIC_ACQUIRE) &&
	       atoi(left)) {
		usleep(200);
		if (__atomic_load_n(&ambush->armed, __ATOMIC_ACQUIRE) &&
		    pread(ambush->control, left, sizeof(left) - 1, 0) <= 0)
			return arg;
	}
	return mock_set("plug", 0) ? arg : NULL;
}

FIXTURE(walk){};

FIXTURE_VARIANT(walk)
{
	int (*steps)(struct scene * scene);
	bool ambushed;
};

FIXTURE_VARIANT_ADD(walk, host){ observed_and_salvaged };
FIXTURE_VARIANT_ADD(walk, copy){ copied };
FIXTURE_VARIANT_ADD(walk, dmabuf){ imported };
FIXTURE_VARIANT_ADD(walk, unplug){ replugged };
FIXTURE_VARIANT_ADD(walk, copy_during_unplug){ copied, true };
FIXTURE_VARIANT_ADD(walk, death_during_unplug){ died, true };

FIXTURE_SETUP(walk)
{
	ASSERT_EQ(0, mock_renew(MOCK_FEATURES));
	ASSERT_EQ(0, write_text(FAULTS "failslab/ignore-gfp-wait", "N"));
	ASSERT_EQ(0, write_text(FAULTS "failslab/verbose", "0"));
	ASSERT_EQ(0, write_text(FAULTS "fail_page_alloc/ignore-gfp-wait", "N"));
	ASSERT_EQ(0,
		  write_text(FAULTS "fail_page_alloc/ignore-gfp-highmem", "N"));
	ASSERT_EQ(0, write_text(FAULTS "fail_page_alloc/min-order", "0"));
	ASSERT_EQ(0, write_text(FAULTS "fail_page_alloc/verbose", "0"));
	ASSERT_EQ(0, write_text(FAULTS "fail_usercopy/verbose", "0"));
}

FIXTURE_TEARDOWN(walk)
{
}

/* Disarms the fault, and says whether it had struck. */
static bool struck(int control)
{
	char left[16] = "";
	bool zero;

	/* This read may be the one to fail, which is no strike of ours. */
	zero = pread(control, left, sizeof(left) - 1, 0) > 0 && !atoi(left);
	while (pwrite(control, "0", 1, 0) != 1)
		;
	return zero;
}

TEST_F_TIMEOUT(walk, every_failure_is_an_error_and_leaves_nothing, 600)
{
	int control = node_open("/proc/thread-self/fail-nth");
	int host = node_open(HOST_NODE);
	int nth, err, errors = 0;
	struct prof_ioc_info info;
	struct scene scene = {};
	struct ambush ambush;
	bool more = true;
	void *trouble;

	ASSERT_LE(0, control);
	ASSERT_EQ(0, share_one_cpu());
	for (nth = 1; more; nth++) {
		if (access(MOCK_NODE, F_OK))
			ASSERT_EQ(0, mock_renew(MOCK_FEATURES));
		ambush = (struct ambush){ .control = control };
		if (variant->ambushed)
			ASSERT_EQ(0, pthread_create(&ambush.thread, NULL,
						    lie_in_wait, &ambush));
		ASSERT_LT(0, dprintf(control, "%d", nth));
		__atomic_store_n(&ambush.armed, true, __ATOMIC_RELEASE);
		err = variant->steps(&scene);
		more = struck(control);
		__atomic_store_n(&ambush.over, true, __ATOMIC_RELEASE);
		if (variant->ambushed) {
			pthread_join(ambush.thread, &trouble);
			ASSERT_EQ(NULL, trouble);
		}
		errors += err != 0;
		ASSERT_TRUE(!err || err == -ENOMEM || err == -EFAULT ||
			    (more && variant->steps == replugged) ||
			    (more && variant->ambushed &&
			     (err == -ENODEV || err == -ENOENT ||
			      err == -ENXIO)))
		{
			TH_LOG("failure %d gave %d", nth, err);
		}

		undo(&scene);
		node_discard_all(HOST_NODE);
		ASSERT_EQ(0, node_info(host, &info));
		ASSERT_EQ(0, info.streams);
		ASSERT_EQ(0, info.bytes);
		ASSERT_EQ(0, mock_streams());
	}
	TH_LOG("%d failures, of which %d reached the caller", nth - 2, errors);
	EXPECT_EQ(0, err);
	EXPECT_LT(20, errors);
}

TEST_HARNESS_MAIN
