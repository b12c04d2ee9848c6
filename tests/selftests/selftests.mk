# SPDX-License-Identifier: MIT
#
# Each NAME.c and NAME.sh here is a test that prints TAP in a guest, and says
# what it needs as tests/harness/selftests.sh describes. support/*.c is linked
# into the programs. Each helpers/NAME.c is a program that is not a test: it
# lies in the guest's /in, and in build/selftests/helpers for the host.

SELFTESTS := $(filter-out %/tap.sh %/lib.sh, \
	$(wildcard tests/selftests/*.c tests/selftests/*.sh))
SELFTEST_HELPERS := $(patsubst tests/%.c,$(O)/%, \
	$(wildcard tests/selftests/helpers/*.c))
SELFTEST_PROGRAMS := $(patsubst tests/%.c,$(O)/%,$(filter %.c,$(SELFTESTS))) \
	$(SELFTEST_HELPERS)
SELFTEST_SUPPORT := $(O)/selftests/libsupport.a

$(O)/obj/tests/selftests/%.o: PROF_CPPFLAGS += -Itests/selftests \
	-isystem build/devtools
# The harness defines each fixture's functions as global ones.
$(O)/obj/tests/selftests/%.o: PROF_CFLAGS += -Wno-missing-prototypes
$(call obj,$(wildcard tests/selftests/*.c tests/selftests/*/*.c)): \
	| build/devtools/ready

$(SELFTEST_SUPPORT): $(call obj,$(wildcard tests/selftests/support/*.c))
	$(archive)

$(SELFTEST_PROGRAMS): private PROF_LDLIBS += -lm $(LIB_LDLIBS)
$(SELFTEST_PROGRAMS): $(O)/%: $(O)/obj/tests/%.o $(SELFTEST_SUPPORT) $(LIB_A)
	$(link)

.PHONY: selftest-programs selftest-helpers selftest-programs-arm64 selftests
selftest-helpers: $(SELFTEST_HELPERS)
selftest-programs: $(SELFTEST_PROGRAMS)
selftest-programs-arm64: guest-arm64 selftest-helpers
	$(Q)$(MAKE) VARIANT=arm64 selftest-programs

CHOSEN_SELFTESTS = $(if $(TESTS),$(foreach name,$(TESTS), \
	$(or $(filter %/$(name).c %/$(name).sh,$(SELFTESTS)), \
	$(error there is no selftest named $(name)))),$(SELFTESTS))

check-selftests-arm64: selftest-programs-arm64
	@tests/harness/selftests.sh arm64 build/arm64 $(CHOSEN_SELFTESTS)

$(addprefix check-selftests-,5.10 6.1 6.12 latest debug): check-selftests-%: \
		guest-% selftest-programs
	@tests/harness/selftests.sh $* $(O) $(CHOSEN_SELFTESTS)

selftests: export VERBOSE := 1
selftests: check-selftests-$(or $(KERNEL),6.1) ## Run selftests [KERNEL= TESTS='NAME...']

CHECKS += check-selftests-6.1 check-selftests-6.12
FULL_CHECKS += $(addprefix check-selftests-,5.10 latest debug arm64)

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

check-removals-6.1: REMOVALS ?= 1000
check-removals-6.1: $(call fuzz_needs,6.1)
check-removals-debug: REMOVALS ?= 100
check-removals-debug: $(call fuzz_needs,debug)
check-removals-6.1 check-removals-debug: check-removals-%:
	@$(call fuzz_module,$*,FUZZ_REMOVALS=$(REMOVALS),7200)

FULL_CHECKS += check-removals-6.1 check-removals-debug

# No selftest, since it leaves a module that cannot be unloaded.
check-module-kept: guest-6.12 build/test-modules/6.12/built \
		$(O)/selftests/helpers/kept_for_good
	$(call tap,module-kept,300,env VM_KERNEL=6.12 VM_CMD=kept_for_good \
		VM_RESULTS=build/selftest-logs/kept \
		VM_FILES='$(O)/selftests/helpers/kept_for_good \
		build/test-modules/6.12/mock_provider.ko' tools/vm/run.sh)

FULL_CHECKS += check-module-kept

# The helper's script goes into the guest beside it. The host's tests use both.

$(O)/selftests/helpers/planted: $(O)/selftests/helpers/planted.sh
$(O)/selftests/helpers/planted.sh: tests/selftests/helpers/planted.sh
	$(Q)install -D -m 644 $< $@

cli-inspect cli-stamps check-cli/inspect check-cli/stamps: \
	$(O)/selftests/helpers/planted

KILLS_FILES := tests/selftests/salvage.sh tests/selftests/tap.sh \
	$(O)/selftests/helpers/doomed
KILLS_CMD := insmod /modules/profring.ko && insmod /modules/profring_sim.ko && \
	KILLS=100 bash /in/salvage.sh

.PHONY: check-kills
check-kills: guest-6.1 $(KILLS_FILES) ## Salvage 100 killed programs in a guest
	$(call tap,6.1/kills,1200,$(MAKE) -s vm KERNEL=6.1 TIMEOUT=1100 \
		FILES='$(KILLS_FILES)' CMD='$(KILLS_CMD)')

FULL_CHECKS += check-kills

# The cases go into the guest beside their program. The host's tests use both.

$(O)/selftests/helpers/hung: $(O)/selftests/helpers/troubles.sh
$(O)/selftests/helpers/troubles.sh: tests/selftests/helpers/troubles.sh
	$(Q)install -D -m 644 $< $@

cli-troubles cli-html check-cli/troubles check-cli/html: \
	$(O)/selftests/helpers/hung
