# SPDX-License-Identifier: MIT

.PHONY: check-models
check-models:
	$(call tap,models,300,tests/models/run.sh)

CHECKS += check-models
