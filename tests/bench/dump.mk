# SPDX-License-Identifier: MIT
#
# It times a call within the library, and so has the library's objects in it.

$(O)/obj/tests/bench/dump_delay.o: PROF_CPPFLAGS += -Ilib
$(O)/bench/dump_delay: private PROF_LDFLAGS += -Xlinker --wrap=prof_sink_keep
$(O)/bench/dump_delay: private PROF_LDLIBS += $(LIB_LDLIBS)
$(O)/bench/dump_delay: $(LIB_OBJS)
