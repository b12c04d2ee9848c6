# SPDX-License-Identifier: MIT
#
# The test builds these programs itself, with each compiler. This is for the linters.

$(O)/obj/tests/cli/adapters/%.o: PROF_CFLAGS += -fopenmp

cli-adapters check-cli/adapters: export NVTX_INCLUDE := $(NVTX_INCLUDE)
