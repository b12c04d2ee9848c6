# SPDX-License-Identifier: MIT

PROTOC_C ?= protoc-c
PERFETTO_PB := $(O)/gen/perfetto.pb-c

$(PERFETTO_PB).c $(PERFETTO_PB).h &: tools/profring/export/perfetto.proto
	$(call say,PROTO,$(PERFETTO_PB).c)
	@mkdir -p $(O)/gen
	$(Q)$(PROTOC_C) -I$(<D) --c_out=$(O)/gen $<

$(call obj,tools/profring/export/perfetto.c): $(PERFETTO_PB).h
$(O)/bin/profring: $(call obj,$(PERFETTO_PB).c)

TOOL_LDLIBS += -lprotobuf-c
