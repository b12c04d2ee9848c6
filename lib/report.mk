# SPDX-License-Identifier: MIT
#
# libprofring-report: lib/analysis and lib/output.

PROTOC_C ?= protoc-c
PERFETTO_PB := $(O)/gen/perfetto.pb-c

REPORT_SOURCES := $(wildcard lib/analysis/*.c lib/output/*.c lib/output/*/*.c)
REPORT_OBJS := $(call obj,$(REPORT_SOURCES) $(PERFETTO_PB).c)
REPORT_LDLIBS := -ljansson -lprotobuf-c -lm

$(REPORT_OBJS): PROF_CPPFLAGS += -I$(O)/gen -iquote . -Itools/profring

$(PERFETTO_PB).c $(PERFETTO_PB).h &: lib/output/perfetto.proto
	$(call say,PROTO,$(PERFETTO_PB).c)
	@mkdir -p $(O)/gen
	$(Q)$(PROTOC_C) -I$(<D) --c_out=$(O)/gen $<

$(call obj,lib/output/perfetto.c): $(PERFETTO_PB).h

# The assembler includes these, which the compiler's own dependencies miss.
$(call obj,lib/output/html/html.c): \
	$(wildcard $(addprefix lib/output/html/*.,css html js))
