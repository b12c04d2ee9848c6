// SPDX-License-Identifier: MIT
/* Runs one arm once, and leaves none of its processes behind. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "ab/ab.h"
#include "ab/proc.h"

#define NS_PER_S 1000000000ULL
#define NS_PER_MS 1000000ULL

static sigset_t awaited, original_mask;

static uint64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * NS_PER_S + now.tv_nsec;
}

static _Noreturn void relay_signals(pid_t reaper)
{
	int status, sig;

	for (;;) {
		sig = sigwaitinfo(&awaited, NULL);
		if (sig > 0 && sig != SIGCHLD)
			kill(reaper, sig);
		if (waitpid(reaper, &status, WNOHANG) == reaper)
			_exit(WIFEXITED(status) ? WEXITSTATUS(status) :
						  CLI_FAILED);
	}
}

/* A blocked signal is kept pending even if it is ignored, as under nohup. */
static void await_unless_ignored(int sig)
{
	struct sigaction action;

	if (sigaction(sig, NULL, &action) || action.sa_handler != SIG_IGN)
		sigaddset(&awaited, sig);
}

/*
 * Goes on in a new process that adopts every orphan below it. All that process
 * can ever have as descendants is what arms started, which is not true of this
 * one: a shell may have passed it children across exec().
 */
void ab_become_reaper(void)
{
	pid_t reaper;

	signal(SIGCHLD, SIG_DFL);
	sigemptyset(&awaited);
	sigaddset(&awaited, SIGCHLD);
	sigaddset(&awaited, SIGTERM);
	await_unless_ignored(SIGINT);
	await_unless_ignored(SIGHUP);
	sigprocmask(SIG_BLOCK, &awaited, &original_mask);
	reaper = fork();
	if (reaper < 0)
		exit(cli_errno(errno, "cannot fork"));
	if (reaper)
		relay_signals(reaper);
	prctl(PR_SET_PDEATHSIG, SIGTERM);
	prctl(PR_SET_CHILD_SUBREAPER, 1);
}

/* A child's exit ends the pause early. */
bool ab_pause(struct ab *ab, uint64_t ns)
{
	struct timespec time = { (time_t)(ns / NS_PER_S),
				 (long)(ns % NS_PER_S) };
	int sig = sigtimedwait(&awaited, NULL, &time);

	if (sig > 0 && sig != SIGCHLD)
		ab->signal = sig;
	return !ab->signal;
}

static _Noreturn void exec_arm(struct ab *ab, struct ab_arm *arm)
{
	int out = open(ab->dir.output,
		       O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
	int in = open("/dev/null", O_RDONLY | O_CLOEXEC);
	struct proc_thread self;

	if (proc_read_thread(getpid(), getpid(), &self))
		ab_workdir_note(&ab->dir, self.pid, self.start);
	setpgid(0, 0);
	sigprocmask(SIG_SETMASK, &original_mask, NULL);
	if (in >= 0 && out >= 0 && dup2(in, 0) == 0 && dup2(out, 1) == 1 &&
	    dup2(out, 2) == 2 &&
	    !sched_setaffinity(0, sizeof(ab->cpus), &ab->cpus) &&
	    !setenv("PROFRING_EVIDENCE", ab->dir.evidence, 1) &&
	    !setenv("PROFRING_AB_RESULT", ab->dir.result, 1))
		execl("/bin/sh", "sh", "-c", arm->command, NULL);
	perror("cannot start the arm");
	_exit(127);
}

/* Leaves it unreaped, so that the last census still finds it. */
static bool has_exited(pid_t pid, siginfo_t *info)
{
	info->si_pid = 0;
	return !waitid(P_PID, pid, info, WEXITED | WNOHANG | WNOWAIT) &&
	       info->si_pid;
}

static bool watch(struct ab *ab, pid_t pid, uint64_t start,
		  struct ab_census *census, siginfo_t *info)
{
	uint64_t next = start + (ab->interval_ns + 3) / 4, now;

	while (!has_exited(pid, info)) {
		now = now_ns();
		if (now - start >= ab->timeout_ns)
			return false;
		if (now >= next) {
			ab_census_take(census);
			next = now + ab->interval_ns;
		}
		if (next - start > ab->timeout_ns)
			next = start + ab->timeout_ns;
		if (!ab_pause(ab, next - now))
			return false;
	}
	return true;
}

/* Returns false if something outlives it, as a set-uid program may. */
static bool end_descendants(struct ab *ab)
{
	uint64_t deadline = now_ns() + 10 * NS_PER_S;
	pid_t reaped;

	ab->ended_processes += proc_kill_descendants(getpid());
	while ((reaped = waitpid(-1, NULL, WNOHANG)) >= 0) {
		if (reaped)
			continue;
		if (now_ns() > deadline)
			return false;
		ab_pause(ab, 10 * NS_PER_MS);
		proc_kill_descendants(getpid());
	}
	return true;
}

static double children_cpu_ns(void)
{
	struct rusage use;

	getrusage(RUSAGE_CHILDREN, &use);
	return (double)(use.ru_utime.tv_sec + use.ru_stime.tv_sec) * 1e9 +
	       (double)(use.ru_utime.tv_usec + use.ru_stime.tv_usec) * 1e3;
}

static bool refuse_exit(struct ab *ab, struct ab_arm *arm, siginfo_t *info)
{
	FILE *output = fopen(ab->dir.output, "re");
	char line[400], last[400] = "";

	while (output && fgets(line, sizeof(line), output))
		if (line[0] != '\n')
			snprintf(last, sizeof(last), ": %.*s",
				 (int)strcspn(line, "\n"), line);
	if (output)
		fclose(output);
	return ab_refuse(arm, "it %s %d%s",
			 info->si_code == CLD_EXITED ? "exited with status" :
						       "was killed by signal",
			 info->si_status, last);
}

bool ab_launch(struct ab *ab, struct ab_arm *arm, json_t *sample)
{
	double wall_ns, cpu_ns = children_cpu_ns();
	struct ab_census census;
	bool exited, ended;
	siginfo_t info;
	uint64_t start;
	pid_t pid;

	ab_workdir_reset(&ab->dir);
	start = now_ns();
	pid = fork();
	if (pid < 0)
		return ab_refuse(arm, "cannot fork: %s", strerror(errno));
	if (!pid)
		exec_arm(ab, arm);

	ab_census_start(&census, ab);
	exited = watch(ab, pid, start, &census, &info);
	wall_ns = (double)(now_ns() - start);
	ab_census_take(&census);
	ended = end_descendants(ab);
	cpu_ns = children_cpu_ns() - cpu_ns;
	ab_census_finish(&census, sample, cpu_ns);
	json_object_set_new(sample, "metrics",
			    json_pack("{sfsf}", "wall_ns", wall_ns, "cpu_ns",
				      cpu_ns));

	if (!exited)
		return ab_refuse(arm, "it ran past the timeout of %g s",
				 (double)ab->timeout_ns / 1e9);
	if (info.si_code != CLD_EXITED || info.si_status)
		return refuse_exit(ab, arm, &info);
	if (!ended)
		return ab_refuse(arm, "it left a process that cannot be ended");
	if (census.strayed)
		return ab_refuse(arm,
				 "its thread %d left the CPUs it was given",
				 census.strayed);
	return true;
}
