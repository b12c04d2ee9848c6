# SPDX-License-Identifier: MIT
#
# Each folder's rules live in a .mk file of its own, found by wildcard.
# "make help" lists the targets; docs/contributing.md explains them.

VERSION := 1.0.0
SOVERSION := 1

.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
MAKEFLAGS += --no-builtin-rules --no-print-directory

include tools/scripts/compile.mk

FRAGMENTS := $(wildcard lib/*.mk lib/*/*.mk bpf/*.mk tools/*/*.mk \
	tools/*/*/*.mk tests/*/*.mk tests/*.mk docs/*.mk docs/*/*.mk)
include $(filter-out tools/scripts/compile.mk,$(FRAGMENTS))

.PHONY: all clean help FORCE
all: ## Build the library, the command and the sample

clean: ## Remove all build output
	rm -rf build

help: ## List the targets
	@sed -n 's/^\([a-zA-Z%-]*\):.*## /\1\t/p' \
		$(filter-out %.d,$(MAKEFILE_LIST)) | sort | expand -t 18

-include $(shell find $(O)/obj -name '*.d' 2>/dev/null)
