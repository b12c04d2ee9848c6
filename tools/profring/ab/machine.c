// SPDX-License-Identifier: MIT
/* The state of the machine, before and after a comparison. */
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "ab/ab.h"
#include "ab/proc.h"

#define LOOK_NS 200000000
#define QUIET_SHARE 0.1
#define FEWEST_TICKS 200
#define CPU_PATH "/sys/devices/system/cpu/"

bool ab_parse_cpus(const char *list, cpu_set_t *cpus)
{
	unsigned long first, last;
	char *end;

	CPU_ZERO(cpus);
	do {
		first = strtoul(list, &end, 10);
		last = first;
		if (end != list && *end == '-') {
			list = end + 1;
			last = strtoul(list, &end, 10);
		}
		if (end == list || first > last || last >= CPU_SETSIZE)
			return false;
		while (first <= last)
			CPU_SET(first++, cpus);
		list = end + 1;
	} while (*end == ',');
	return !*end;
}

static json_t *list_cpus(const cpu_set_t *cpus)
{
	json_t *list = json_array();
	int cpu;

	for (cpu = 0; cpu < CPU_SETSIZE; cpu++)
		if (CPU_ISSET(cpu, cpus))
			json_array_append_new(list, json_integer(cpu));
	return list;
}

/* Adds the text of each file that matches, under its path below @folder. */
static void read_files(json_t *into, const char *folder, const char *pattern)
{
	size_t i, skip = strlen(folder);
	char path[PATH_MAX], text[256];
	glob_t found;

	snprintf(path, sizeof(path), "%s%s", folder, pattern);
	if (glob(path, GLOB_BRACE, NULL, &found))
		return;
	for (i = 0; i < found.gl_pathc; i++)
		if (proc_read(text, sizeof(text), "%s", found.gl_pathv[i]))
			json_object_set_new(into, found.gl_pathv[i] + skip,
					    prof_text_json(text, sizeof(text)));
	globfree(&found);
}

static json_t *read_settings(void)
{
	json_t *policy = json_object(), *online = json_object();
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	sched_getaffinity(0, sizeof(cpus), &cpus);
	read_files(policy, CPU_PATH,
		   "cpufreq/policy*/scaling_{governor,min_freq,max_freq}");
	read_files(policy, CPU_PATH, "{cpufreq/boost,intel_pstate/no_turbo}");
	read_files(online, CPU_PATH, "{online,isolated}");
	return json_pack("{sososo}", "affinity", list_cpus(&cpus),
			 "frequency_policy", policy, "cpus", online);
}

/* The hottest sensor's degrees Celsius, or null if there is none. */
static json_t *read_temperature(void)
{
	json_t *sensors = json_object(), *value;
	double hottest = 0;
	const char *key;

	read_files(sensors, "/sys/class/",
		   "{thermal/thermal_zone*/temp,hwmon/hwmon*/temp*_input}");
	json_object_foreach(sensors, key, value) {
		double celsius = strtod(json_string_value(value), NULL) / 1000;

		if (celsius > hottest)
			hottest = celsius;
	}
	json_decref(sensors);
	return hottest > 0 ? json_real(hottest) : json_null();
}

static double ticks_used(int who)
{
	struct rusage use;

	getrusage(who, &use);
	return ((double)(use.ru_utime.tv_sec + use.ru_stime.tv_sec) +
		(double)(use.ru_utime.tv_usec + use.ru_stime.tv_usec) / 1e6) *
	       (double)sysconf(_SC_CLK_TCK);
}

static struct ab_ticks read_ticks(const cpu_set_t *cpus)
{
	enum {
		IDLE = 3,
		IOWAIT = 4,
		COLUMNS = 8
	};
	FILE *stat = fopen("/proc/stat", "re");
	struct ab_ticks ticks = { .ours = ticks_used(RUSAGE_SELF) +
					  ticks_used(RUSAGE_CHILDREN) };
	char line[512], *next;
	int i;

	while (stat && fgets(line, sizeof(line), stat) &&
	       !strncmp(line, "cpu", 3)) {
		if (line[3] == ' ' ||
		    !CPU_ISSET(strtoul(line + 3, &next, 10), cpus))
			continue;
		for (i = 0; i < COLUMNS; i++) {
			double count = strtod(next, &next);

			ticks.all += count;
			if (i == IDLE || i == IOWAIT)
				ticks.idle += count;
		}
	}
	if (stat)
		fclose(stat);
	return ticks;
}

static double busy_share(struct ab *ab)
{
	struct ab_ticks before = read_ticks(&ab->cpus), after;

	ab_pause(ab, LOOK_NS);
	after = read_ticks(&ab->cpus);
	if (after.all <= before.all)
		return 1;
	return 1 - (after.idle - before.idle) / (after.all - before.all);
}

static json_t *read_processor(void)
{
	char text[4096], *name;

	if (!proc_read(text, sizeof(text), "/proc/cpuinfo"))
		return json_null();
	name = strstr(text, "model name\t: ");
	if (!name)
		return json_null();
	name = strchr(name, ':') + 2;
	return prof_text_json(name, strcspn(name, "\n"));
}

static json_t *identify(struct ab *ab)
{
	struct utsname system;
	char boot[64] = "";

	uname(&system);
	proc_read(boot, sizeof(boot), "/proc/sys/kernel/random/boot_id");
	return json_pack("{sssssssososo}", "boot_id", boot, "kernel",
			 system.release, "architecture", system.machine,
			 "processor", read_processor(), "pinned_to",
			 list_cpus(&ab->cpus), "before", read_settings());
}

json_t *ab_machine_settle(struct ab *ab)
{
	json_t *machine, *celsius = json_null();
	bool quiet, cool;
	uint64_t waited = 0;
	double busy;

	do {
		busy = busy_share(ab);
		json_decref(celsius);
		celsius = read_temperature();
		quiet = busy <= QUIET_SHARE;
		cool = json_number_value(celsius) <= ab->cool_celsius;
		waited += LOOK_NS;
	} while (!(quiet && cool) && waited < ab->settle_ns && !ab->signal);

	if (!quiet)
		cli_note("the machine is still %.0f%% busy; expect noise",
			 100 * busy);
	if (!cool)
		cli_note("the machine is still at %.0f C; it may throttle",
			 json_number_value(celsius));
	ab->ticks = read_ticks(&ab->cpus);
	machine = identify(ab);
	json_object_update_new(machine, json_pack("{sbsfsoso}", "quiet", quiet,
						  "busy_share", busy, "cool",
						  json_is_null(celsius) ?
							  json_null() :
							  json_boolean(cool),
						  "celsius", celsius));
	return machine;
}

/* The share of the CPUs that went to other work while the arms ran. */
static json_t *others_share(struct ab *ab)
{
	struct ab_ticks now = read_ticks(&ab->cpus);
	double all = now.all - ab->ticks.all, share;

	if (all < FEWEST_TICKS)
		return json_null();
	share = 1 -
		(now.idle - ab->ticks.idle + now.ours - ab->ticks.ours) / all;
	if (share > QUIET_SHARE)
		cli_note("other work took %.0f%% of the CPUs meanwhile; expect noise",
			 100 * share);
	return json_real(share > 0 ? share : 0);
}

const char *ab_machine_recheck(struct ab *ab)
{
	json_t *after = read_settings(), *value;
	const char *key;

	json_object_set_new(ab->machine, "after", after);
	json_object_set_new(ab->machine, "others_share", others_share(ab));
	json_object_foreach(json_object_get(ab->machine, "before"), key, value)
		if (!json_equal(value, json_object_get(after, key)))
			return key;
	return NULL;
}
