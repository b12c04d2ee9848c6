# SPDX-License-Identifier: GPL-2.0
#
# For a provider's Kbuild to include. It finds our headers, and the exports of
# the module that "make module" or DKMS built.

PROFRING_TOP := $(abspath $(dir $(lastword $(MAKEFILE_LIST)))..)

ccflags-y += -I$(PROFRING_TOP)/uapi -I$(PROFRING_TOP)/kmod/include
KBUILD_EXTRA_SYMBOLS += $(firstword $(wildcard \
	$(PROFRING_TOP)/build/module/host/Module.symvers \
	/var/lib/dkms/profring/kernel-$(KERNELRELEASE)-*/Module.symvers))
