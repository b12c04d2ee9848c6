# SPDX-License-Identifier: MIT
#
# The tests of the public library calls, with real threads.

$(filter $(O)/tests/test_stream_%,$(patsubst tests/unit/%.c,$(O)/tests/%, \
	$(wildcard tests/unit/*.c))): $(call obj,tools/profring/stress/pump.c)

$(O)/tests/test_stream_rollback: private PROF_LDFLAGS += $(patsubst \
	%,-Xlinker --wrap=%,malloc calloc realloc aligned_alloc strdup mmap)

$(O)/tests/test_audit: $(call obj,$(addprefix tools/profring/, \
	stress/audit.c cli.c parse.c))

# A 32-bit program with no C library, the same for every variant.
build/tests/producer32: tests/freestanding/producer32.c \
		$(wildcard uapi/profring/*.h)
	$(call say,CC,$@)
	@mkdir -p $(@D)
	$(Q)gcc -m32 -std=gnu11 -O2 $(WARNINGS) -ffreestanding -nostdinc -Iuapi \
		-fno-pie -fno-stack-protector -nostdlib -static -o $@ $<

$(O)/tests/test_stream_process: | build/tests/producer32
