# SPDX-License-Identifier: MIT

FORGE := $(O)/tests/helpers/forge

$(FORGE): private PROF_LDLIBS += $(LIB_LDLIBS)
$(FORGE): $(call obj,tests/cli/helpers/forge.c) $(LIB_A)
	$(link)

$(foreach name,export report,cli-$(name) check-cli/$(name)): $(FORGE)
check-fuzz-capture fuzz-capture: $(FORGE)
cli-record check-cli/record: $(O)/selftests/helpers/doomed
