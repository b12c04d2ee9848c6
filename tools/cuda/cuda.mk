# SPDX-License-Identifier: MIT
#
# The examples for CUDA and OpenCL, and their checks. CUDA's PTX runs on any GPU
# from CUDA_ARCH on.

NVCC ?= $(firstword $(shell command -v nvcc) $(wildcard /usr/local/cuda/bin/nvcc))
CUDA_ARCH ?= sm_75
CUDA_HEADERS := $(wildcard tools/cuda/*.cuh tests/gpu/*.cuh uapi/profring/*.h \
	lib/include/profring/*.h)
CUDA_EXAMPLES := build/bin/profring-cuda build/bin/profring-cuda-spans

nvcc = $(or $(NVCC),$(error nvcc was not found: install CUDA, or set NVCC)) \
	-O2 -std=c++17 -Werror all-warnings -I. -Iuapi -Ilib/include \
	-Xcompiler -Wall,-Wextra,-Wno-unused-parameter

build/bin/profring-cuda: tools/cuda/main.cu
build/bin/profring-cuda-spans: tools/cuda/spans.cu
build/gpu/device_tests: tests/gpu/device_tests.cu
build/gpu/device_bench: tests/gpu/device_bench.cu
build/gpu/mock_cuda: tests/gpu/mock_cuda.cu build/obj/tests/gpu/mock_kernel.o
build/gpu/mock_cuda: private CUDA_LDLIBS = -lcmocka $(shell sed -n \
	's/^MOCK.\(\w*\).*/-Xlinker --wrap=\1/p' tests/gpu/mock_cuda.cu)

$(CUDA_EXAMPLES) $(addprefix build/gpu/,device_tests device_bench mock_cuda): \
		$(CUDA_HEADERS) build/lib/libprofring.a
	$(call say,NVCC,$@)
	@mkdir -p $(@D)
	$(Q)$(nvcc) -arch=$(CUDA_ARCH) -o $@ $(filter %.cu %.o,$^) $(filter %.a,$^) \
		$(patsubst -lzstd,-l:libzstd.a,$(LIB_LDLIBS:-luring=-l:liburing.a)) \
		$(CUDA_LDLIBS)

build/gpu/example.cubin: tests/gpu/machine_code.cu $(CUDA_HEADERS)
	$(call say,NVCC,$@)
	@mkdir -p $(@D)
	$(Q)$(nvcc) -arch=sm_90 -cubin -Xptxas -v -o $@ $< 2>$(@:.cubin=.log) || \
		! cat $(@:.cubin=.log) >&2

.PHONY: cuda opencl gpu-check
cuda: $(CUDA_EXAMPLES) ## Build the CUDA examples [CUDA_ARCH=sm_90]

gpu-check: all cuda $(addprefix build/gpu/,example.cubin device_tests \
		device_bench) ## Check the marks' machine code; on a GPU, test and measure them
	@timeout -k 5 420 tests/gpu/check.sh

cli-cuda check-cli/cuda: $(if $(NVCC),$(CUDA_EXAMPLES) \
	build/gpu/example.cubin build/gpu/mock_cuda)

ifndef WITH_OPENCL
WITH_OPENCL := $(call can_link,CL/cl.h,clFlush,-lOpenCL)
endif
OPENCL_EXAMPLE := $(if $(filter yes,$(WITH_OPENCL)),$(O)/bin/profring-opencl)
UNBUILDABLE += $(if $(OPENCL_EXAMPLE),,tools/opencl/%.c)

# It reads its kernels from the checkout.
$(call obj,tools/opencl/main.c): PROF_CPPFLAGS += -DTOP='"$(CURDIR)"'
$(O)/bin/profring-opencl: private PROF_LDLIBS += $(RPATH) -lOpenCL
$(O)/bin/profring-opencl: $(call obj,tools/opencl/main.c) $(LIB_SO)
	$(link)

opencl: $(O)/bin/profring-opencl ## Build the OpenCL example

# A device of CPU threads, which the guests run too.
cli-gpu check-cli/gpu: $(OPENCL_EXAMPLE) $(O)/selftests/helpers/warps
