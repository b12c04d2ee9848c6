# SPDX-License-Identifier: MIT
#
# The modules that only selftests load, from build/test-modules/KERNEL.

TEST_MODULE_SOURCES := $(wildcard tests/selftests/modules/*)

build/test-modules/%/built: build/module/%/built $(TEST_MODULE_SOURCES)
	$(call say,KBUILD,$(@D))
	$(Q)tools/vm/kbuild.sh $* $(@D) uapi kmod/include kmod/compat.h \
		$(TEST_MODULE_SOURCES) -- $(MODULE_FLAGS) \
		KBUILD_EXTRA_SYMBOLS=$(abspath build/module/$*/Module.symvers)
	@touch $@

$(foreach kernel,$(KERNELS), \
	$(eval check-selftests-$(kernel): build/test-modules/$(kernel)/built))

.PHONY: fuzz-module check-module-kept
fuzz-module: export FUZZ_SECONDS := $(FUZZ_SECONDS)
fuzz-module: export FUZZ_SEED ?= 1
fuzz-module: guest-debug build/test-modules/debug/built \
		$(O)/selftests/module_fuzz ## Fuzz the module in the debug guest [FUZZ_SECONDS=120 FUZZ_SEED=1]
	@VM_KERNEL=debug VM_TIMEOUT=$$((FUZZ_SECONDS + 600)) \
		VM_FILES='$(O)/selftests/module_fuzz build/test-modules/debug/mock_provider.ko' \
		VM_CMD="insmod /modules/profring.ko max_bytes=48M max_streams=24 && \
			insmod /modules/profring_sim.ko && insmod /in/mock_provider.ko && \
			FUZZ_SECONDS=$$FUZZ_SECONDS FUZZ_SEED=$$FUZZ_SEED module_fuzz && \
			rmmod mock_provider profring_sim profring" tools/vm/run.sh

# No selftest, since it leaves a module that cannot be unloaded.
check-module-kept: guest-6.12 build/test-modules/6.12/built \
		$(O)/selftests/helpers/kept_for_good
	$(call tap,module-kept,300,env VM_KERNEL=6.12 VM_CMD=kept_for_good \
		VM_RESULTS=build/selftest-logs/kept \
		VM_FILES='$(O)/selftests/helpers/kept_for_good \
		build/test-modules/6.12/mock_provider.ko' tools/vm/run.sh)

FULL_CHECKS += check-module-kept
