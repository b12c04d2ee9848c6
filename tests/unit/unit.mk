# SPDX-License-Identifier: MIT
#
# Each test_NAME.c is one cmocka program. To link more into one, give it more
# prerequisites: $(O)/tests/test_NAME: $(call obj,tools/profring/parse.c)

UNIT_PROGRAMS := $(patsubst tests/unit/%.c,$(O)/tests/%, \
	$(wildcard tests/unit/test_*.c))
UNIT_SUPPORT := $(O)/tests/libsupport.a
UNIT_TIMEOUT ?= 300

$(O)/obj/tests/unit/%.o: PROF_CPPFLAGS += -Ilib -Itests/unit -Itools/profring

$(UNIT_SUPPORT): $(call obj,$(wildcard tests/unit/support/*.c))
	$(archive)

$(UNIT_PROGRAMS): private PROF_LDLIBS += -lcmocka -ljansson -lm $(LIB_LDLIBS)
$(UNIT_PROGRAMS): $(O)/tests/%: $(O)/obj/tests/unit/%.o $(UNIT_SUPPORT) $(LIB_A)
	$(link)

$(O)/tests/test_cli: $(call obj,tools/profring/parse.c)

REPORT_TESTS := $(patsubst %,$(O)/tests/test_%,across analysis audit cli large report stage_timing)
$(REPORT_TESTS): private PROF_LDLIBS += $(REPORT_LDLIBS)
$(REPORT_TESTS): $(REPORT_PARTS)
$(call obj,tests/unit/test_across.c): PROF_CFLAGS += -Wno-missing-field-initializers
$(O)/tests/test_report: private PROF_LDFLAGS += $(patsubst \
	%,-Xlinker --wrap=%,malloc calloc realloc reallocarray strdup tsearch)
$(O)/tests/test_ab: $(call obj,tools/profring/ab/stats.c tools/profring/ab/proc.c)

.PHONY: unit-programs
unit-programs: $(UNIT_PROGRAMS)

unit-%: $(O)/tests/test_% ## Build and run tests/unit/test_%.c [VARIANT=asan|tsan]
	timeout -k 5 $(UNIT_TIMEOUT) $<

UNIT_CHECKS := $(UNIT_PROGRAMS:$(O)/tests/test_%=check-unit/%)

# These start no thread, so ThreadSanitizer has nothing to find in them.
ONE_THREAD := across analysis audit capture cli clock core_cut core_drain core_input \
	large pack port producer reader schema simulation stage_timing table
ifeq ($(VARIANT),tsan)
UNIT_CHECKS := $(filter-out $(ONE_THREAD:%=check-unit/%),$(UNIT_CHECKS))
endif

.PHONY: check-unit $(UNIT_CHECKS)
check-unit: $(UNIT_CHECKS)
$(UNIT_CHECKS): export CMOCKA_MESSAGE_OUTPUT := TAP
$(UNIT_CHECKS): check-unit/%: $(O)/tests/test_%
	$(call tap,unit-$(VARIANT)/$*,$(UNIT_TIMEOUT),$<)

check-unit-%:
	@$(MAKE) VARIANT=$* check-unit

CHECKS += check-unit check-unit-asan check-unit-tsan

# The tests of the public library calls, with real threads.

$(filter $(O)/tests/test_stream_%,$(patsubst tests/unit/%.c,$(O)/tests/%, \
	$(wildcard tests/unit/*.c))): $(call obj,tools/load/pump.c)

$(O)/tests/test_stream_cut: private PROF_LDFLAGS += -Xlinker --wrap=prof_cut_read
$(O)/tests/test_stream_rollback: private PROF_LDFLAGS += $(patsubst \
	%,-Xlinker --wrap=%,malloc calloc realloc aligned_alloc strdup mmap)

$(O)/tests/test_audit: $(call obj,tools/load/audit.c)

# A 32-bit program with no C library, the same for every variant.
build/tests/producer32: tests/freestanding/producer32.c \
		$(wildcard uapi/profring/*.h)
	$(call say,CC,$@)
	@mkdir -p $(@D)
	$(Q)gcc -m32 -std=gnu11 -O2 $(WARNINGS) -ffreestanding -nostdinc -Iuapi \
		-fno-pie -fno-stack-protector -nostdlib -static -o $@ $<

$(O)/tests/test_stream_process: | build/tests/producer32

# The rig brings its own probes, and the simulation its own file, so their objects
# come before the library.

RIG_OBJS := $(call obj,$(addprefix tests/sim/, \
	cache.c link.c owners.c probes.c rig.c))
SIM_OBJS := $(RIG_OBJS) $(call obj,$(addprefix tests/sim/, \
	control.c device.c drains.c faults.c oracle.c output.c record.c \
	search.c world.c))
SEEDS ?= 1000000

$(O)/obj/tests/sim/%.o: PROF_CPPFLAGS += -Ilib

$(O)/tests/simulate: private PROF_LDLIBS += $(LIB_LDLIBS)
$(O)/tests/simulate: $(call obj,tests/sim/main.c) $(SIM_OBJS) $(LIB_A)
	$(link)

.PHONY: simulate
simulate: $(O)/tests/simulate ## Run the simulation over many seeds [SEEDS=1000000]
	$< --seeds $(SEEDS)

$(O)/obj/tests/unit/%.o: PROF_CPPFLAGS += -Itests
$(O)/tests/test_simulation: $(SIM_OBJS)
$(addprefix $(O)/tests/test_,core_cut core_drain core_input producer): \
	$(RIG_OBJS) $(call obj,tests/sim/hand.c)

.PHONY: check-planted
check-planted: export BUILD := $(abspath $(O))
check-planted: export RIG := $(abspath $(RIG_OBJS))
check-planted: export SIM := $(abspath $(SIM_OBJS))
check-planted: $(addprefix $(O)/tests/,simulate test_core_cut test_core_drain)
	$(call tap,planted,300,tests/sim/plant.sh)

CHECKS += check-planted

COVERAGE_FLOOR := 90

.PHONY: coverage check-coverage
coverage: ## Branch coverage of lib/core by the unit tests, in build/coverage
	@tools/scripts/deps.sh test coverage
	@mkdir -p build/coverage/html
	@find build/coverage -name '*.gcda' -delete
	@+RESULTS=$(abspath build/coverage/results) \
		tests/harness/suite.sh check-unit-coverage
	$(Q)gcovr --root . --filter lib/core/ --branches --print-summary \
		--txt - --html-details build/coverage/html/index.html \
		--fail-under-branch $(COVERAGE_FLOOR) build/coverage/obj/lib

check-coverage: | all
	$(call tap,coverage,--plain 1800,make coverage)

FULL_CHECKS += check-coverage

$(O)/tests/test_stream_output: private PROF_LDFLAGS += -Xlinker --wrap=pthread_mutex_lock
