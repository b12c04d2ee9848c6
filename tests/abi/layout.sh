#!/bin/bash
# SPDX-License-Identifier: MIT
#
# layout.sh INCLUDE_DIR...: prints each fact that a compiled program takes from
# the headers in INCLUDE_DIR/profring, one a line: a structure's size, a member's
# offset, size and type, a constant's value. It also prints what source code takes
# from them and abidiff cannot see: inline calls, and macros that take arguments.
# shellcheck source=tools/scripts/common.sh
. "$(dirname "$0")/../../tools/scripts/common.sh"
export LC_ALL=C

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cc=(gcc -std=gnu11 -w -ftrack-macro-expansion=0 -include stdio.h)
headers=()
for dir; do
	cc+=(-I "$dir")
	headers+=("$dir"/profring/*.h)
done
for header in "${headers[@]}"; do
	cc+=(-include "$header")
done

structures() {
	"${cc[@]}" -g -fno-eliminate-unused-debug-types -c -x c /dev/null \
		-o "$work/types.o"
	pahole --suppress_aligned_attribute --suppress_force_paddings \
		--suppress_packed "$work/types.o" | awk '
		/^(struct|union) / { name = $2 ~ /^prof_/ ? $2 : ""; next }
		name == "" || / reserved[0-9]*[[;]/ { next }
		/^\t\/\* size: / { print "size", name, $3 + 0 }
		/; *\/\* *[0-9]/ {
			split($0, part, /; *\/\*|\*\//)
			gsub(/: +/, ":", part[2])
			$0 = "member " name " " part[2] " " part[1]
			$1 = $1
			print
		}'
}

# A name is a constant if the compiler takes it for one. The release's own
# version is left out, since it changes by design.
constants() {
	grep -ohE '\<PROF_[A-Z0-9_]+\>' "${headers[@]}" | sort -u |
		grep -vE '^PROF_VERSION(_|$)' >"$work/names"
	sed 's/.*/enum { is_& = (&) + 0 };/' "$work/names" >"$work/try.c"
	{ "${cc[@]}" -fsyntax-only "$work/try.c" 2>&1 || true; } |
		sed -n 's/.*try\.c:\([0-9]*\):.*error.*/\1d/p' >"$work/drop"
	{
		echo 'int main(void) {'
		sed -f "$work/drop" "$work/names" |
			sed 's/.*/printf("constant & %#llx\\n", (unsigned long long)(&));/'
		echo '}'
	} | "${cc[@]}" -x c - -o "$work/print"
	"$work/print"
}

# Parameters' names are left out.
inline_calls() {
	"${cc[@]}" -fsyntax-only -aux-info "$work/calls" -x c /dev/null
	sed -En 's/^.*\*\/ static ([^(]*[ *])(prof_\w+) (\([^;]*\));.*/inline \2 \1\3/p' \
		"$work/calls" | sed -E 's/([^(,] |\*)\w+([,)])/\1\2/g; s/ ([,)])/\1/g'
}

macros() {
	"${cc[@]}" -E -dM -x c /dev/null | awk '$2 !~ /^(PROF|prof)_/ { next }
		$2 ~ /\(/ { n = split($2, part, /[(,]/); print "macro", part[1], n - 1 }
		$2 !~ /\(/ && $3 ~ /^"/ { $1 = "constant"; print }'
}

{ structures && constants && inline_calls && macros; } | sort -k 2,2 -k 1,1r -k 3,3n
