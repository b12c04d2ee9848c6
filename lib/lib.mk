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
