# SPDX-License-Identifier: MIT
#
# The command, the sample and the adapters.

TOOL_OBJS := $(call obj,$(filter-out $(TOOL_OMITS), \
	$(sort $(shell find tools/profring tools/load -name '*.c'))))

$(O)/obj/tools/profring/%.o: PROF_CPPFLAGS += -Itools/profring -I$(O)/gen

# bpf/bpf.mk adds libbpf, where the probes can be built.
TOOL_LDLIBS += -ldl -ljansson -lm -lmd -lncursesw -ltinfo

$(O)/bin/profring: private PROF_LDLIBS += $(RPATH) $(TOOL_LDLIBS)
$(O)/bin/profring: $(TOOL_OBJS) $(REPORT_SO) $(LIB_SO)
	$(link)

all: $(O)/bin/profring

SAMPLE_OBJS := $(call obj,$(wildcard tools/sample/*.c) \
	tools/profring/interrupt.c tools/profring/parse.c)

$(O)/bin/profring-sample: private PROF_LDLIBS += $(RPATH) -lm
$(O)/bin/profring-sample: $(SAMPLE_OBJS) $(LIB_SO)
	$(link)

all: $(O)/bin/profring-sample

# Each adapter is built where the header of its interface is found. They go into
# other people's programs, so there are none in the variants.

ADAPTER_DIR := $(O)/lib/profring
ADAPTERS :=

# $(call folder_with,FILE,FOLDER...): the first that has it.
folder_with = $(patsubst %/$(1),%,$(firstword $(wildcard $(2:%=%/$(1)))))

ifeq ($(origin NVTX_INCLUDE),undefined)
NVTX_INCLUDE := $(call folder_with,nvtx3/nvToolsExt.h,$(CUDA_HOME:%=%/include) \
	/usr/local/cuda/include /usr/local/include /usr/include)
endif
ifeq ($(origin OMPT_INCLUDE),undefined)
OMPT_INCLUDE := $(call folder_with,omp-tools.h,/usr/local/include /usr/include \
	$(shell clang -print-resource-dir 2>/dev/null)/include)
# LLVM 11's predates OpenMP 5.1.
OMPT_INCLUDE := $(if $(OMPT_INCLUDE),$(shell grep -q ompt_taskwait_complete \
	$(OMPT_INCLUDE)/omp-tools.h && echo $(OMPT_INCLUDE)))
endif

adapter_objs = $(call obj,$(wildcard tools/adapters/$(1)/*.c))

$(O)/obj/tools/adapters/%.o: PROF_CPPFLAGS += -Itools/adapters \
	-isystem $(O)/gen/adapters
$(O)/obj/tools/adapters/%.o: PROF_CFLAGS += -fPIC -fvisibility=hidden

# It needs its tail calls, whatever the optimization of the rest.
$(call obj,tools/adapters/preload/mend.c): override CFLAGS += -O2

# Links, as the rest of those folders would hide the compiler's own headers.
$(O)/gen/adapters/nvtx3: ORIGIN = $(NVTX_INCLUDE)
$(O)/gen/adapters/omp-tools.h: ORIGIN = $(OMPT_INCLUDE)
$(O)/gen/adapters/nvtx3 $(O)/gen/adapters/omp-tools.h:
	@mkdir -p $(@D) && ln -sfn '$(abspath $(ORIGIN))/$(@F)' $@
$(call adapter_objs,nvtx): | $(O)/gen/adapters/nvtx3
$(call adapter_objs,openmp): | $(O)/gen/adapters/omp-tools.h

ALL_ADAPTERS := $(patsubst %,$(ADAPTER_DIR)/libprofring-%.so,nvtx openmp \
	openmp-preload)

$(ALL_ADAPTERS): private PROF_LDFLAGS += -shared -Wl,-z,defs,-z,nodelete
$(ALL_ADAPTERS): private PROF_LDLIBS += -ldl
$(ALL_ADAPTERS):
	$(link)

$(ADAPTER_DIR)/libprofring-nvtx.so: $(call adapter_objs,nvtx)
$(ADAPTER_DIR)/libprofring-openmp.so: $(call adapter_objs,openmp)
$(ADAPTER_DIR)/libprofring-openmp.so: private PROF_LDLIBS += -lelf
$(filter-out %-preload.so,$(ALL_ADAPTERS)): $(call obj,tools/adapters/notice.c) $(LIB_SO)
$(filter-out %-preload.so,$(ALL_ADAPTERS)): private PROF_LDFLAGS += \
	$(if $(RPATH),-Xlinker -rpath='$$ORIGIN/..')
$(ADAPTER_DIR)/libprofring-openmp-preload.so: $(call adapter_objs,preload)
$(ADAPTER_DIR)/libprofring-openmp-preload.so: private PROF_LDFLAGS += -Wl,-z,initfirst

ifeq ($(VARIANT),plain)
ADAPTERS += $(if $(NVTX_INCLUDE),$(filter %-nvtx.so,$(ALL_ADAPTERS)))
ADAPTERS += $(if $(OMPT_INCLUDE),$(filter-out %-nvtx.so,$(ALL_ADAPTERS)))
endif
UNBUILDABLE += $(if $(NVTX_INCLUDE),,tools/adapters/nvtx/nvtx.c) \
	$(if $(OMPT_INCLUDE),,tools/adapters/openmp/%.c)

all: $(ADAPTERS)
