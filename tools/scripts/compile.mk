# SPDX-License-Identifier: MIT
#
# Compiler settings and the rules that every folder shares.

# Each variant builds in a folder of its own.
VARIANT ?= plain
O := build$(if $(filter plain,$(VARIANT)),,/$(VARIANT))

ifeq ($(VARIANT),plain)
else ifeq ($(VARIANT),asan)
CFLAGS ?= -O1 -g1
VARIANT_FLAGS := -fsanitize=address,undefined -fno-sanitize-recover=all \
	-fno-omit-frame-pointer
else ifeq ($(VARIANT),tsan)
CFLAGS ?= -O1 -g1
VARIANT_FLAGS := -fsanitize=thread
else ifeq ($(VARIANT),coverage)
CFLAGS ?= -O0 -g
VARIANT_FLAGS := --coverage -fprofile-update=atomic
else ifeq ($(VARIANT),arm64)
CC := aarch64-linux-gnu-gcc
AR := aarch64-linux-gnu-ar
SYSROOT := $(shell tools/vm/cache.sh sysroot)/root
VARIANT_FLAGS := --sysroot=$(SYSROOT)
else
$(error VARIANT=$(VARIANT) is not one of plain, asan, tsan, coverage, arm64)
endif

CFLAGS ?= -O2 -g
WERROR ?= -Werror
WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes \
	-Wundef -Wno-unused-parameter $(WERROR)

# CPPFLAGS, CFLAGS and LDFLAGS are the user's. Fragments add to these instead,
# for a target or a pattern.
PROF_CPPFLAGS = -D_GNU_SOURCE -DPROFRING_VERSION='"$(VERSION)"' \
	-Iuapi -Ilib/include -iquote .
PROF_CFLAGS = -std=gnu11 -pthread $(WARNINGS) $(VARIANT_FLAGS)
PROF_LDFLAGS = -pthread -Wl,--as-needed $(VARIANT_FLAGS)
PROF_LDLIBS =

Q := $(if $(V),,@)
say = $(if $(V),,@printf '  %-7s %s\n' '$(1)' '$(2)')

# $(call obj,SOURCES): their object files in this variant.
obj = $(patsubst %.c,$(O)/obj/%.o,$(1))

# $(call can_link,HEADER,SYMBOL,FLAGS): yes or no, by trying.
can_link = $(shell echo 'int main(void) { return !(long)&$(2); }' | $(CC) \
	-D_GNU_SOURCE $(CPPFLAGS) $(VARIANT_FLAGS) -include $(1) -x c - \
	$(LDFLAGS) $(3) -Wl,-u,$(2) -o /dev/null 2>/dev/null && echo yes || echo no)

# What depends on $(O)/with/NAME.VALUE is made again when the value changes.
$(O)/with/%:
	@mkdir -p $(@D) && rm -f $(basename $@).* && touch $@

# Recipes that make $@ from the objects and libraries among its prerequisites.
define link
$(call say,LD,$@)
@mkdir -p $(@D)
$(Q)$(CC) $(PROF_LDFLAGS) $(LDFLAGS) -o $@ $(filter %.o,$^) \
	-Wl,--start-group $(filter %.a %.so,$^) -Wl,--end-group $(PROF_LDLIBS)
endef

define archive
$(call say,AR,$@)
@mkdir -p $(@D)
$(Q)rm -f $@ && $(AR) rcs $@ $(filter %.o,$^)
endef

# The linters read each file with the flags that it was compiled with.
$(O)/obj/%.o: %.c tools/scripts/compile.mk
	$(call say,CC,$@)
	@mkdir -p $(@D)
	@printf '%s\n' $(PROF_CPPFLAGS) >$(@:.o=.flags)
	$(Q)$(CC) $(PROF_CPPFLAGS) $(CPPFLAGS) $(PROF_CFLAGS) $(CFLAGS) \
		-MMD -MP -c -o $@ $<

LIB_A := $(O)/lib/libprofring.a
LIB_SO := $(O)/lib/libprofring.so
REPORT_A := $(O)/lib/libprofring-report.a
REPORT_SO := $(O)/lib/libprofring-report.so
# The same code with its inner names left visible, for tests.
REPORT_PARTS := $(O)/obj/lib/report-parts.a

# Programs find the shared library beside their own folder, built or installed.
RPATH ?= -Wl,-rpath,'$$ORIGIN/../lib'

# $(call tap,NAME,SECONDS,COMMAND): a recipe line that runs a TAP test under a
# time limit, and keeps its result for the summary of "make test".
tap = @tests/harness/record.sh $(1) $(2) $(3)

# checkpatch and the kselftest harness, which Debian ships only as source.
build/devtools/ready:
	@mkdir -p $(@D)
	$(Q)entry=$$(tools/vm/cache.sh devtools) && \
		find "$$entry/build" -type f -exec cp -t $(@D) {} +
	@touch $@
