#!/bin/bash
# SPDX-License-Identifier: MIT
#
# The examples in the manual. A c or cpp block that has an #include line is
# compiled, and run if it has a main(). One that includes <linux/module.h> is
# built as a module. "<!-- fragment -->" on the line before exempts a block.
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

test_readme_has_a_whole_program() {
	grep -q '^int main(' "$SCRATCH"/examples/README_*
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
