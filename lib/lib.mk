# SPDX-License-Identifier: MIT

LIB_OBJS := $(call obj,$(filter-out lib/analysis/% lib/output/%, \
	$(wildcard lib/*/*.c)))

$(O)/obj/lib/%.o: PROF_CPPFLAGS += -Ilib
$(O)/obj/lib/%.o: PROF_CFLAGS += -fPIC -fvisibility=hidden \
	-fno-semantic-interposition
# gcc 10 asks for every member of a table's rows, as later ones do not.
$(O)/obj/lib/%.o: PROF_CFLAGS += -Wno-missing-field-initializers

# glibc has it apart until 2.34.
LIB_LDLIBS += -lzstd -ldl

# Without liburing, drains wait with poll().
ifndef WITH_LIBURING
WITH_LIBURING := $(call can_link,liburing.h,io_uring_ring_dontfork,-luring)
endif
ifeq ($(WITH_LIBURING),yes)
LIB_LDLIBS += -luring
$(call obj,lib/stream/uring.c): PROF_CPPFLAGS += -DHAVE_LIBURING
endif
$(call obj,lib/stream/uring.c): $(O)/with/liburing.$(WITH_LIBURING)

$(LIB_A): $(LIB_OBJS)
	$(archive)

# Never unloaded: its threads, and the hooks in others, outlive a dlclose().
$(LIB_SO).$(VERSION): $(LIB_OBJS) lib/libprofring.map
	$(call say,LD,$@)
	@mkdir -p $(@D)
	$(Q)$(CC) $(PROF_LDFLAGS) $(LDFLAGS) -shared -static-libgcc -o $@ $(LIB_OBJS) \
		-Wl,-soname,libprofring.so.$(SOVERSION) -Wl,-z,defs,-z,nodelete \
		-Wl,--version-script,lib/libprofring.map $(LIB_LDLIBS)

$(LIB_SO) $(REPORT_SO): %: %.$(VERSION)
	$(Q)ln -sf $(<F) $@.$(SOVERSION) && ln -sf $(@F).$(SOVERSION) $@

all: $(LIB_A) $(LIB_SO)

# libprofring-report: lib/analysis and lib/output.

PROTOC_C ?= protoc-c
PERFETTO_PB := $(O)/gen/perfetto.pb-c

REPORT_SOURCES := $(wildcard lib/analysis/*.c lib/output/*.c lib/output/*/*.c)
REPORT_OBJS := $(call obj,$(REPORT_SOURCES) $(PERFETTO_PB).c \
	lib/base/map.c lib/base/sized.c lib/read/nest.c)
REPORT_LDLIBS := -ljansson -lprotobuf-c -lz -lm

$(call obj,$(REPORT_SOURCES)): PROF_CPPFLAGS += -I$(O)/gen -iquote .
$(call obj,$(PERFETTO_PB).c): PROF_CFLAGS += -fPIC -fvisibility=hidden

$(PERFETTO_PB).c $(PERFETTO_PB).h &: lib/output/perfetto.proto
	$(call say,PROTO,$(PERFETTO_PB).c)
	@mkdir -p $(O)/gen
	$(Q)$(PROTOC_C) -I$(<D) --c_out=$(O)/gen $<

$(call obj,lib/output/perfetto.c): $(PERFETTO_PB).h

# The assembler includes these, which the compiler's own dependencies miss.
$(call obj,lib/output/html/html.c): \
	$(wildcard $(addprefix lib/output/html/*.,css html js))

$(REPORT_PARTS): $(REPORT_OBJS)
	$(archive)

# One object, so that the inner names, which have no prefix, can be made local.
$(O)/obj/lib/report.o: $(REPORT_OBJS)
	$(call say,LD,$@)
	$(Q)$(CC) -r -nostdlib -o $@ $^
	$(Q)$$($(CC) -print-prog-name=objcopy) --localize-hidden $@

$(REPORT_A): $(O)/obj/lib/report.o
	$(archive)

$(REPORT_SO).$(VERSION): $(REPORT_OBJS) $(LIB_SO) lib/libprofring-report.map
	$(call say,LD,$@)
	$(Q)$(CC) $(PROF_LDFLAGS) $(LDFLAGS) -shared -o $@ $(REPORT_OBJS) $(LIB_SO) \
		-Wl,-soname,libprofring-report.so.$(SOVERSION) -Wl,-z,defs \
		-Wl,--version-script,lib/libprofring-report.map $(REPORT_LDLIBS)

all: $(REPORT_A) $(REPORT_SO)
