# SPDX-License-Identifier: MIT
# shellcheck shell=bash
#
# Sourced by each command-line test. A test is a function named test_*, and the
# script ends with run_tests. Each test runs under "set -e" in an empty folder
# of its own, with the built programs on PATH. ONLY=REGEX picks tests by name.

TOP=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
BUILD=${BUILD:-$TOP/build}
PATH=$BUILD/bin:$PATH

# Shared by the script's tests, for what is costly to make twice.
SCRATCH=$(mktemp -d)
trap 'rm -rf "$SCRATCH"' EXIT

fail() {
	echo "$*" >&2
	exit 1
}

# skip REASON
skip() {
	echo "$*" >"$SCRATCH/.skip"
	exit 0
}

# run STATUS COMMAND...: require that exit status. The command's output is left
# in the files "stdout" and "stderr".
run() {
	local want=$1 got=0

	shift
	"$@" >stdout 2>stderr || got=$?
	[ "$got" = "$want" ] ||
		fail "$*: exit status $got, not $want: $(tail -n 20 stdout stderr)"
}

# contains FILE TEXT
contains() {
	grep -qF -- "$2" "$1" || fail "no '$2' in $1: $(head -n 40 "$1")"
}

# lacks FILE TEXT
lacks() {
	[ -e "$1" ] || fail "no file $1"
	! grep -F -- "$2" "$1" || fail "'$2' is in $1"
}

# equal GOT WANT
equal() {
	[ "$1" = "$2" ] || fail "got '$1', not '$2'"
}

# json FILTER [FILE]: require a jq filter to be true of FILE, or of "stdout".
json() {
	local file=${2:-stdout}

	[ "$(jq "$1" "$file")" = true ] ||
		fail "not true: $1: $(head -c 2000 "$file")"
}

# need_conda ENTRY: sets CONDA to that entry of the cache, or skips the test.
need_conda() {
	CONDA=$("$TOP/tools/vm/cache.sh" "$1") && return
	command -v micromamba >/dev/null ||
		skip "$1 comes from conda-forge, and micromamba is not installed"
	fail "cannot install $1"
}

# Call it before perfetto_query, and outside any subshell.
need_perfetto() {
	need_conda perfetto
	PERFETTO=$CONDA
}

# perfetto_query TRACE SQL: the rows, as a JSON list of objects.
perfetto_query() {
	"$TOP/tests/harness/perfetto/query.py" "$PERFETTO" "$@"
}

subcommands() {
	profring --help | sed -n '/^Commands:/,/^$/s/^  \([a-z]*\) .*/\1/p'
}

run_tests() {
	local name names status n=0 failed=0

	mapfile -t names < <(compgen -A function test_ | grep -E "${ONLY:-.}")
	echo "1..${#names[@]}"
	for name in "${names[@]}"; do
		n=$((n + 1))
		mkdir "$SCRATCH/$name"
		rm -f "$SCRATCH/.skip"
		(
			set -eE -o pipefail
			trap 'echo "line $LINENO failed: $BASH_COMMAND" >&2' ERR
			cd "$SCRATCH/$name"
			"$name"
		) >"$SCRATCH/.log" 2>&1 </dev/null
		status=$?
		if [ "$status" != 0 ]; then
			failed=1
			sed 's/^/# /' "$SCRATCH/.log"
			echo "not ok $n - ${name#test_}"
		elif [ -e "$SCRATCH/.skip" ]; then
			echo "ok $n - ${name#test_} # SKIP $(cat "$SCRATCH/.skip")"
		else
			echo "ok $n - ${name#test_}"
		fi
		rm -rf "${SCRATCH:?}/$name"
	done
	exit "$failed"
}
