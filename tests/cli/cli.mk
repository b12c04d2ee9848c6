# SPDX-License-Identifier: MIT

CLI_TESTS := $(filter-out %/lib.sh,$(wildcard tests/cli/*.sh))
CLI_TIMEOUT ?= 300

cli-%: tests/cli/%.sh all ## Build and run tests/cli/%.sh
	BUILD=$(abspath $(O)) timeout -k 5 $(CLI_TIMEOUT) bash $<

CLI_CHECKS := $(CLI_TESTS:tests/cli/%.sh=check-cli/%)

.PHONY: check-cli $(CLI_CHECKS)
check-cli: $(CLI_CHECKS)
$(CLI_CHECKS): export BUILD := $(abspath $(O))
$(CLI_CHECKS): check-cli/%: tests/cli/%.sh all
	$(call tap,cli/$*,$(CLI_TIMEOUT),bash $<)

CHECKS += check-cli

# These build for the guest, and must not race with us in doing so.
$(foreach name,demo vm examples,cli-$(name) check-cli/$(name)): guest-6.1
