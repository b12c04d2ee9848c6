# SPDX-License-Identifier: MIT
#
# The kernel modules and the guests.

KERNEL ?= 6.1
KERNELS := 5.10 6.1 6.12 latest debug arm64
KDIR ?= /lib/modules/$(shell uname -r)/build

# What the top-level Kbuild reads.
MODULE_TREE := Kbuild kmod uapi
MODULE_SOURCES := $(shell find $(MODULE_TREE) -type f)
MODULE_FLAGS := $(if $(WERROR),KCFLAGS=-Werror)

.PHONY: module vm $(KERNELS:%=module-%) $(KERNELS:%=guest-%)

module: ## Build the modules in build/module/host, for this kernel or KDIR
	$(Q)tools/vm/kbuild.sh '$(abspath $(KDIR))' build/module/host \
		$(MODULE_TREE) -- $(if $(CROSS_COMPILE),ARCH=$(ARCH) \
		CROSS_COMPILE=$(CROSS_COMPILE))
	@find build/module/host -name '*.ko' | sort

# Changes only when the cache has been made anew.
build/module/%/release: FORCE
	@mkdir -p $(@D)
	$(Q)entry=$$(tools/vm/cache.sh $*) && \
		{ cmp -s "$$entry/release" $@ || cp "$$entry/release" $@; }

build/module/%/built: build/module/%/release $(MODULE_SOURCES)
	$(call say,KBUILD,$(@D))
	$(Q)find $(@D) -name '*.ko' -delete
	$(Q)tools/vm/kbuild.sh $* $(@D) $(MODULE_TREE) -- $(MODULE_FLAGS)
	@touch $@

.PRECIOUS: build/module/%/release
$(KERNELS:%=module-%): module-%: build/module/%/built

# $(call variant_of,KERNEL): the variant whose programs run in that guest.
variant_of = $(if $(filter arm64,$(1)),arm64,plain)

# All that a guest holds.
$(patsubst %,guest-%,$(filter-out arm64,$(KERNELS))): guest-%: module-% all
	@:
guest-arm64: module-arm64
	$(Q)$(MAKE) VARIANT=arm64 all

# $(value) keeps make from expanding what the user typed, and the environment
# carries it past the shell.
unexport CMD FILES QEMU_ARGS HOST
vm: export VM_CMD := $(value CMD)
vm: export VM_FILES := $(value FILES)
vm: export VM_QEMU_ARGS := $(value QEMU_ARGS)
vm: export VM_HOST := $(if $(filter command line,$(origin HOST)),$(value HOST))
vm: ## Run CMD in a guest [KERNEL=5.10|6.1|6.12|latest|debug|arm64 FILES= QEMU_ARGS=]
	$(if $(filter $(KERNEL),$(KERNELS)),, \
		$(error KERNEL=$(KERNEL) is not one of $(KERNELS)))
	@tools/scripts/deps.sh vm $(if $(filter debug arm64,$(KERNEL)),$(KERNEL))
	@$(MAKE) guest-$(KERNEL) >&2
	@VM_KERNEL=$(KERNEL) VM_APPEND='$(APPEND)' VM_MODULES='$(MODULES)' \
		VM_TIMEOUT=$(TIMEOUT) VM_MEMORY=$(MEMORY) VM_CPUS=$(CPUS) \
		VM_ACCEL=$(ACCEL) tools/vm/run.sh

.PHONY: check-probes
check-probes:
	$(call tap,probes,1200,bash tests/packaging/probes.sh)

FULL_CHECKS += check-probes

.PHONY: demo
demo: ## Record the sample through /dev/prof0 in a guest, into build/demo
	@MAKE='$(MAKE)' KERNEL=$(KERNEL) tools/vm/demo.sh $(DEMO_DEVICE)
