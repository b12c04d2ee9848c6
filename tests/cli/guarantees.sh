#!/bin/bash
# SPDX-License-Identifier: MIT
#
# Every test that docs/guarantees.md names, as FILE:NAME, exists.
# shellcheck source=tests/cli/lib.sh
. "$(dirname "$0")/lib.sh"

PAGE=$TOP/docs/guarantees.md

# exists FILE NAME: in cmocka, a shell suite, kselftest or a model.
exists() {
	local tests=$TOP/tests

	grep -qsE "^static void $2\(|^ *$2\(void \*\*state" "$tests/unit/test_$1.c" ||
		grep -qs "^test_$2()" "$tests"/*/"$1.sh" ||
		grep -qsE "^TEST[A-Z_]*\((\w+, )?$2[,)]" "$tests/selftests/$1.c" ||
		grep -qs "^#define $2 .* breaks " "$tests/models/$1.pml"
}

test_every_named_test_exists() {
	local file name missing=()

	# shellcheck disable=SC2016
	grep -oE '`\w+:\w+`' "$PAGE" | tr -d '`' >names
	while IFS=: read -r file name; do
		exists "$file" "$name" || missing+=("$file:$name")
	done <names
	[ "${#missing[@]}" = 0 ] || fail "no such test: ${missing[*]}"
}

test_every_guarantee_names_a_test() {
	sed -n '/^| Guarantee /,/^$/p' "$PAGE" | grep '^| ' | grep -v '^| Guarantee ' >rows
	# shellcheck disable=SC2016
	run 1 grep -vE '\| `\w+:\w+`(, `\w+:\w+`)* \|$' rows
}

test_part_of_a_name_is_not_a_test() {
	run 0 exists producer drop_counts_and_never_waits
	! exists producer drop_counts || fail "a part of a name was found"
}

run_tests
