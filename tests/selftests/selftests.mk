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
