# SPDX-License-Identifier: MIT
#
# Each fuzz_NAME.c is a libFuzzer target. It is built in one go with the sources
# that a rule here names, and starts from the inputs that the script
# seeds_NAME.sh writes into the folder it is given.

FUZZERS := $(patsubst tests/fuzz/fuzz_%.c,%,$(wildcard tests/fuzz/fuzz_*.c))
FUZZ_SECONDS ?= 120
FUZZ_FLAGS := -std=gnu11 -O1 -g -fsanitize=fuzzer,address,undefined \
	-fno-sanitize-recover=all -iquote . -Ilib -Itools/profring
FUZZ_HEADERS := $(shell find bpf lib tools/profring uapi -name '*.h')

$(O)/obj/tests/fuzz/%.o: PROF_CPPFLAGS += -Ilib -Itools/profring

build/fuzz/latrec: lib/read/latrec.c lib/base/error.c \
	$(patsubst %,lib/analysis/%.c,error join timing)

build/fuzz/%: tests/fuzz/fuzz_%.c $(FUZZ_HEADERS)
	$(call say,FUZZ,$@)
	@mkdir -p $(@D)
	$(Q)$(CLANG) $(PROF_CPPFLAGS) $(FUZZ_FLAGS) -o $@ $(filter %.c,$^) \
		$(PROF_LDLIBS)

# A failing input is left in build/fuzz.
.PRECIOUS: build/fuzz/%
fuzz-%: build/fuzz/% all ## Run tests/fuzz/fuzz_%.c [FUZZ_SECONDS=120]
	$(Q)mkdir -p $<.corpus
	$(Q)PATH=$(abspath $(O))/bin:$$PATH tests/fuzz/seeds_$*.sh $<.corpus
	$(call tap,fuzz/$*,--plain $$(($(FUZZ_SECONDS) + 120)),$< \
		-max_total_time=$(FUZZ_SECONDS) -timeout=30 -malloc_limit_mb=512 \
		-artifact_prefix=$<. $<.corpus)

FULL_CHECKS += $(FUZZERS:%=fuzz-%)

# The library supplies, uninstrumented, what these name but no reader runs.
build/fuzz/capture: $(LIB_A)
build/fuzz/capture: private PROF_LDLIBS += $(LIB_A) $(LIB_LDLIBS)
build/fuzz/capture: private PROF_LDLIBS += -ljansson -lprotobuf-c -lz -lm -lzstd
build/fuzz/capture: private PROF_CPPFLAGS += -I$(O)/gen
build/fuzz/capture: $(O)/gen/perfetto.pb-c.c
build/fuzz/capture: lib/collectors/kinds.c lib/sink/scan.c \
	$(patsubst %,lib/format/%.c,decode encode unpack) \
	lib/spans/kinds.c lib/gpu/marks.c \
	lib/collectors/assembler.c \
	$(patsubst %,lib/base/%.c,counts crc32c error map names sized) \
	$(filter-out $(patsubst %,lib/read/%.c,orphan remains salvage) \
		lib/read/survey% lib/output/survey% lib/output/journeys.c, \
		$(wildcard lib/read/*.c) $(REPORT_SOURCES))
