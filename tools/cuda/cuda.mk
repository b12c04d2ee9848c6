# SPDX-License-Identifier: MIT
#
# The CUDA example. Its PTX runs on any GPU from CUDA_ARCH on.

NVCC ?= $(firstword $(shell command -v nvcc) $(wildcard /usr/local/cuda/bin/nvcc))
CUDA_ARCH ?= sm_75

build/bin/profring-cuda: $(wildcard tools/cuda/*.cu* uapi/profring/*.h) build/lib/libprofring.a
	$(call say,NVCC,$@)
	@mkdir -p $(@D)
	$(Q)$(or $(NVCC),$(error nvcc was not found: install CUDA, or set NVCC)) \
		-O2 -std=c++17 -arch=$(CUDA_ARCH) -Werror all-warnings \
		-Xcompiler -Wall,-Wextra,-Wno-unused-parameter -Iuapi -Ilib/include \
		-o $@ tools/cuda/main.cu build/lib/libprofring.a \
		$(patsubst -lzstd,-l:libzstd.a,$(LIB_LDLIBS:-luring=-l:liburing.a))

.PHONY: cuda
cuda: build/bin/profring-cuda ## Build the CUDA example [CUDA_ARCH=sm_90]

cli-cuda check-cli/cuda: $(if $(NVCC),build/bin/profring-cuda)
