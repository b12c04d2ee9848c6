# SPDX-License-Identifier: MIT
#
# Each NAME.c here is one program, linked with the sources in the folder NAME.

BENCH_PROGRAMS := $(patsubst tests/bench/%.c,$(O)/bench/%, \
	$(wildcard tests/bench/*.c))
BENCH_SUPPORT := $(O)/bench/libsupport.a
BENCH_PYTHON := python3 -B

$(O)/obj/tests/bench/%.o: PROF_CPPFLAGS += -Itests/bench -I$(O)/gen
# Where a short loop happens to lie must not decide a comparison.
$(O)/obj/tests/bench/%.o: PROF_CFLAGS += -falign-loops=64

$(BENCH_SUPPORT): $(call obj,$(wildcard tests/bench/support/*.c))
	$(archive)

$(foreach program,$(BENCH_PROGRAMS),$(eval $(program): \
	$(call obj,$(wildcard tests/bench/$(notdir $(program))/*.c))))

$(BENCH_PROGRAMS): private PROF_LDLIBS += $(RPATH) -ljansson -luring -lm
$(BENCH_PROGRAMS): $(O)/bench/%: $(O)/obj/tests/bench/%.o $(BENCH_SUPPORT) \
		$(LIB_SO)
	$(link)

# It writes spans with no stream, for which it needs their schemas.
$(call obj,tests/bench/report_scaling.c): PROF_CPPFLAGS += -Ilib
$(O)/bench/report_scaling: $(LIB_A)
$(O)/obj/tests/bench/read_part.o: PROF_CPPFLAGS += -Ilib
$(O)/bench/read_part: private PROF_LDLIBS += -lzstd
$(O)/bench/read_part: $(call obj,$(addprefix lib/,format/encode.c format/decode.c \
	format/pack.c base/counts.c base/crc32c.c))
$(O)/bench/lttng_events: private PROF_LDLIBS += -llttng-ust -ldl
$(O)/bench/kernel_producer: private PROF_LDLIBS += -lbpf

$(O)/bench/ringbuf.bpf.o: tests/bench/guest/ringbuf.bpf.c \
		tests/bench/guest/peer.h
	$(call say,BPF,$@)
	@mkdir -p $(@D)
	$(Q)clang -target bpf -O2 -g -Wall $(WERROR) \
		-idirafter /usr/include/$$($(CC) -print-multiarch) -c -o $@ $<

# Tracy's client is a peer where it is installed, under TRACY.
TRACY ?= $(shell tools/vm/cache.sh tracy)/env

$(O)/bench/tracy_zones: tests/bench/tracy/zones.cpp $(BENCH_SUPPORT)
	$(call say,CXX,$@)
	$(Q)tracy='$(TRACY)' && $(CXX) -O2 -std=c++17 -DTRACY_ENABLE -Itests/bench \
		-isystem "$$tracy/include/tracy" -o $@ $^ -ljansson -pthread \
		"$$tracy/lib/libTracyClient.so" -Wl,-rpath,"$$tracy/lib"

.PHONY: bench-modules
bench-modules: module-6.12
	$(call say,KBUILD,$(O)/bench/module)
	$(Q)tools/vm/kbuild.sh 6.12 $(O)/bench/module uapi kmod/include \
		$(filter-out %.bpf.c,$(wildcard tests/bench/guest/*)) -- \
		KBUILD_EXTRA_SYMBOLS=$(abspath build/module/6.12/Module.symvers)

.PHONY: bench bench-programs bench-docs performance
bench-programs: all $(BENCH_PROGRAMS)

bench: ## Run the benchmarks [ROWS='rate idle' REPEATS=N KEEP=1]
	@tools/scripts/deps.sh bench vm
	@$(MAKE) -j$$(nproc) bench-programs >&2
	+@$(BENCH_PYTHON) tests/bench/run.py $(O) $(ROWS) \
		$(if $(REPEATS),--repeats $(REPEATS)) $(if $(KEEP),--keep)

bench-docs: ## Publish the whole runs of the benchmarks in the docs
	$(Q)$(BENCH_PYTHON) tests/bench/publish.py $(O)/bench/runs

# A run in which an arm is unproven fails, but is published as that.
performance: ## make bench, five times, then make bench-docs [RUNS=5]
	@status=0; for run in $$(seq $(or $(RUNS),5)); do \
		$(MAKE) bench || status=1; \
	done; $(MAKE) bench-docs && exit $$status

# 181 tiles make 1,004,731 tasks.
$(O)/bench/million.html: $(O)/bin/profring $(O)/bin/profring-sample
	$(call say,HTML,$@)
	@mkdir -p $(@D)
	$(Q)$(O)/bin/profring-sample --device embedded --tiles 181 --tile-size 4 \
		--collect timeline,deps,scopes --force -o $(@:.html=.profcap)
	$(Q)$(O)/bin/profring report --check $(@:.html=.profcap) --html $@ >/dev/null
	$(Q)rm $(@:.html=.profcap)

# This times a call within the library, and so has the library's objects in it.
$(O)/obj/tests/bench/dump_delay.o: PROF_CPPFLAGS += -Ilib
$(O)/bench/dump_delay: private PROF_LDFLAGS += -Xlinker --wrap=prof_sink_keep
$(O)/bench/dump_delay: private PROF_LDLIBS += $(LIB_LDLIBS)
$(O)/bench/dump_delay: $(LIB_OBJS)
