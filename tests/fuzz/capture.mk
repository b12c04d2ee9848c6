# SPDX-License-Identifier: MIT

build/fuzz/capture: private PROF_LDLIBS += -ljansson -lprotobuf-c -lm
build/fuzz/capture: private PROF_CPPFLAGS += -I$(O)/gen
build/fuzz/capture: $(O)/gen/perfetto.pb-c.c
build/fuzz/capture: lib/core/error.c lib/core/names.c lib/core/sized.c \
	lib/collectors/kinds.c \
	$(patsubst %,lib/capture/%.c,balance crc32c curve decode index map \
		reader scan settle walk) \
	$(patsubst %,tools/profring/%.c,cli ledger parse progress text \
		$(addprefix capture/,advice input output summary) \
		$(addprefix export/,chrome csv export lanes marks perfetto \
			timeline trace value))
