#!/bin/bash
# SPDX-License-Identifier: MIT
#
# The examples in the manual. A c or cpp block that has an #include line is
# compiled, and run if it has a main(). One that includes <linux/module.h> is
# built as a module. "<!-- fragment -->" on the line before exempts a block.
# The examples that a newcomer starts with are followed, commands and all.
# shellcheck source=tests/cli/lib.sh
. "$(dirname "$0")/lib.sh"

# build_module SOURCE [CHECKOUT]
build_module() {
	local out=$BUILD/examples/${1##*/}

	cp "$1" example.c
	printf '%s\n' 'obj-m := example.o' 'ccflags-y := -Werror' \
		"include ${2:-$TOP}/kmod/provider.mk" >Kbuild
	"$TOP/tools/vm/kbuild.sh" 6.1 "$out" Kbuild example.c
}

check_example() {
	local compiler=(gcc -std=gnu11) status=0

	if grep -q '^#include <linux/module.h>' "$1"; then
		build_module "$1"
		return
	fi
	[[ $1 = *.c ]] || compiler=(g++ -std=c++17)
	"${compiler[@]}" -Wall -Wextra -Wno-unused-parameter -Wno-unused-function \
		-Werror -I"$TOP/uapi" -I"$TOP/lib/include" -c -o example.o "$1"
	grep -q '^int main(' "$1" || return 0
	"${compiler[@]}" -o example example.o -L"$BUILD/lib" -Wl,--as-needed \
		-lprofring-report -lprofring -pthread -lm
	# One that takes files is given them by the tests of its subject.
	! grep -q '"usage: ' "$1" || status=2
	LD_LIBRARY_PATH=$BUILD/lib run "$status" timeout 60 ./example
}

mkdir "$SCRATCH/examples"
awk -v dir="$SCRATCH/examples" -f "$TOP/tests/harness/examples.awk" \
	"$TOP/README.md" "$TOP"/docs/*.md
for example in "$SCRATCH"/examples/*; do
	name=${example##*/}
	eval "test_${name%.*}() { check_example ${example@Q}; }"
done

# block PAGE TEXT: the first code block on that page that has TEXT in it.
block() {
	awk -v text="$2" '
		/^```/ && inside && index(code, text) { printf "%s", code; found = 1; exit }
		/^```/ { inside = !inside; code = ""; next }
		{ code = code $0 "\n" }
		END { exit !found }' "$TOP/$1"
}

# save PAGE FILE: a block that starts with its file's name in a comment.
save() {
	block "$1" "/* $2 */" >"$2"
}

# follow PAGE TEXT: runs that block of commands, as if the build were installed.
follow() {
	cat >profring.pc <<-END
		includedir=$TOP/uapi
		Name: profring
		Description: The build
		Version: 0
		Cflags: -I$TOP/uapi -I$TOP/lib/include
		Libs: -L$BUILD/lib -lprofring
	END
	block "$1" "$2" | sed "${3:-}" >commands
	PKG_CONFIG_PATH=$PWD LD_LIBRARY_PATH=$BUILD/lib PROFRING_DEVICE=embedded \
		run 0 timeout 200 bash -e commands
}

# has_spans CAPTURE NAME COUNT
has_spans() {
	run 0 profring report --check --json "$1"
	json "[.summary[] | select(.name == \"$2\") | .count] == [$3]"
}

test_following_the_example_of_threads() {
	save README.md threads.c
	follow README.md 'cc -pthread'
	contains stdout 'Verdict: complete'
	has_spans threads.profcap step 200
}

test_following_the_example_of_python() {
	save README.md threads.c
	follow README.md 'cc -pthread'
	block README.md '# summary.py' >summary.py
	ln -s "$BUILD" build
	PATH=/usr/bin:$PATH PYTHONDONTWRITEBYTECODE=1 follow README.md PYTHONPATH '/^make /d'
	equal "$(cut -d ' ' -f 1,2 stdout)" $'complete\nstep 200'
}

test_following_the_example_of_firmware_in_a_guest() {
	save README.md firmware.c
	save docs/firmware.md host.c
	# The results go elsewhere, as other tests use build/vm meanwhile.
	VM_RESULTS=$PWD/build/vm follow README.md 'make vm' \
		"s|make vm FILES=host|make -C $TOP vm FILES=$PWD/host|"
	contains stdout "$(block docs/firmware.md Verdict:)"
	has_spans build/vm/out/firmware.profcap work 1000
	json '.device == "/dev/prof0"'
}

test_the_example_of_firmware_needs_no_c_library() {
	save README.md firmware.c
	gcc -ffreestanding -O2 -I"$TOP/uapi" '-Dprof_port_clock(producer)=1' -c firmware.c
	equal "$(nm --undefined-only firmware.o)" ''
}

test_following_the_example_of_opencl() {
	[ -e /etc/OpenCL/vendors/pocl.icd ] || skip 'PoCL is not installed'
	save docs/gpu.md opencl.c
	OCL_ICD_VENDORS=pocl.icd POCL_CACHE_DIR=$PWD follow docs/gpu.md -DHEADERS
	has_spans opencl.profcap loop 64
	json '[.runs[].delivered] == [128]'
}

# Only make gpu-check runs anything on a GPU.
test_the_examples_of_cuda_compile() {
	PATH=$PATH:/usr/local/cuda/bin
	command -v nvcc || skip 'nvcc is not installed'
	save README.md kernel.cu
	follow README.md nvcc '/^profring record/d'
	[ -x kernel ]
	block docs/gpu.md __global__ >spans.cu
	nvcc -I"$TOP/uapi" -I"$TOP/lib/include" -ptx spans.cu
}

test_a_provider_is_told_to_build_profring_for_its_kernel() {
	local other=$PWD/checkout/build/module/host

	mkdir -p checkout/kmod "$other/kmod"
	ln -s "$TOP/uapi" checkout
	ln -s "$TOP"/kmod/{include,provider.mk} checkout/kmod
	cp "$TOP/build/module/6.1/Module.symvers" "$other"
	echo 'vermagic=5.10.0 SMP' >"$other/kmod/profring.ko"
	cp "$(grep -l '^module_pci_driver' "$SCRATCH"/examples/*)" unbuilt.c
	run 2 build_module unbuilt.c "$PWD/checkout"
	contains stderr 'profring.ko has not been built for 6.1.'
}

run_tests
