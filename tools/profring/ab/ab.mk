# SPDX-License-Identifier: MIT

TOOL_LDLIBS += -lmd

$(O)/tests/test_ab: $(call obj,tools/profring/ab/stats.c tools/profring/ab/proc.c)
