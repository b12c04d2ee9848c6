#!/bin/bash
# SPDX-License-Identifier: MIT
#
# The library, its headers and the commands keep the interface that tests/abi stores.
# shellcheck source=tests/cli/lib.sh
. "$(dirname "$0")/lib.sh"

ADVICE="if old programs still work with this change, run 'make abi-update'"
STORED=$TOP/tests/abi

# compatible OLD NEW: new calls are the only change that passes.
compatible() {
	abidiff --no-added-syms "$1" "$2"
}

# lost_facts OLD NEW: the lines of one file that the other lacks.
lost_facts() {
	[ -s "$1" ] || fail "$1 is missing or empty"
	grep -vxFf "$2" "$1" || [ $? = 1 ]
}

# keeps FILE: every fact of that stored file is on standard input.
keeps() {
	cat >now
	lost_facts "$STORED/$1" now >lost
	[ ! -s lost ] || fail "no longer true: $(cat lost)"$'\n'"$ADVICE"
}

copy_headers() {
	mkdir lib
	cp -R "$TOP/uapi" .
	cp -R "$TOP/lib/include" lib
}

# describe_stub NAME LINE...: a library of those lines, described in NAME.abi.
describe_stub() {
	printf '%s\n' '#include <profring/profring.h>' "${@:2}" >lib/stub.c
	gcc -g -shared -fPIC -Iuapi -Ilib/include -o stub.so lib/stub.c
	"$STORED/describe.sh" stub.so >"$1.abi"
}

test_libraries_are_compatible_with_the_stored_ones() {
	local name

	for name in libprofring libprofring-report; do
		(cd "$TOP" && "$STORED/describe.sh" "$BUILD/lib/$name.so") >now.abi
		grep -q '<function-decl' now.abi ||
			fail "$name has no types to compare: put -g in CFLAGS"
		compatible "$STORED/$name.abi" now.abi || fail "$name: $ADVICE"
	done
}

test_headers_keep_their_layout_and_constants() {
	"$STORED/layout.sh" "$TOP/uapi" "$TOP/lib/include" | keeps layout.txt
}

test_commands_keep_their_flags() {
	"$STORED/flags.sh" | keeps flags.txt
}

test_commands_keep_their_json_keys() {
	"$STORED/keys.sh" | keeps keys.txt
}

# So that "make abi-update" cannot hide a break. A size may only grow.
test_what_is_stored_holds_all_that_was_released() {
	local commit file word name size

	commit=$(cat "$STORED/release.txt")
	git -C "$TOP" cat-file -e "$commit" ||
		skip "this checkout's history lacks the first release"
	for file in layout flags keys; do
		git -C "$TOP" show "$commit:tests/abi/$file.txt" >released
		lost_facts released "$STORED/$file.txt"
	done >lost
	while read -r word name size; do
		[[ $word = size &&
			$(sed -n "s/^size $name //p" "$STORED/layout.txt") -gt $size ]] ||
			fail "released, and no longer true: $word $name $size"
	done <lost
}

test_the_guard_tells_a_broken_library_from_a_grown_one() {
	local private='struct prof_stream { int a; };'
	local start='int prof_stream_start(struct prof_stream *s) { return s->a; }'
	local open='int prof_stream_open(const struct prof_config *c,
		struct prof_stream **s) { return 0; }'

	copy_headers
	describe_stub old "$private" "$start" "$open"
	describe_stub grown 'struct prof_stream { long b, a; };' "$start" "$open" \
		'int prof_new(void) { return 0; }'
	compatible old.abi grown.abi
	describe_stub removed "$private" "$start"
	run 12 compatible old.abi removed.abi
	sed -i 's/^struct prof_config {$/& int planted;/' lib/include/profring/*.h
	describe_stub moved "$private" "$start" "$open"
	run 4 compatible old.abi moved.abi
	contains stdout planted
}

test_the_guard_notices_each_kind_of_change_to_a_header() {
	copy_headers
	"$STORED/layout.sh" uapi lib/include >old
	sed -i -e 's/^struct prof_ioc_clock {$/& __u64 planted;/' \
		-e 's/^#define PROF_IOC_TYPE .*/& + 1/' uapi/profring/ioctl.h
	sed -i -e 's/\<prof_commit\>/prof_submit/g' -e 's/\<PROF_FIELD\>/PROF_MEMBER/' \
		-e 's/^\(#define PROF_NAMES_PHASE "\)/\1x/' {uapi,lib/include}/profring/*.h
	"$STORED/layout.sh" uapi lib/include >new
	lost_facts old new >lost
	contains lost 'member prof_ioc_clock'
	contains lost 'constant PROF_IOC_CREATE'
	contains lost 'inline prof_commit '
	contains lost 'macro PROF_FIELD '
	contains lost 'constant PROF_NAMES_PHASE '
}

test_the_guard_notices_a_capture_that_reads_differently() {
	cp "$STORED"/captures/sample-1.0.profcap* .
	run 0 python3 "$STORED/still_reads.py" sample-1.0.profcap
	jq '.runs[0].delivered += 1' "$STORED/captures/sample-1.0.profcap.json" \
		>sample-1.0.profcap.json
	run 1 python3 "$STORED/still_reads.py" sample-1.0.profcap
	contains stderr 'runs[0].delivered was'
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

test_library_exports_every_public_call() {
	local header headers=()

	for header in "$TOP"/lib/include/profring/*.h; do
		headers+=(-include "$header")
	done
	gcc -I"$TOP/uapi" -I"$TOP/lib/include" "${headers[@]}" -fsyntax-only \
		-aux-info calls -x c /dev/null
	sed -En 's/^.*\*\/ extern [^(]*\<(prof_\w+) \(.*/\1/p' calls >declared
	nm -D --defined-only --without-symbol-versions "$BUILD"/lib/libprofring{,-report}.so |
		awk '{ print $3 }' >exported
	lost_facts declared exported >lost
	[ ! -s lost ] || fail "name these in lib/libprofring*.map: $(cat lost)"
}

test_static_library_defines_only_prefixed_names() {
	nm -g --defined-only "$BUILD"/lib/libprofring{,-report}.a |
		awk 'NF == 3 { print $3 }' >defined
	[ -s defined ]
	equal "$(grep -vE '^_*prof(ring)?_|^_\.stapsdt' defined)" ''
}

test_report_library_neither_exits_nor_prints_nor_keeps_state() {
	nm "$BUILD/lib/libprofring-report.a" >names
	contains names ' T prof_export'
	equal "$(grep -E ' U _*(exit|atexit|stdout|stderr|printf(_chk)?|puts|putchar|signal|sigaction|umask)$' names)" ''
	equal "$(grep -E ' [bB] ' names)" ''
}

test_library_needs_only_libc_liburing_and_libzstd() {
	readelf -d "$BUILD/lib/libprofring.so" | grep NEEDED >needed
	equal "$(grep -vE '\[(libc|liburing|libzstd|ld-linux.*)\.so' needed)" ''
}

run_tests
