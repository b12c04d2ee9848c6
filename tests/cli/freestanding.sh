#!/bin/bash
# SPDX-License-Identifier: MIT
#
# The producer's headers on bare metal: no C library, and no compiler support.
# shellcheck source=tests/cli/lib.sh
. "$(dirname "$0")/lib.sh"

TARGETS=(i386-none-elf armv7ve-none-eabi thumbv7m-none-eabi aarch64-none-elf
	x86_64-none-elf riscv32-none-elf)

# compile TARGET FLAG...: reads C that follows a minimal port and the headers.
compile() {
	{
		echo '#define prof_port_clock(producer) ((void)(producer), 0ULL)'
		if [[ $1 = riscv* ]]; then
			printf '#define prof_port_%s() __asm__ volatile("fence")\n' mb rmb wmb
		fi
		printf '#include <profring/%s.h>\n' producer crowd payload tracer layout
		cat
	} | clang --target="$1" -ffreestanding -nostdinc -I"$TOP/uapi" -O2 \
		-Wall -Wextra -Werror -Wno-unused-parameter "${@:2}" -
}

firmware() {
	cat <<-'END'
		extern PROF_OWN struct prof_producer producer;
		extern PROF_OWN struct prof_queue queue;
		extern PROF_OWN struct prof_lane lane;

		int firmware(PROF_MEM void *stream, __u64 run)
		{
			PROF_MEM __u64 *record;

			if (prof_producer_init(&producer, stream, 0) ||
			    prof_queue_init(&queue, &producer, 0) ||
			    prof_lane_init(&lane, &queue, 0, 0, 0) ||
			    prof_queue_begin(&queue, run))
				return 1;
			record = (PROF_MEM __u64 *)prof_reserve(&lane);
			if (record) {
				*record = prof_now(&lane);
				prof_commit(&lane);
			}
			prof_queue_poll(&queue);
			return prof_queue_end(&queue, run) || prof_lane_move(&lane, &queue);
		}
	END
}

# A freestanding compiler may call the mem* functions of its own accord.
test_the_producer_needs_no_library() {
	for target in "${TARGETS[@]}"; do
		firmware | compile "$target" -x c -std=c11 -c -o "$target.o"
		llvm-nm "$target.o" >symbols
		contains symbols firmware
		equal "$(awk '$1 == "U" && $2 !~ /mem(cpy|set|clr)|unwind|^(producer|queue|lane)$/' symbols)" ''
	done
}

test_the_producer_builds_as_cplusplus() {
	firmware | compile aarch64-none-elf -x c++ -std=c++17 -fsyntax-only
}

# Many accelerators reach the host's memory through an address space of its own.
test_the_stream_may_lie_in_another_address_space() {
	local qualifier language

	for qualifier in '__attribute__((address_space(1)))' volatile; do
		for language in c c++; do
			firmware | compile aarch64-none-elf "-DPROF_MEM=$qualifier" \
				-x "$language" -c -o firmware.o
		done
	done
}

compute_core() {
	cat <<-'END'
		int core(PROF_MEM struct prof_tracer *tracer, PROF_MEM struct prof_queue *queue,
			 const PROF_MEM float *data, const char *name)
		{
			const struct prof_tensor tensor = { data, PROF_ELEMENT_F32, 0, 0, 0 };

			prof_tracer_init(tracer, queue, PROF_CORE, 0, PROF_LANE_HANDOVER);
			prof_tracer_begin(tracer, 1);
			prof_scope_begin(tracer, name);
			prof_trace_task(tracer, 1, 2, 3, prof_timeline_now(tracer), 5);
			prof_trace_arg(tracer, 1, 2, 0, PROF_ARG_IN, PROF_ARG_AFTER, &tensor);
			prof_tracer_end(tracer);
			return prof_queue_end(queue, 1);
		}
	END
}

test_tracers_and_tensors_may_lie_there_too() {
	local target language

	for target in aarch64-none-elf riscv32-none-elf; do
		for language in c c++; do
			{ firmware && compute_core; } | compile "$target" -x "$language" \
				'-DPROF_MEM=__attribute__((address_space(1)))' \
				-DPROF_{OWN,DATA}=PROF_MEM -c -o firmware.o
		done
	done
}

test_arm64_barriers_order_against_a_device() {
	firmware | compile aarch64-none-elf -x c -S -o producer.s
	equal "$(awk '$1 == "dmb" { print $2 }' producer.s | sort -u | xargs)" \
		'osh oshld oshst'
}

# layouts TARGET: the offset of every member of the wire, and every size.
layouts() {
	sed -n 's/^struct \(prof_[a-z_]*\) {/int size_\1 = sizeof(struct \1);/p' \
		"$TOP"/uapi/profring/{wire,stats}.h >sizes.c
	printf '#include <profring/%s.h>\n' wire stats | cat - sizes.c |
		clang --target="$1" -ffreestanding -nostdinc -I"$TOP/uapi" -x c \
			-fsyntax-only -Xclang -fdump-record-layouts-complete - |
		sed -n '/0 | struct prof_/,/sizeof/{s/, align=.*//;p}'
}

test_the_wire_is_laid_out_alike_on_every_target() {
	layouts x86_64-none-elf >expected
	contains expected 'struct prof_desc'
	for target in "${TARGETS[@]}"; do
		layouts "$target" | diff expected -
	done
}

run_tests
