# SPDX-License-Identifier: MIT

TOOL_OBJS := $(call obj,$(filter-out $(TOOL_OMITS), \
	$(sort $(shell find tools/profring -name '*.c'))))

$(O)/obj/tools/profring/%.o: PROF_CPPFLAGS += -Itools/profring -Ilib -I$(O)/gen

# Other fragments add the libraries that their subcommands need.
TOOL_LDLIBS += -ljansson -lm

$(O)/bin/profring: private PROF_LDLIBS += $(RPATH) $(TOOL_LDLIBS)
# From the parts come the stage timings, which have no public calls.
$(O)/bin/profring: $(TOOL_OBJS) $(REPORT_SO) $(LIB_SO) $(REPORT_PARTS)
	$(link)

all: $(O)/bin/profring
