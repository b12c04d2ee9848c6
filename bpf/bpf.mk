# SPDX-License-Identifier: MIT
#
# The stage probes are compiled by clang and embedded in the command.

CLANG ?= clang
LLVM_STRIP ?= llvm-strip
BPFTOOL ?= $(or $(shell PATH="$$PATH:/usr/sbin:/sbin" command -v bpftool),bpftool)

# USDT arguments are read from the registers of the machine that runs the
# command, so its headers are the ones to use.
BPF_TRIPLE = $(shell $(CC) -dumpmachine)
BPF_ARCH = $(if $(filter aarch64%,$(BPF_TRIPLE)),arm64,x86)
BPF_FLAGS = -target bpf -mcpu=v3 -std=gnu11 -O2 -g -Wall -Wextra \
	-Wno-unused-parameter $(WERROR) -D__TARGET_ARCH_$(BPF_ARCH) -Iuapi \
	-idirafter /usr/include/$(BPF_TRIPLE) \
	-idirafter /usr/$(BPF_TRIPLE)/include -fdebug-prefix-map=$(CURDIR)=.

# What the probes lack here, if anything. Without them the rest still builds, and
# "profring stages" gives this as the reason.
ifeq ($(WITH_PROBES),no)
PROBES_LACK := WITH_PROBES=no was set
else ifeq ($(WITH_PROBES),yes)
else ifeq ($(call can_link,bpf/libbpf.h,libbpf_bpf_map_type_str,-lbpf),no)
PROBES_LACK := libbpf 1.0 or later was not found
else
PROBES_LACK := $(shell for tool in $(firstword $(CLANG)) $(LLVM_STRIP); do \
	command -v $$tool >/dev/null || { echo $$tool was not found; exit; }; done; \
	$(BPFTOOL) version >/dev/null 2>&1 || echo bpftool does not run)
endif

$(O)/obj/bpf/%.bpf.o: bpf/%.bpf.c
	$(call say,BPF,$@)
	@mkdir -p $(@D)
	$(Q)$(CLANG) $(BPF_FLAGS) -MMD -MP -c -o $@ $<
	$(Q)$(LLVM_STRIP) -g $@

$(O)/gen/stages.skel.h: $(O)/obj/bpf/stages.bpf.o
	$(call say,SKEL,$@)
	@mkdir -p $(@D)
	$(Q)$(BPFTOOL) gen skeleton $< name prof_probes >$@

PROBES_STATE := $(O)/with/probes.$(firstword $(shell echo $(PROBES_LACK) | cksum))
$(O)/bin/profring $(call obj,tools/profring/stages/absent.c): $(PROBES_STATE)
$(call obj,tools/profring/stages/absent.c): \
	PROF_CPPFLAGS += -DPROBES_LACK='"$(PROBES_LACK)"'
$(call obj,tools/profring/stages/attach.c): $(O)/gen/stages.skel.h

ifeq ($(PROBES_LACK),)
TOOL_LDLIBS += -lbpf
TOOL_OMITS += tools/profring/stages/absent.c
else
TOOL_OMITS += $(patsubst %,tools/profring/stages/%.c,attach needs pinned)

.PHONY: no-probes
all: no-probes
no-probes:
	@echo 'The stage probes are left out: $(PROBES_LACK).' >&2
endif
