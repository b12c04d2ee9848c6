// SPDX-License-Identifier: MIT
/* What the probes need of the machine. */
#include <linux/capability.h>
#include <linux/magic.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "stages/probes.h"

/* CAP_BPF and CAP_PERFMON do not allow finding links by id, to pin them. */
const char *probes_lack_privilege(void)
{
	struct __user_cap_header_struct header = {
		.version = _LINUX_CAPABILITY_VERSION_3,
	};
	struct __user_cap_data_struct data[_LINUX_CAPABILITY_U32S_3] = { 0 };

	if (!syscall(SYS_capget, &header, data) &&
	    data[0].effective & CAP_TO_MASK(CAP_SYS_ADMIN))
		return NULL;
	return "the probes need root (CAP_SYS_ADMIN): use sudo, or time the stages with PROFRING_LATREC_DIR and 'profring latrec'";
}

const char *probes_lack_btf(void)
{
	if (!access("/sys/kernel/btf/vmlinux", R_OK))
		return NULL;
	return "the kernel has no BTF in /sys/kernel/btf/vmlinux: boot one built with CONFIG_DEBUG_INFO_BTF=y, or time the stages with PROFRING_LATREC_DIR and 'profring latrec'";
}

const char *probes_lack_bpffs(void)
{
	struct statfs fs;

	if (!statfs(BPFFS_DIR, &fs) && (uint32_t)fs.f_type == BPF_FS_MAGIC)
		return NULL;
	return "bpffs is not mounted: run 'sudo mount -t bpf bpf " BPFFS_DIR
	       "'";
}
