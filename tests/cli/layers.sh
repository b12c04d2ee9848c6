#!/bin/bash
# SPDX-License-Identifier: MIT
#
# The check that holds includes to one direction finds each way of breaking it.
# shellcheck source=tests/cli/lib.sh
. "$(dirname "$0")/lib.sh"

# write FILE LINE
write() {
	mkdir -p "${1%/*}"
	printf '%s\n' "$2" >"$1"
}

check() {
	run "$1" "$TOP/tools/scripts/layers.py"
}

test_an_include_may_only_point_back() {
	write lib/read/a.h '/* exit(1) */'
	write lib/output/b.h '#include "read/a.h"'
	check 0
	write lib/base/c.c '#include "read/a.h"'
	check 1
	contains stdout 'lib/read comes after lib/base'
}

test_tools_use_public_headers_only() {
	write lib/read/a.h ''
	write tools/profring/b.c '#include "read/a.h"'
	check 1
	contains stdout 'private headers'
}

test_two_folders_may_not_include_each_other() {
	write tools/profring/a/a.h '#include "b/b.h"'
	write tools/profring/b/b.h '#include "a/a.h"'
	check 1
	contains stdout 'include each other'
}

test_a_library_may_not_exit() {
	write lib/output/a.c 'void f(void) { exit(1); }'
	check 1
	contains stdout 'calls exit()'
}

run_tests
