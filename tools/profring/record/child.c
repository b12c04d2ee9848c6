// SPDX-License-Identifier: MIT
#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli.h"
#include "record/child.h"

#define QUIET_MS 1000

/* Returns 0, or the errno that running @file would give. */
static int why_not_run(const char *file)
{
	struct stat status;

	if (access(file, X_OK) || stat(file, &status))
		return errno;
	return S_ISREG(status.st_mode) ? 0 : EACCES;
}

static bool on_path(const char *name, const char *path)
{
	char file[PATH_MAX];

	do {
		int length = (int)strcspn(path, ":");

		/* An empty entry is the current folder. */
		snprintf(file, sizeof(file), "%.*s%s%s", length, path,
			 length ? "/" : "", name);
		if (!why_not_run(file))
			return true;
		path += length;
	} while (*path++);
	return false;
}

int child_check(const char *name)
{
	int err = 0;

	if (strchr(name, '/'))
		err = why_not_run(name);
	else if (!on_path(name, getenv("PATH") ?: "/bin:/usr/bin"))
		err = ENOENT;
	return err ? cli_errno(err, "cannot run %s", name) : CLI_OK;
}

static int start(char **argv, const sigset_t *mask, pid_t *pid)
{
	posix_spawnattr_t attributes;
	int err = posix_spawnattr_init(&attributes);

	if (err)
		return err;
	posix_spawnattr_setsigmask(&attributes, mask);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
	err = posix_spawnp(pid, argv[0], NULL, &attributes, argv, environ);
	posix_spawnattr_destroy(&attributes);
	return err;
}

/* Serves the streams once. False on a timeout; else @info has any signal. */
static bool serve(struct parent *parent, int signals, int timeout_ms,
		  struct signalfd_siginfo *info)
{
	struct pollfd fds[] = { { signals, POLLIN, 0 },
				{ parent->poll_fd, POLLIN, 0 } };
	int ready = poll(fds, ARRAY_SIZE(fds), timeout_ms);

	parent_step(parent);
	if (read(signals, info, sizeof(*info)) < 0 ||
	    info->ssi_signo == SIGCHLD)
		info->ssi_signo = 0;
	return ready;
}

/* A terminal signals the program too, but its hang-up only a session's leader. */
static bool has_reached_program(const struct signalfd_siginfo *info)
{
	return info->ssi_code == SI_KERNEL &&
	       (info->ssi_signo != SIGHUP || getsid(0) != getpid());
}

static int await_program(struct parent *parent, int signals, pid_t pid,
			 const char *name)
{
	struct signalfd_siginfo info;
	int status = 0;

	while (!waitpid(pid, &status, WNOHANG)) {
		serve(parent, signals, -1, &info);
		if (info.ssi_signo && !has_reached_program(&info))
			kill(pid, (int)info.ssi_signo);
	}
	if (!WIFSIGNALED(status))
		return WEXITSTATUS(status);
	cli_note("%s died: %s", name, strsignal(WTERMSIG(status)));
	return 128 + WTERMSIG(status);
}

static void await_streams(struct parent *parent, int signals)
{
	struct signalfd_siginfo info = { 0 };
	int timeout_ms = QUIET_MS;

	parent_step(parent);
	while (parent->open && (timeout_ms > 0 || !info.ssi_signo)) {
		if (serve(parent, signals, timeout_ms, &info))
			continue;
		cli_note("waiting for streams that the program left open: %zu; interrupt to leave them",
			 parent->open);
		timeout_ms = -1;
	}
}

int child_run(char **argv, struct parent *parent)
{
	static const int caught[] = { SIGCHLD, SIGHUP,	SIGINT, SIGQUIT,
				      SIGTERM, SIGUSR1, SIGUSR2 };
	int signals, err, status = -1;
	sigset_t blocked, old;
	pid_t pid;
	size_t i;

	sigemptyset(&blocked);
	for (i = 0; i < ARRAY_SIZE(caught); i++)
		sigaddset(&blocked, caught[i]);
	signal(SIGCHLD, SIG_DFL);
	signals = signalfd(-1, &blocked, SFD_CLOEXEC | SFD_NONBLOCK);
	if (signals < 0) {
		cli_errno(errno, "cannot watch for signals");
		return -1;
	}
	/* A pipeline that has closed must not keep salvage from its work. */
	sigaddset(&blocked, SIGPIPE);
	sigprocmask(SIG_BLOCK, &blocked, &old);
	err = start(argv, &old, &pid);
	if (err) {
		cli_errno(err, "cannot run %s", argv[0]);
	} else {
		status = await_program(parent, signals, pid, argv[0]);
		await_streams(parent, signals);
	}
	close(signals);
	return status;
}
