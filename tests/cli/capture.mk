# SPDX-License-Identifier: MIT

FORGE := $(O)/tests/helpers/forge

$(FORGE): private PROF_LDLIBS += $(LIB_LDLIBS)
$(FORGE): $(call obj,tests/cli/helpers/forge.c) $(LIB_A)
	$(link)

$(foreach name,export report,cli-$(name) check-cli/$(name)): $(FORGE)
check-fuzz-capture fuzz-capture: $(FORGE)
cli-record check-cli/record: $(O)/selftests/helpers/doomed
cli-output check-cli/output: $(O)/selftests/helpers/doomed

.PHONY: check-segment-kills
check-segment-kills: export BUILD := $(abspath $(O))
check-segment-kills: export KILLS := 100
check-segment-kills: export ONLY := kills
check-segment-kills: all $(O)/selftests/helpers/doomed
	$(call tap,segment-kills,300,bash tests/cli/output.sh)

FULL_CHECKS += check-segment-kills
