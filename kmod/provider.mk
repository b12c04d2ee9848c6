# SPDX-License-Identifier: GPL-2.0
#
# For a provider's Kbuild to include. It finds our headers, and the exports of
# the module that "make module", "make vm" or DKMS built for the same kernel.

PROFRING_TOP := $(abspath $(dir $(lastword $(MAKEFILE_LIST)))..)
PROFRING_BUILT := $(shell grep -lsF 'vermagic=$(KERNELRELEASE) ' \
	$(patsubst %,$(PROFRING_TOP)/build/module/%/kmod/profring.ko,host *))

ccflags-y += -I$(PROFRING_TOP)/uapi -I$(PROFRING_TOP)/kmod/include
# The producer's headers are C11, and older kernels default to C89.
ccflags-y += -std=gnu11 -Wno-declaration-after-statement
KBUILD_EXTRA_SYMBOLS += $(firstword $(wildcard \
	$(PROFRING_BUILT:%/kmod/profring.ko=%/Module.symvers) \
	/var/lib/dkms/profring/kernel-$(KERNELRELEASE)-*/Module.symvers))

# Kbuild reads this file in each of its passes; only modpost needs the exports.
ifneq ($(filter %/Makefile.modpost,$(MAKEFILE_LIST)),)
ifeq ($(strip $(KBUILD_EXTRA_SYMBOLS)),)
$(warning profring.ko has not been built for $(KERNELRELEASE), so its symbols \
	are undefined: run "dkms install" for that kernel, or include this file \
	from a checkout after "make module KDIR=HEADERS")
endif
endif
