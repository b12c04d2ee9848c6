# SPDX-License-Identifier: MIT
#
# Fragments add their targets to CHECKS, or to FULL_CHECKS if they are slow.
# Such a target records each test with $(call tap,...).

.PHONY: test test-full check

test: ## Lint, then run the unit, command, model and guest tests
	@tools/scripts/deps.sh vm test
	@+tests/harness/suite.sh $(CHECKS)

# The soak is the longest, so it starts first, with what it needs already built.
test-full: ## The same, with more guests, packages, fuzzing and the soak
	@tools/scripts/deps.sh vm test deb full
	@+$(MAKE) all
	@+tests/harness/suite.sh soak $(CHECKS) $(FULL_CHECKS)

check: ## Run a part of the tests: SUITES='check-cli check-selftests-6.1'
	@+tests/harness/suite.sh $(or $(SUITES),$(CHECKS))
