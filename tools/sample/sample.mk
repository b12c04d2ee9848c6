# SPDX-License-Identifier: MIT

SAMPLE_OBJS := $(call obj,$(wildcard tools/sample/*.c))

$(O)/bin/profring-sample: private PROF_LDLIBS += $(RPATH) -lm
$(O)/bin/profring-sample: $(SAMPLE_OBJS) $(LIB_SO)
	$(link)

all: $(if $(SAMPLE_OBJS),$(O)/bin/profring-sample)
