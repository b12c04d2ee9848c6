# SPDX-License-Identifier: MIT

PAGE_RECORDERS := $(RECORDERS) $(FORGE) $(STEPS) $(CLOCKS) $(O)/tests/scenes \
	$(addprefix $(O)/selftests/helpers/,hung warps)

cli-html check-cli/html: $(PAGE_RECORDERS)
cli-html check-cli/html: CLI_TIMEOUT = 600

.PHONY: check-firefox
check-firefox: export BUILD := $(abspath $(O))
check-firefox: all $(PAGE_RECORDERS) ## Use the report's page in Firefox
	$(call tap,firefox,600,env ENGINE=Firefox bash tests/cli/html.sh)

FULL_CHECKS += check-firefox
