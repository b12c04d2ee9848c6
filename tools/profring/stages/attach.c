// SPDX-License-Identifier: MIT
/* Loads the probes, attaches them, and pins them so that they outlive us. */
#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include <profring/schema.h>

#include "cli.h"
#include "stages.skel.h"
#include "stages/probes.h"

static int print_all(enum libbpf_print_level level, const char *fmt,
		     va_list args)
{
	return level == LIBBPF_DEBUG ? 0 : vfprintf(stderr, fmt, args);
}

static int load(struct prof_probes *probes,
		const struct probes_options *options)
{
	uint32_t histograms = options->streams * PROF_STAGES;
	int err;

	bpf_map__set_max_entries(probes->maps.prof_stages, histograms);
	bpf_map__set_max_entries(probes->maps.prof_fine, histograms);
	bpf_map__set_max_entries(probes->maps.prof_streams, options->streams);
	bpf_map__set_max_entries(probes->maps.prof_journeys,
				 options->in_flight);
	err = prof_probes__load(probes);
	if (err == -EPERM)
		return cli_error(
			"the kernel forbids BPF here (lockdown, or a container): run on the host, or " PROBES_INSTEAD);
	if (err)
		return cli_errno(err, "cannot load the probes (try --verbose)");
	return CLI_OK;
}

static int attach_usdt(const struct bpf_program *program, const char *path,
		       const char *provider, const char *name)
{
	struct bpf_link *link;

	link = bpf_program__attach_usdt(program, -1, path, provider, name,
					NULL);
	if (!link)
		return -errno;
	/* Destroying it would disable the probe, pinned or not. */
	bpf_link__disconnect(link);
	bpf_link__destroy(link);
	return 0;
}

/*
 * The sampling period goes first and the start of a buffer's journey last, so
 * that a running process is never traced in full, nor a journey in part.
 */
static int attach_probes(struct prof_probes *probes, const char *path,
			 const struct probes_options *options)
{
	const uint32_t every = options->sample_every;
	const struct {
		const struct bpf_program *program;
		const char *name;
	} points[] = {
		{ probes->progs.prof_event, "event" },
		{ probes->progs.prof_cut, "cut" },
		{ probes->progs.prof_doorbell, "doorbell" },
		{ probes->progs.prof_step, "step" },
		{ probes->progs.prof_peek, "peek" },
	};
	unsigned int i;
	char name[8];
	int err = 0;

	for (i = 0; !err && every > 1 && i < PROF_SAMPLE_BITS; i++) {
		snprintf(name, sizeof(name), "bit%u", i);
		if (every & 1U << i)
			err = attach_usdt(probes->progs.prof_sample, path,
					  "profring_sample", name);
	}
	if (!err && options->thin) {
		err = attach_usdt(probes->progs.prof_sample, path,
				  "profring_sample", "thin");
		/* The first release's library times all that it samples. */
		if (err == -ENOENT)
			err = 0;
	}
	for (i = 0; !err && i < ARRAY_SIZE(points); i++)
		err = attach_usdt(points[i].program, path, "profring",
				  points[i].name);
	return err;
}

static bool same_file(const char *a, const char *b)
{
	struct stat left, right;

	return !stat(a, &left) && !stat(b, &right) &&
	       left.st_dev == right.st_dev && left.st_ino == right.st_ino;
}

static int attach_file(struct prof_probes *probes, const char *name,
		       const struct probes_options *options)
{
	char path[PATH_MAX];
	struct stat file;
	int err;

	if (!realpath(name, path) || stat(path, &file))
		return cli_errno(errno, "%s", name);
	/* libbpf would wait on a FIFO, and signals are blocked. */
	err = S_ISREG(file.st_mode) ? attach_probes(probes, path, options) :
				      -EBADF;
	if (err == -ENOENT)
		return cli_error("%s has no probes: name a libprofring.so, or a program that links libprofring.a",
				 name);
	if (err == -EBADF || err == -LIBBPF_ERRNO__LIBELF)
		return cli_error("%s is not a program or library of this machine",
				 name);
	if (err)
		return cli_errno(err, "cannot attach to %s (try --verbose)",
				 name);
	cli_note("attached to %s", path);
	return CLI_OK;
}

static int attach_files(struct prof_probes *probes,
			const struct probes_options *options)
{
	Dl_info library;
	size_t i, j;
	int status;

	/* Not a function, whose address may be this program's stub for it. */
	if (!dladdr(prof_verdict_name(PROF_VERDICT_COMPLETE), &library))
		return cli_error("cannot find the file of libprofring");
	status = attach_file(probes, library.dli_fname, options);

	/* A file that was attached twice would count its events twice. */
	for (i = 0; !status && i < options->nr_binaries; i++) {
		const char *name = options->binaries[i];
		bool seen = same_file(name, library.dli_fname);

		for (j = 0; j < i; j++)
			seen |= same_file(name, options->binaries[j]);
		if (!seen)
			status = attach_file(probes, name, options);
	}
	return status;
}

