#!/bin/bash
# SPDX-License-Identifier: MIT
#
# The module's build goes by what a kernel has, not by what it calls itself. No
# such kernels come from Debian, so these are its headers, edited.
# shellcheck source=tests/cli/lib.sh
. "$(dirname "$0")/../cli/lib.sh"

# headers KERNEL: links to its headers, in arch/ and common/. sed -i unlinks one.
headers() {
	local entry common

	entry=$("$TOP/tools/vm/cache.sh" "$1")
	common=$(echo "$entry"/root/usr/src/linux-headers-*-common)
	cp -Rs "$(realpath "$entry/build")" arch
	cp -Rs "$common" common
	sed -i "s|$common|$PWD/common|" arch/Makefile
}

# build STATUS [MAKE_ARGUMENT]...
build() {
	run "$1" "$TOP/tools/vm/kbuild.sh" "$PWD/arch" out "$TOP"/{Kbuild,kmod,uapi} \
		-- KCFLAGS=-Werror CONFIG_DEBUG_INFO_BTF_MODULES= "${@:2}"
}

test_a_kernel_that_says_5_14_and_has_backports_builds() {
	headers 6.12
	sed -i -e 's/\(_CODE\) .*/\1 331264/' -e 's/\(_MAJOR\) .*/\1 5/' \
		-e 's/\(_PATCHLEVEL\) .*/\1 14/' arch/include/generated/uapi/linux/version.h
	contains arch/include/generated/uapi/linux/version.h 'PATCHLEVEL 14'
	build 0 VERSION=5 PATCHLEVEL=14
	contains out/kmod/features.h PROF_HAVE_VM_FLAGS_MOD
}

test_the_dma_buf_calls_of_5_15_build() {
	headers 6.1
	sed -i 's/iosys_map/dma_buf_map/g' common/include/linux/{dma-buf,iosys-map}.h
	build 0
	contains out/kmod/features.h PROF_HAVE_VMAP_DMA_BUF_MAP
	lacks out/kmod/features.h PROF_HAVE_VMAP_IOSYS_MAP
}

test_a_kernel_that_is_too_old_gets_one_line() {
	headers 6.1
	sed -i 's/\<sysfs_emit\>/not_yet/' common/include/linux/sysfs.h
	build 2
	equal "$(grep -c 'profring needs Linux 5.10 or later, and 6.1.* is too old' stderr)" 1
	lacks stderr error:
	equal "$(find out -name '*.o')" ''
}

test_a_broken_compiler_is_not_taken_for_an_old_kernel() {
	headers 6.1
	build 2 KCFLAGS=--no-such-flag
	contains stderr no-such-flag
	lacks stderr 'too old'
}

test_a_folder_is_probed_anew_for_another_kernel() {
	local kernel

	for kernel in 6.12 6.1; do
		rm -rf arch common
		headers "$kernel"
		build 0
	done
	lacks out/kmod/features.h PROF_HAVE_VM_FLAGS_MOD
}

run_tests
