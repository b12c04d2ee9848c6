// SPDX-License-Identifier: MIT
#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "../adapters/preload/preload.h"
#include "cli.h"
#include "record/adapters.h"

/* Adapters lie in a folder beside the library that this command has loaded. */
static int find(char *path, const char *file, const char *needs)
{
	char folder[PATH_MAX];
	Dl_info library;

	if (!dladdr(dlsym(RTLD_NEXT, "prof_last_error"), &library) ||
	    !realpath(library.dli_fname, folder))
		return cli_error("cannot find libprofring's own folder");
	*strrchr(folder, '/') = '\0';
	if (snprintf(path, PATH_MAX, "%s/profring/%s", folder, file) >=
	    PATH_MAX)
		return cli_errno(ENAMETOOLONG, "cannot use %s", folder);
	if (access(path, R_OK))
		return cli_error("this profring was built without %s: build it again where %s",
				 path, needs);
	return CLI_OK;
}

static int set(const char *variable, const char *value, bool replace)
{
	return setenv(variable, value, replace) ?
		       cli_errno(errno, "cannot set %s", variable) :
		       CLI_OK;
}

/* Sets a list of two parts, either of which may be null or empty. */
static int set_list(const char *variable, const char *first, const char *second)
{
	char *list;
	int status;

	if (!first || !*first)
		return set(variable, second ?: "", true);
	if (!second || !*second)
		return set(variable, first, true);
	if (asprintf(&list, "%s:%s", first, second) < 0)
		return cli_errno(ENOMEM, "cannot set %s", variable);
	status = set(variable, list, true);
	free(list);
	return status;
}

int adapters_use_nvtx(void)
{
	char path[PATH_MAX] = "";

	if (find(path, "libprofring-nvtx.so",
		 "NVTX's headers are installed, or name their folder with NVTX_INCLUDE"))
		return CLI_FAILED;
	return set("NVTX_INJECTION64_PATH", path, true);
}

/* After the user's own, of which a sanitizer's must come first. */
static int preload_libomp(const char *preload)
{
	char ours[PATH_MAX + sizeof(PRELOAD_RUNTIME)];

	if (!dlopen(PRELOAD_RUNTIME, RTLD_LAZY)) {
		cli_note("code built by gcc is not recorded, as that needs libomp: %s",
			 dlerror());
		return CLI_OK;
	}
	snprintf(ours, sizeof(ours), "%s:%s", preload, PRELOAD_RUNTIME);
	/* ASan refuses to start behind any library; libomp remarks on old calls. */
	return set_list("LD_PRELOAD", getenv("LD_PRELOAD"), ours) ||
	       set_list("ASAN_OPTIONS", "verify_asan_link_order=0",
			getenv("ASAN_OPTIONS")) ||
	       set("KMP_WARNINGS", "false", false);
}

int adapters_use_openmp(void)
{
	const char *needs =
		"libomp's omp-tools.h is installed, or name its folder with OMPT_INCLUDE";
	char tool[PATH_MAX] = "", preload[PATH_MAX] = "";

	if (find(tool, "libprofring-openmp.so", needs) ||
	    find(preload, PRELOAD_FILE, needs))
		return CLI_FAILED;
	if (strpbrk(tool, ": "))
		return cli_error("the loader cannot be given a path with a space or a colon: %s",
				 tool);
	return set("OMP_TOOL", "enabled", true) ||
	       set_list("OMP_TOOL_LIBRARIES", tool,
			getenv("OMP_TOOL_LIBRARIES")) ||
	       preload_libomp(preload);
}
