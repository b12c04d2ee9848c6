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

REPORT_TESTS := $(patsubst %,$(O)/tests/test_%,analysis audit cli report stage_timing)
$(REPORT_TESTS): private PROF_LDLIBS += $(REPORT_LDLIBS)
$(REPORT_TESTS): $(REPORT_PARTS)
$(O)/tests/test_report: private PROF_LDFLAGS += $(patsubst \
	%,-Xlinker --wrap=%,malloc calloc realloc reallocarray strdup tsearch)

.PHONY: unit-programs
unit-programs: $(UNIT_PROGRAMS)

unit-%: $(O)/tests/test_% ## Build and run tests/unit/test_%.c [VARIANT=asan|tsan]
	timeout -k 5 $(UNIT_TIMEOUT) $<

UNIT_CHECKS := $(UNIT_PROGRAMS:$(O)/tests/test_%=check-unit/%)

.PHONY: check-unit $(UNIT_CHECKS)
check-unit: $(UNIT_CHECKS)
$(UNIT_CHECKS): export CMOCKA_MESSAGE_OUTPUT := TAP
$(UNIT_CHECKS): check-unit/%: $(O)/tests/test_%
	$(call tap,unit-$(VARIANT)/$*,$(UNIT_TIMEOUT),$<)

check-unit-%:
	@$(MAKE) VARIANT=$* check-unit

CHECKS += check-unit check-unit-asan check-unit-tsan
