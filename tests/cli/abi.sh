#!/bin/bash
# SPDX-License-Identifier: MIT
#
# The library and its headers keep the interface that tests/abi stores.
# shellcheck source=tests/cli/lib.sh
. "$(dirname "$0")/lib.sh"

ADVICE="if old programs still work with this change, run 'make abi-update'"

# compare_library TREE LIBRARY: new calls are the only change that passes.
compare_library() {
	(cd "$1" && "$TOP/tests/abi/describe.sh" "$2") >now.abi
	abidiff --no-added-syms "$TOP/tests/abi/libprofring.abi" now.abi
}

# lost_facts TREE: the stored facts that are no longer true of its headers.
lost_facts() {
	"$TOP/tests/abi/layout.sh" "$1/uapi" "$1/lib/include" >now.txt
	grep -vxFf now.txt "$TOP/tests/abi/layout.txt" || [ $? = 1 ]
}

test_library_is_compatible_with_the_stored_one() {
	compare_library "$TOP" "$BUILD/lib/libprofring.so" || fail "$ADVICE"
}

test_headers_keep_their_layout_and_constants() {
	lost_facts "$TOP" >lost
	[ ! -s lost ] || fail "no longer true: $(cat lost)"$'\n'"$ADVICE"
}

test_a_moved_member_is_noticed() {
	mkdir lib
	cp -R "$TOP/uapi" .
	cp -R "$TOP/lib/include" lib
	sed -i '0,/^struct prof_[a-z_]* {$/s//& __u64 planted;/' uapi/profring/ioctl.h
	sed -i '/_Static_assert.*;$/d' uapi/profring/ioctl.h
	lost_facts "$PWD" >lost
	contains lost 'member prof_'
}

test_library_exports_only_versioned_public_calls() {
	local name

	readelf -d "$BUILD/lib/libprofring.so" >dynamic
	contains dynamic '[libprofring.so.1]'
	nm -D --defined-only "$BUILD/lib/libprofring.so" |
		awk '$2 != "A" { print $3 }' >exported
	[ -s exported ]
	equal "$(grep -vE '^prof_[a-z0-9_]+@@?PROFRING_[0-9.]+$' exported)" ''
	while IFS=@ read -r name _; do
		grep -qrw "$name" "$TOP/lib/include" ||
			fail "$name is exported, but no public header has it"
	done <exported
}

test_static_library_defines_only_prefixed_names() {
	nm -g --defined-only "$BUILD/lib/libprofring.a" |
		awk 'NF == 3 { print $3 }' >defined
	[ -s defined ]
	equal "$(grep -vE '^_*prof(ring)?_|^_\.stapsdt' defined)" ''
}

test_library_needs_only_libc_and_liburing() {
	readelf -d "$BUILD/lib/libprofring.so" | grep NEEDED >needed
	equal "$(grep -vE '\[(libc|liburing|ld-linux.*)\.so' needed)" ''
}

run_tests
