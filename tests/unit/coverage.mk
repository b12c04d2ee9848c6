# SPDX-License-Identifier: MIT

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
