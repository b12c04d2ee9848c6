# SPDX-License-Identifier: MIT
#
# The modules that only selftests load, from build/test-modules/KERNEL.

TEST_MODULE_SOURCES := $(wildcard tests/selftests/modules/*)

build/test-modules/%/built: build/module/%/built $(TEST_MODULE_SOURCES)
	$(call say,KBUILD,$(@D))
	$(Q)tools/vm/kbuild.sh $* $(@D) uapi kmod/include kmod/compat.h \
		build/module/$*/kmod/features.h \
		$(TEST_MODULE_SOURCES) -- $(MODULE_FLAGS) \
		KBUILD_EXTRA_SYMBOLS=$(abspath build/module/$*/Module.symvers)
	@touch $@

$(foreach kernel,$(KERNELS), \
	$(eval check-selftests-$(kernel): build/test-modules/$(kernel)/built))

# $(call fuzz_module,KERNEL,SETTINGS,SECONDS): that selftest, for longer.
fuzz_module = SELFTEST_ENV='$(2)' SELFTEST_TIMEOUT=$(3) SELFTEST_GROUP=fuzz-$(1) \
	tests/harness/selftests.sh $(1) $(O) tests/selftests/module_fuzz.c
fuzz_needs = guest-$(1) build/test-modules/$(1)/built $(O)/selftests/module_fuzz

.PHONY: fuzz-module check-removals-6.1 check-removals-debug check-module-kept
fuzz-module: FUZZ_SEED ?= 1
fuzz-module: $(call fuzz_needs,debug) ## Fuzz the module in the debug guest [FUZZ_SECONDS=120 FUZZ_SEED=1]
	@VERBOSE=1 $(call fuzz_module,debug,FUZZ_SECONDS=$(FUZZ_SECONDS) \
		FUZZ_SEED=$(FUZZ_SEED),$$(($(FUZZ_SECONDS) + 600)))

check-removals-6.1: $(call fuzz_needs,6.1)
check-removals-debug: $(call fuzz_needs,debug)
check-removals-6.1 check-removals-debug: check-removals-%:
	@$(call fuzz_module,$*,FUZZ_REMOVALS=1000,3600)

FULL_CHECKS += check-removals-6.1 check-removals-debug

# No selftest, since it leaves a module that cannot be unloaded.
check-module-kept: guest-6.12 build/test-modules/6.12/built \
		$(O)/selftests/helpers/kept_for_good
	$(call tap,module-kept,300,env VM_KERNEL=6.12 VM_CMD=kept_for_good \
		VM_RESULTS=build/selftest-logs/kept \
		VM_FILES='$(O)/selftests/helpers/kept_for_good \
		build/test-modules/6.12/mock_provider.ko' tools/vm/run.sh)

FULL_CHECKS += check-module-kept
