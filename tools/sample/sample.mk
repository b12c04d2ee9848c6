# SPDX-License-Identifier: MIT

SAMPLE_OBJS := $(call obj,$(wildcard tools/sample/*.c) tools/profring/parse.c)

$(O)/bin/profring-sample: private PROF_LDLIBS += $(RPATH) -lm
$(O)/bin/profring-sample: $(SAMPLE_OBJS) $(LIB_SO)
	$(link)

all: $(O)/bin/profring-sample