static int attach_module(struct prof_probes *probes, uint32_t *attached)
{
	probes->links.prof_kdoorbell =
		bpf_program__attach(probes->progs.prof_kdoorbell);
	*attached = !!probes->links.prof_kdoorbell;
	if (*attached)
		cli_note("attached to the module");
	else if (errno == ENOENT)
		cli_note("the module is not loaded; its doorbells are not timed");
	else
		return cli_errno(errno, "cannot attach to the module");
	return CLI_OK;
}

/*
 * libbpf hides the kernel's links under a USDT link, so find them by id.
 * Returns how many @program has, or a negative errno.
 */
static int pin_links(const struct bpf_program *program)
{
	struct bpf_prog_info info = { 0 };
	uint32_t size = sizeof(info), id = 0;
	char path[sizeof(PIN_DIR) + 20];
	int err, count = 0;

	err = bpf_obj_get_info_by_fd(bpf_program__fd(program), &info, &size);
	while (!err && !bpf_link_get_next_id(id, &id)) {
		struct bpf_link_info link_info = { 0 };
		int link = bpf_link_get_fd_by_id(id);

		/* Another's link may be going, or not yet whole. */
		if (link == -ENOENT || link == -EAGAIN)
			continue;
		if (link < 0)
			return link;
		size = sizeof(link_info);
		if (!bpf_obj_get_info_by_fd(link, &link_info, &size) &&
		    link_info.prog_id == info.id) {
			snprintf(path, sizeof(path), PIN_DIR "/link_%u", id);
			err = bpf_obj_pin(link, path);
			count++;
		}
		close(link);
	}
	return err ?: count;
}

static int pin_programs(struct prof_probes *probes)
{
	struct bpf_program *program;
	int err;

	bpf_object__for_each_program(program, probes->obj) {
		int links = pin_links(program);

		if (links < 0)
			return cli_errno(links, "cannot pin the probes' links");
		/* libbpf has used an ioctl, whose effect would end with us. */
		if (!links && program == probes->progs.prof_peek)
			return cli_error("the probes need Linux 5.15 or later: " PROBES_INSTEAD);
	}
	err = bpf_object__pin_programs(probes->obj, PIN_DIR);
	return err ? cli_errno(err, "cannot pin the programs") : CLI_OK;
}

/* Readers open prof_state first, so it is pinned last. */
static int pin_maps(struct prof_probes *probes,
		    const struct prof_state_value *state)
{
	struct bpf_map *const maps[] = {
		probes->maps.prof_stages,
		probes->maps.prof_fine,
		probes->maps.prof_streams,
		probes->maps.prof_state,
	};
	char path[sizeof(PIN_DIR) + BPF_OBJ_NAME_LEN];
	uint32_t zero = 0;
	size_t i;
	int err;

	err = bpf_map__update_elem(probes->maps.prof_state, &zero, sizeof(zero),
				   state, sizeof(*state), BPF_ANY);
	for (i = 0; !err && i < ARRAY_SIZE(maps); i++) {
		snprintf(path, sizeof(path), PIN_DIR "/%s",
			 bpf_map__name(maps[i]));
		err = bpf_map__pin(maps[i], path);
	}
	return err ? cli_errno(err, "cannot pin the maps") : CLI_OK;
}

static int start(const struct probes_options *options)
{
	struct prof_state_value state = {
		.sample_every = options->sample_every,
	};
	struct prof_probes *probes = prof_probes__open();
	int status;

	if (!probes)
		return cli_errno(errno, "cannot open the probes");
	status = load(probes, options);
	status = status ?: attach_module(probes, &state.module_doorbells);
	status = status ?: attach_files(probes, options);
	status = status ?: pin_programs(probes);
	status = status ?: pin_maps(probes, &state);
	prof_probes__destroy(probes);
	return status;
}

int probes_start(const struct probes_options *options)
{
	const char *lack = probes_lack_privilege();
	sigset_t all, old;
	int status;

	lack = lack ?: probes_lack_kernel();
	lack = lack ?: probes_lack_btf();
	lack = lack ?: probes_lack_bpffs();
	if (lack)
		return cli_error("%s", lack);
	libbpf_set_print(options->verbose ? print_all : NULL);

	/* An interrupt must not leave half of the pins behind. */
	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, &old);
	if (!mkdir(PIN_DIR, 0700)) {
		status = start(options);
		if (status)
			probes_unpin();
	} else if (errno == EEXIST) {
		status =
			cli_error("the probes already run; 'profring stages stop' removes them");
	} else {
		status = cli_errno(errno, "cannot make " PIN_DIR);
	}
	sigprocmask(SIG_SETMASK, &old, NULL);
	return status;
}
