# SPDX-License-Identifier: MIT

$(O)/bench/read_part: $(call obj,lib/format/decode.c lib/format/pack.c lib/base/counts.c)
$(O)/bench/read_part: private PROF_LDLIBS += -lzstd
