// SPDX-License-Identifier: MIT
/* The thread that beats the heartbeat and records the load, once a second. */
#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include <profring/schema.h>

#include "base/error.h"
#include "base/thread.h"
#include "stamp/ring.h"

static struct {
	pid_t owner; /* a forked child has no monitor until it starts one */
	pthread_t thread;
	sem_t started, stop;
	const char *dir;
	int error; /* of opening its ring */
	char message[PROF_MESSAGE_SIZE];
} monitor;

/* The number on the first line of @path that starts with @label, or 0. */
static double read_number(const char *path, const char *label)
{
	FILE *file = fopen(path, "re");
	double value = 0;
	char line[128];

	if (!file)
		return 0;
	while (!value && fgets(line, sizeof(line), file))
		if (!strncmp(line, label, strlen(label)))
			value = strtod(line + strcspn(line, "0123456789"),
				       NULL);
	fclose(file);
	return value;
}

/* Virtual machines have no cpufreq. 0 means unknown. */
static uint64_t cpu_khz(void)
{
	char path[80];
	double khz;

	snprintf(path, sizeof(path),
		 "/sys/devices/system/cpu/cpu%d/cpufreq/scaling_cur_freq",
		 sched_getcpu());
	khz = read_number(path, "");
	if (!khz)
		khz = 1000 * read_number("/proc/cpuinfo", "cpu MHz");
	return (uint64_t)khz;
}

static uint64_t involuntary_switches(void)
{
	struct rusage usage = { 0 };

	getrusage(RUSAGE_SELF, &usage);
	return usage.ru_nivcsw;
}

static void record_load(uint64_t *switches)
{
	uint64_t before = *switches;

	*switches = involuntary_switches();
	prof_stamp(PROF_STAMP_LOAD, 0, *switches - before, cpu_khz());
}

static bool sleep_one_second(void)
{
	struct timespec deadline;

	clock_gettime(CLOCK_MONOTONIC, &deadline);
	deadline.tv_sec++;
	while (sem_clockwait(&monitor.stop, CLOCK_MONOTONIC, &deadline))
		if (errno != EINTR)
			return true;
	return false;
}

static void monitor_main(void *unused)
{
	int err = prof_stamp_open(monitor.dir, "load");
	uint64_t switches = involuntary_switches();

	monitor.error = err;
	snprintf(monitor.message, sizeof(monitor.message), "%s",
		 prof_last_error());
	sem_post(&monitor.started);
	if (err)
		return;

	do {
		record_load(&switches);
		prof_stamp_heartbeat();
	} while (sleep_one_second());
	record_load(&switches);
	/* The hook for a thread's exit may have gone with another destructor. */
	prof_stamp_close();
}

static int start_monitor(const char *dir)
{
	int err;

	monitor.dir = dir;
	sem_init(&monitor.started, 0, 0);
	sem_init(&monitor.stop, 0, 0);

	err = prof_spawn(NULL, &monitor.thread, "prof-load", monitor_main,
			 NULL);
	if (err)
		return err;

	while (sem_wait(&monitor.started))
		;
	if (monitor.error) {
		pthread_join(monitor.thread, NULL);
		return prof_fail(monitor.error, "%s", monitor.message);
	}
	__atomic_store_n(&monitor.owner, getpid(), __ATOMIC_RELEASE);
	return 0;
}

int prof_stamp_monitor(const char *dir)
{
	/* A process id, not a lock, which a fork could leave held for good. */
	static pid_t claimed_by;
	pid_t self = getpid();
	int err;

	if (!dir)
		dir = prof_stamp_default_dir();
	if (!dir ||
	    __atomic_exchange_n(&claimed_by, self, __ATOMIC_ACQ_REL) == self)
		return 0;
	err = start_monitor(dir);
	if (err)
		__atomic_store_n(&claimed_by, 0, __ATOMIC_RELEASE);
	return err;
}

/* Also runs on dlclose(), after which the thread's code is gone. */
static __attribute__((destructor)) void stop_monitor(void)
{
	if (__atomic_load_n(&monitor.owner, __ATOMIC_ACQUIRE) != getpid())
		return;
	sem_post(&monitor.stop);
	pthread_join(monitor.thread, NULL);
}
