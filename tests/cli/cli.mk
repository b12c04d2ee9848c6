# SPDX-License-Identifier: MIT

CLI_TESTS := $(filter-out %/lib.sh,$(wildcard tests/cli/*.sh))
CLI_TIMEOUT ?= 300

cli-%: tests/cli/%.sh all ## Build and run tests/cli/%.sh
	BUILD=$(abspath $(O)) timeout -k 5 $(CLI_TIMEOUT) bash $<

CLI_CHECKS := $(CLI_TESTS:tests/cli/%.sh=check-cli/%)

.PHONY: check-cli $(CLI_CHECKS)
# That one tests the guest runner itself, with a boot for each case.
check-cli: $(filter-out check-cli/vm,$(CLI_CHECKS))
$(CLI_CHECKS): export BUILD := $(abspath $(O))
$(CLI_CHECKS): check-cli/%: tests/cli/%.sh all
	$(call tap,cli/$*,$(CLI_TIMEOUT),bash $<)

CHECKS += check-cli
FULL_CHECKS += check-cli/vm

# These build for the guest, and must not race with us in doing so.
$(foreach name,demo vm examples,cli-$(name) check-cli/$(name)): guest-6.1

FORGE := $(O)/tests/helpers/forge
STEPS := $(O)/tests/helpers/steps
CLOCKS := $(O)/tests/helpers/clocks

$(call obj,tests/cli/helpers/clocks.c): PROF_CPPFLAGS += -Ilib
$(FORGE) $(STEPS) $(CLOCKS): private PROF_LDLIBS += $(LIB_LDLIBS)
$(FORGE) $(STEPS) $(CLOCKS): $(O)/tests/helpers/%: $(call obj,tests/cli/helpers/%.c) $(LIB_A)
	$(link)

$(foreach name,export report,cli-$(name) check-cli/$(name)): $(FORGE)
$(foreach name,diff report,cli-$(name) check-cli/$(name)): $(FORGE) $(STEPS)
cli-times check-cli/times: $(FORGE) $(CLOCKS)
fuzz-capture: $(FORGE)
cli-record check-cli/record: $(O)/selftests/helpers/doomed
cli-output check-cli/output: $(O)/selftests/helpers/doomed

.PHONY: check-segment-kills
check-segment-kills: export BUILD := $(abspath $(O))
check-segment-kills: export KILLS := 100
check-segment-kills: export ONLY := kills
check-segment-kills: all $(O)/selftests/helpers/doomed
	$(call tap,segment-kills,300,bash tests/cli/output.sh)

FULL_CHECKS += check-segment-kills

RECORDERS := $(O)/tests/unusual $(O)/tests/device

$(RECORDERS): private PROF_LDLIBS += $(RPATH)
$(RECORDERS): $(O)/tests/%: $(call obj,tests/cli/collectors/%.c) $(LIB_SO)
	$(link)

$(foreach test,collectors device html,cli-$(test) check-cli/$(test)): $(RECORDERS)

$(O)/tests/scenes: private PROF_LDLIBS += $(RPATH)
$(O)/tests/scenes: $(call obj,tests/cli/spans/scenes.c) $(LIB_SO)
	$(link)

cli-spans check-cli/spans: $(O)/tests/scenes

$(O)/tests/puppet: private PROF_LDLIBS += $(RPATH)
$(O)/tests/puppet: $(call obj,tests/cli/ctl/puppet.c) $(LIB_SO)
	$(link)

cli-ctl check-cli/ctl: $(O)/tests/puppet

# The test builds these programs itself, with each compiler. This is for the linters.

$(O)/obj/tests/cli/adapters/%.o: PROF_CFLAGS += -fopenmp

cli-adapters check-cli/adapters: export NVTX_INCLUDE := $(NVTX_INCLUDE)

PLUGIN := $(call obj,tests/cli/helpers/plugin.c)

$(PLUGIN): PROF_CFLAGS += -fPIC
$(O)/tests/plugin-%.so: private PROF_LDFLAGS += -shared $(RPATH)
$(O)/tests/plugin-static.so: private PROF_LDLIBS += $(LIB_LDLIBS)
$(O)/tests/plugin-static.so: $(PLUGIN) $(LIB_A)
	$(link)
$(O)/tests/plugin-shared.so: $(PLUGIN) $(LIB_SO)
	$(link)

cli-tenant check-cli/tenant: $(O)/selftests/helpers/tenant \
	$(O)/tests/plugin-static.so $(O)/tests/plugin-shared.so

cli-examples check-cli/examples: $(O)/python/built
