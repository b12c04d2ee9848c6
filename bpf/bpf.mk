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

$(O)/obj/bpf/%.bpf.o: bpf/%.bpf.c
	$(call say,BPF,$@)
	@mkdir -p $(@D)
	$(Q)$(CLANG) $(BPF_FLAGS) -MMD -MP -c -o $@ $<
	$(Q)$(LLVM_STRIP) -g $@

$(O)/gen/stages.skel.h: $(O)/obj/bpf/stages.bpf.o
	$(call say,SKEL,$@)
	@mkdir -p $(@D)
	$(Q)$(BPFTOOL) gen skeleton $< name prof_probes >$@

$(call obj,tools/profring/stages/attach.c): $(O)/gen/stages.skel.h
$(O)/obj/tools/profring/%.o $(O)/obj/tests/%.o: PROF_CPPFLAGS += -iquote .

TOOL_LDLIBS += -lbpf
