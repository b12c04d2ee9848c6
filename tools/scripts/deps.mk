# SPDX-License-Identifier: MIT

deps-%: ## Install a group of packages: build, vm, test, full, bench or deb
	@tools/scripts/deps.sh $*
