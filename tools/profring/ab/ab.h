/* SPDX-License-Identifier: MIT */
/*
 * profring ab: paired comparison of commands.
 *
 * One run of one arm gives a sample, a JSON object that each step adds to:
 * launch.c its wall and CPU time, threads.c its threads, and proof.c the
 * library's evidence and the arm's own result.
 */
#ifndef PROFRING_AB_H
#define PROFRING_AB_H

#include <limits.h>
#include <sched.h>

#include "cli.h"

#define AB_MAX_ARMS 32
#define AB_MAX_CLAIMS 32
#define AB_MAX_PAIRS 128
#define AB_NAME_MAX 64

enum ab_relation {
	AB_AT_LEAST,
	AB_AT_MOST,
	AB_EQUAL,
	AB_OVER,
	AB_UNDER
};

/* Something that must be true of every run of an arm. */
struct ab_claim {
	char key[AB_NAME_MAX];
	enum ab_relation relation;
	char value[256];
};

struct ab_arm {
	char name[AB_NAME_MAX];
	const char *command;
	bool control; /* must prove that profiling was off */
	bool peer; /* does not use the library, and vouches for itself */
	struct ab_claim claims[AB_MAX_CLAIMS];
	unsigned int claim_count;

	json_t *samples; /* one for each repeat */
	unsigned int retries;
	bool unproven;
	char reason[1024]; /* why its last run was refused */
};

struct ab_pair {
	struct ab_arm *arm, *over;
};

/* This invocation's folder. See workdir.c. */
struct ab_workdir {
	char evidence[PATH_MAX], result[PATH_MAX], output[PATH_MAX];
	char name[32];
	int parent, started;
	unsigned int stale_results, stale_processes;
};

/* Time on the chosen CPUs, and this process's and its arms' part of it. */
struct ab_ticks {
	double all, idle, ours;
};

struct ab {
	struct ab_arm arms[AB_MAX_ARMS];
	struct ab_pair pairs[AB_MAX_PAIRS];
	unsigned int arm_count, pair_count;
	unsigned int repeats, warmups, retries;
	uint64_t timeout_ns, settle_ns, interval_ns;
	unsigned int cool_celsius;
	cpu_set_t cpus; /* where every thread of every arm must stay */
	bool json;

	struct ab_workdir dir;
	json_t *binaries; /* paths, as keys */
	json_t *order; /* for each repeat, the arms' names as they ran */
	json_t *machine;
	struct ab_ticks ticks; /* before the first arm */
	unsigned int ended_processes; /* left running by an arm */
	int signal; /* that asked us to stop */
};

/* schedule.c. Returns the exit status; only a failure to run counts. */
int ab_measure(struct ab *ab);

/* launch.c */
void ab_become_reaper(void);
/* Sleeps, and returns false if a signal asks us to stop. */
bool ab_pause(struct ab *ab, uint64_t ns);
bool ab_launch(struct ab *ab, struct ab_arm *arm, json_t *sample);

/* threads.c */
struct ab_census {
	struct ab *ab;
	json_t *processes, *threads;
	int strayed; /* a thread that left its CPUs, or 0 */
};

void ab_census_start(struct ab_census *census, struct ab *ab);
void ab_census_take(struct ab_census *census);
void ab_census_finish(struct ab_census *census, json_t *sample, double cpu_ns);

/* proof.c. ab_refuse() sets the arm's reason and returns false. */
__printf(2, 3) bool ab_refuse(struct ab_arm *arm, const char *fmt, ...);
bool ab_add_claim(struct ab_arm *arm, const char *text);
void ab_claim_label(struct ab_arm *arm);
bool ab_prove(struct ab *ab, struct ab_arm *arm, json_t *sample);

/* evidence.c */
json_t *ab_read_evidence(const char *path, json_t *binaries);

/* workdir.c */
int ab_workdir_open(struct ab_workdir *dir);
void ab_workdir_note(struct ab_workdir *dir, int pid, uint64_t start);
void ab_workdir_reset(struct ab_workdir *dir);
void ab_workdir_close(struct ab_workdir *dir);

/* machine.c */
json_t *ab_machine_settle(struct ab *ab);
/* Returns the name of a setting that differs from before, or NULL. */
const char *ab_machine_recheck(struct ab *ab);
bool ab_parse_cpus(const char *list, cpu_set_t *cpus);

/* summary.c, print.c */
json_t *ab_summarise(struct ab *ab);
void ab_print(json_t *summary);

#endif
