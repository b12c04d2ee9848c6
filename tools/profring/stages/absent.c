// SPDX-License-Identifier: MIT
/* Stands in for all that needs libbpf, in a build without the probes. */
#include <errno.h>

#include "cli.h"
#include "stages/probes.h"

const char *probes_lack_build(void)
{
	return "this command was built without the probes, because " PROBES_LACK
	       ": build it with libbpf 1.0 or later, clang, llvm-strip and bpftool, or " PROBES_INSTEAD;
}

const char *probes_lack_kernel(void)
{
	return probes_lack_build();
}

const char *probes_lack_privilege(void)
{
	return probes_lack_build();
}

const char *probes_lack_btf(void)
{
	return probes_lack_build();
}

const char *probes_lack_bpffs(void)
{
	return probes_lack_build();
}

int probes_start(const struct probes_options *options)
{
	return cli_error("%s", probes_lack_build());
}

int probes_stop(void)
{
	return cli_error("%s", probes_lack_build());
}

int probes_read(struct prof_timings *timings, struct probes_state *state)
{
	return -ENOPKG;
}

int probes_read_buckets(uint64_t stream,
			struct prof_fine_value fine[PROF_JOURNEY_POINTS])
{
	return -ENOPKG;
}

int probes_clear(void)
{
	return -ENOPKG;
}
