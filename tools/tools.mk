# SPDX-License-Identifier: MIT

TOOL_OBJS := $(call obj,$(filter-out $(TOOL_OMITS), \
	$(sort $(shell find tools/profring -name '*.c'))))

$(O)/obj/tools/profring/%.o: PROF_CPPFLAGS += -Itools/profring -I$(O)/gen

# Other fragments add the libraries that their subcommands need.
TOOL_LDLIBS += -ldl -ljansson -lm

$(O)/bin/profring: private PROF_LDLIBS += $(RPATH) $(TOOL_LDLIBS)
$(O)/bin/profring: $(TOOL_OBJS) $(REPORT_SO) $(LIB_SO)
	$(link)

all: $(O)/bin/profring
