# SPDX-License-Identifier: MIT
#
# "make help" lists the targets; docs/contributing.md explains them.

VERSION := 1.0.0
SOVERSION := 1

.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
MAKEFLAGS += --no-builtin-rules --no-print-directory

# Settings, and the rules that all share.
include tools/scripts/compile.mk
# The libraries, the Python package, the probes, and the command with the sample and the adapters.
include lib/lib.mk $(wildcard lib/*/*.mk) bpf/bpf.mk tools/tools.mk tools/cuda/cuda.mk
# The modules, the guests and the demo.
include tools/vm/vm.mk
# Man pages, installing and packages.
include tools/packaging/install.mk
include tools/scripts/lint.mk
# "make test", and each kind of test.
TEST_RULES := $(foreach kind,unit cli selftests fuzz bench,tests/$(kind)/$(kind).mk)
include tests/tests.mk $(TEST_RULES) \
	$(filter-out $(TEST_RULES),$(wildcard tests/*/*.mk tests/*/*/*.mk))

.PHONY: all clean help FORCE
all: ## Build the library, the command and the sample

clean: ## Remove all build output
	rm -rf build

deps-%: ## Install a group of tools/scripts/packages.txt, such as build or test
	@tools/scripts/deps.sh $*

help: ## List the targets
	@sed -n 's/^\([a-zA-Z%-]*\):.*## /\1\t/p' \
		$(filter-out %.d,$(MAKEFILE_LIST)) | sort | expand -t 18

-include $(shell find $(O)/obj -name '*.d' 2>/dev/null)
