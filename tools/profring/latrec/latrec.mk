# SPDX-License-Identifier: MIT

LATREC_SOURCES := $(addprefix tools/profring/,latrec/reader.c latrec/join.c) \
	lib/analysis/timing.c

$(O)/tests/test_stamp $(O)/tests/test_stage_timing: \
	$(call obj,$(LATREC_SOURCES))
