# SPDX-License-Identifier: MIT

build/fuzz/capture: private PROF_LDLIBS += -ljansson -lprotobuf-c -lm -lzstd
build/fuzz/capture: private PROF_CPPFLAGS += -I$(O)/gen
build/fuzz/capture: $(O)/gen/perfetto.pb-c.c
build/fuzz/capture: lib/collectors/kinds.c lib/sink/scan.c \
	$(patsubst %,lib/format/%.c,decode encode unpack) \
	lib/spans/kinds.c $(wildcard lib/read/span_*.c lib/read/table*.c) \
	$(patsubst %,lib/base/%.c,counts crc32c error map names sized) \
	$(patsubst %,lib/read/%.c,batch clock field files gaps index reader segments settle time verdict walk) \
	lib/collectors/assembler.c $(REPORT_SOURCES)
