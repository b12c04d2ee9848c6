# SPDX-License-Identifier: MIT

CLI_TESTS := $(filter-out %/lib.sh,$(wildcard tests/cli/*.sh))
CLI_TIMEOUT ?= 300

cli-%: tests/cli/%.sh all ## Build and run tests/cli/%.sh
	BUILD=$(abspath $(O)) timeout -k 5 $(CLI_TIMEOUT) bash $<
