// SPDX-License-Identifier: MIT
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "card.h"
#include "node.h"

/* Few enough that a CPU's lane never waits for a drain that has ended. */
#define SHORT_RUN 500

int shell(const char *command)
{
	int status = system(command);

	return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

int unload_modules(void)
{
	node_discard_all(HOST_NODE);
	return shell("for try in $(seq 100); do"
		     " ours=$(awk '/\\(.*O.*\\)$/ { print $1 }' /proc/modules);"
		     " [ -n \"$ours\" ] || exit 0;"
		     " rmmod $ours 2>/dev/null || sleep 0.1; "
		     "done; exit 1");
}

static int await_path(const char *path, bool there)
{
	const uint64_t deadline = numbered_deadline();

	while (!access(path, F_OK) != there) {
		if (prof_deadline(0) > deadline)
			return -ETIMEDOUT;
		usleep(20000);
	}
	return 0;
}

/* QEMU keeps the old card's name until a moment after the guest has let go. */
int card_plug(void)
{
	int err;

	if (!access(CARD_SYSFS, F_OK))
		return 0;
	err = shell("for try in $(seq 50); do"
		    " qemu-monitor device_add edu,bus=bay,id=card && exit; sleep 0.1; "
		    "done; exit 1");
	err = err ?: await_path(CARD_SYSFS "/resource0", true);
	if (err)
		return err;
	return shell("sleep 0.1; echo " CARD " >/sys/bus/pci/drivers_probe");
}

int card_unplug(void)
{
	int err = shell("qemu-monitor device_del card");

	return err ?: await_path(CARD_SYSFS, false);
}

int card_bind(void)
{
	return write_text("/sys/bus/pci/drivers_probe", CARD);
}

int card_unbind(void)
{
	return write_text(CARD_SYSFS "/driver/unbind", CARD);
}

int card_reset(void)
{
	return write_text(CARD_SYSFS "/reset", "1");
}

int card_run(struct numbered *numbered, struct numbered_writer *writer,
	     uint64_t run, uint64_t records)
{
	struct prof_info info = { .size = sizeof(info) };
	struct example_job job = { run, records };
	int err = numbered_begin(numbered, run);

	if (err)
		return err;
	if (writer) {
		err = numbered_write(writer, run, records);
	} else {
		err = prof_stream_info(numbered->stream, &info);
		if (!err)
			err = node_command(info.fd, EXAMPLE_COMMAND_JOB, &job,
					   sizeof(job));
	}
	return err ?: numbered_finish(numbered, run, records);
}

struct load {
	struct numbered numbered;
	struct numbered_writer *writer;
	bool flowing, ended;
	int result;
};

/* One run with no end on a device, or one short run after another on a CPU. */
static void *keep_busy(void *arg)
{
	struct load *load = arg;
	uint64_t run = 0;

	do {
		load->result = card_run(&load->numbered, load->writer, ++run,
					load->writer ? SHORT_RUN : 1ULL << 40);
		__atomic_store_n(&load->flowing, true, __ATOMIC_RELEASE);
	} while (load->result == PROF_VERDICT_COMPLETE);
	__atomic_store_n(&load->ended, true, __ATOMIC_RELEASE);
	return NULL;
}

/* Returns how many there are. SIGBUS ends the test. */
static unsigned long touch_every_page(void)
{
	FILE *maps = fopen("/proc/self/maps", "r");
	unsigned long at, end, pages = 0;
	char line[512];

	while (fgets(line, sizeof(line), maps)) {
		if (!strstr(line, " /dev/prof") ||
		    sscanf(line, "%lx-%lx", &at, &end) != 2)
			continue;
		for (; at < end; at += getpagesize(), pages++)
			prof_load((const uint32_t *)at);
	}
	fclose(maps);
	return pages;
}

static const char *strike_under_load(struct load *load, int (*strike)(void))
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, keep_busy, load))
		return "no thread";
	while (!__atomic_load_n(&load->flowing, __ATOMIC_ACQUIRE) &&
	       !__atomic_load_n(&load->numbered.seen, __ATOMIC_RELAXED))
		usleep(5000);
	if (__atomic_load_n(&load->ended, __ATOMIC_ACQUIRE))
		return "the load ended by itself";
	if (strike())
		return "the card did not go";
	pthread_join(thread, NULL);
	if (load->result == -EBADMSG)
		return "a record or the ledger was untrue";
	if (load->result != PROF_VERDICT_UNKNOWN && load->result != -ENODEV)
		return prof_last_error();
	return NULL;
}

const char *card_survive(int (*strike)(void))
{
	struct prof_info info = { .size = sizeof(info) };
	static struct numbered_writer writer;
	static struct load load;
	struct prof_producer producer;
	struct prof_ioc_info usage;
	struct prof_config config;
	const char *problem;
	int witness;

	load = (struct load){ 0 };
	config = numbered_config(&load.numbered, CARD);
	if (prof_stream_open(&config, &load.numbered.stream) ||
	    prof_stream_info(load.numbered.stream, &info))
		return prof_last_error();
	if (info.cpu_producer) {
		load.writer = &writer;
		if (prof_stream_producer(load.numbered.stream, &producer) ||
		    numbered_writer_init(&writer, &producer))
			return "no producer";
	}
	witness = node_open(info.device);
	problem = strike_under_load(&load, strike);
	if (problem)
		return problem;

	if (touch_every_page() < info.pool_buffers)
		return "the pool is no longer mapped";
	if (node_plain(info.fd, PROF_IOC_START) != -ENODEV)
		return "a call did not get ENODEV";
	if (prof_stream_close(load.numbered.stream, numbered_deadline()) ==
	    -EBUSY)
		return prof_last_error();
	if (node_info(witness, &usage) || usage.streams || usage.bytes)
		return "the stream is still charged";
	close(witness);
	return NULL;
}
