// SPDX-License-Identifier: MIT
/* What the probes need of the machine. */
#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "stages/probes.h"

const char *probes_lack_build(void)
{
	return NULL;
}

/* Cookies came with the perf links that are pinned, and after all else. */
const char *probes_lack_kernel(void)
{
	if (probes_lack_privilege() ||
	    libbpf_probe_bpf_helper(BPF_PROG_TYPE_KPROBE,
				    BPF_FUNC_get_attach_cookie, NULL))
		return NULL;
	return "this kernel lacks the BPF links and cookies of Linux 5.15: use a later one, or " PROBES_INSTEAD;
}

/*
 * Pinning finds links by id, which CAP_BPF and CAP_PERFMON do not allow, nor a
 * user namespace's CAP_SYS_ADMIN. So try that.
 */
const char *probes_lack_privilege(void)
{
	uint32_t id;
	int err = bpf_link_get_next_id(0, &id);

	if (!err || err == -ENOENT)
		return NULL;
	return "the probes need root (CAP_SYS_ADMIN): use sudo, outside any container that forbids BPF, or " PROBES_INSTEAD;
}

const char *probes_lack_btf(void)
{
	if (!access("/sys/kernel/btf/vmlinux", R_OK))
		return NULL;
	return "the kernel has no BTF in /sys/kernel/btf/vmlinux: boot one built with CONFIG_DEBUG_INFO_BTF=y, or " PROBES_INSTEAD;
}

const char *probes_lack_bpffs(void)
{
	struct statfs fs;

	if (!statfs(BPFFS_DIR, &fs) && (uint32_t)fs.f_type == BPF_FS_MAGIC)
		return NULL;
	return "bpffs is not mounted: run 'sudo mount -t bpf bpf " BPFFS_DIR
	       "'";
}
