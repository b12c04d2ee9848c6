# SPDX-License-Identifier: MIT

deps-%: ## Install a group of tools/scripts/packages.txt, such as build or test
	@tools/scripts/deps.sh $*
