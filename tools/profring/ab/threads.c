// SPDX-License-Identifier: MIT
/*
 * CPU time by thread and role. /proc forgets a thread as it exits, so the
 * arm's threads are looked at periodically. The total comes from the kernel's
 * own accounting, and what the looks missed is shown as unattributed.
 */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "ab/ab.h"
#include "ab/proc.h"

void ab_census_start(struct ab_census *census, struct ab *ab)
{
	*census = (struct ab_census){ .ab = ab,
				      .processes = json_object(),
				      .threads = json_object() };
}

static void note_process(struct ab_census *census,
			 const struct proc_thread *thread, const char *key)
{
	char link[64], path[PATH_MAX];
	ssize_t length;

	if (!json_object_get(census->processes, key)) {
		json_object_set_new(census->processes, key, json_true());
		ab_workdir_note(&census->ab->dir, thread->pid, thread->start);
	}
	snprintf(link, sizeof(link), "/proc/%d/exe", thread->pid);
	length = readlink(link, path, sizeof(path) - 1);
	if (length <= 0)
		return;
	path[length] = '\0';
	json_object_set_new_nocheck(census->ab->binaries, path, json_true());
}

static bool has_strayed(int tid, const cpu_set_t *allowed)
{
	cpu_set_t cpus;

	if (sched_getaffinity(tid, sizeof(cpus), &cpus))
		return false;
	CPU_OR(&cpus, &cpus, allowed);
	return !CPU_EQUAL(&cpus, allowed);
}

static void note_thread(const struct proc_thread *thread, void *context)
{
	struct ab_census *census = context;
	json_int_t looks;
	char key[64];

	snprintf(key, sizeof(key), "%d %d %" PRIu64, thread->pid, thread->tid,
		 thread->start);
	if (thread->pid == thread->tid)
		note_process(census, thread, key);
	looks = json_integer_value(json_object_get(json_object_get(census->threads,
								   key),
						   "looks"));
	/* At the first look, a new child may not have pinned itself yet. */
	if (looks && has_strayed(thread->tid, &census->ab->cpus))
		census->strayed = thread->tid;
	json_object_set_new(census->threads, key,
			    json_pack("{sisisIsosIsf}", "pid", thread->pid,
				      "tid", thread->tid, "start_ticks",
				      (json_int_t)thread->start, "name",
				      prof_text_json(thread->name, SIZE_MAX),
				      "looks", looks + 1, "cpu_ns",
				      (double)thread->cpu_ns));
}

void ab_census_take(struct ab_census *census)
{
	proc_walk(getpid(), note_thread, census);
}

/* "worker-12" and "worker-3" both play the role "worker". */
static void add_to_role(json_t *roles, const char *name, double cpu_ns)
{
	size_t length = strlen(name);
	char role[128];

	while (length && strchr("0123456789-_/:#. ", name[length - 1]))
		length--;
	if (!length)
		length = strlen(name);
	snprintf(role, sizeof(role), "%.*s", (int)length, name);
	cpu_ns += json_number_value(json_object_get(roles, role));
	json_object_set_new(roles, role, json_real(cpu_ns));
}

void ab_census_finish(struct ab_census *census, json_t *sample, double cpu_ns)
{
	json_t *threads = json_array(), *roles = json_object(), *thread;
	const char *key;

	json_object_foreach(census->threads, key, thread) {
		double ns = json_real_value(json_object_get(thread, "cpu_ns"));
		bool once = json_integer_value(json_object_get(thread,
							       "looks")) == 1;

		json_object_set_new(thread, "seen_once", json_boolean(once));
		json_array_append(threads, thread);
		if (once) {
			json_object_set_new(thread, "cpu_ns", json_null());
			continue;
		}
		add_to_role(roles,
			    json_string_value(json_object_get(thread, "name")),
			    ns);
		cpu_ns -= ns;
	}
	json_object_set_new(roles, "(unattributed)",
			    json_real(cpu_ns > 0 ? cpu_ns : 0));
	json_object_set_new(sample, "threads", threads);
	json_object_set_new(sample, "cpu_ns_by_role", roles);
	json_decref(census->threads);
	json_decref(census->processes);
}
