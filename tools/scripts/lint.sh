#!/bin/bash
# SPDX-License-Identifier: MIT
#
# lint.sh FILE: runs the linters that apply to one file, from the top of the
# checkout. lint.mk has made what they need.
# lint.sh --checkpatch FILE: runs checkpatch alone, which takes longer than all
# the others together.
# shellcheck source=tools/scripts/common.sh
. "$(dirname "$0")/common.sh"

file=${!#}
status=0

# Layout is clang-format's business, and the two differ in the corners.
IGNORE=CODE_INDENT,LEADING_SPACE,SUSPECT_CODE_INDENT,SPACING,OPEN_BRACE
IGNORE+=,TABSTOP,POINTER_LOCATION,LONG_LINE_STRING,BRACKET_SPACE
# A list macro cannot stand in parentheses, nor an empty one use its arguments.
IGNORE+=,COMPLEX_MACRO,MACRO_ARG_UNUSED
# Advice to use what only the kernel has.
USER_IGNORE=PREFER_DEFINED_ATTRIBUTE_MACRO,PREFER_ALIGNED,PREFER_PACKED,VOLATILE
USER_IGNORE+=,PREFER_FALLTHROUGH,STRCPY,STRNCPY,STRLCPY,SSCANF_TO_KSTRTO,ARRAY_SIZE
USER_IGNORE+=,NAKED_SSCANF,CONST_STRUCT,AVOID_EXTERNS,NEW_TYPEDEFS,ENOSYS,SPLIT_STRING
USER_IGNORE+=,SYMBOLIC_PERMS,USE_NEGATIVE_ERRNO,PREFER_ETHER_ADDR_COPY
# These misread format strings and messages.
USER_IGNORE+=,REPEATED_WORD,EMBEDDED_FUNCTION_NAME

is_kernel_code() {
	[[ $file = kmod/* ]] || grep -q '^#include <linux/module.h>' "$file"
}

if [ "$1" = --checkpatch ]; then
	is_kernel_code || IGNORE+=,$USER_IGNORE
	exec perl build/devtools/checkpatch.pl --no-tree --terse --no-summary \
		--show-types --ignore "$IGNORE" --file "$file"
fi

check_style() {
	clang-format --dry-run -Werror "$file" 2>&1 | sed -n 1,3p ||
		{ status=1 && echo "$file: run: make format FILES=$file"; }
}

# findings PROGRAM ARGUMENT...: fails on each complaint, but for those about
# generated code or others' headers. Exit statuses cannot tell these apart.
findings() {
	local output ended=0

	output=$("$@" 2>&1) || ended=$?
	if grep -E '(warning|error): ' <<<"${output//"$TOP/"/}" |
		grep -E '^(\./)?(bpf|kmod|lib|tests|tools|uapi)/|diagnostic-error|unable to open'; then
		status=1
	elif [ "$ended" -gt 1 ]; then
		echo "$file: $1 ended with status $ended: $output"
		status=1
	fi
}

# tidy COMPILER_FLAG...
tidy() {
	local checks=()

	# The analyzer cannot tell that a failed assertion ends a test, and tests
	# compare constants on purpose.
	[[ $file != tests/* ]] ||
		checks=('--checks=-clang-analyzer-*,-misc-redundant-expression')
	# Each of the kselftest harness's assertions ends in an empty loop.
	[[ $file != tests/selftests/* ]] || checks[0]+=,-bugprone-suspicious-semicolon
	findings clang-tidy --quiet "${checks[@]}" "$file" -- -std=gnu11 -w \
		-Xclang -analyzer-config -Xclang max-nodes=20000 "$@"
}

run_sparse() {
	findings sparse -Wno-non-pointer-null -Wno-universal-initializer -Wno-vla \
		-Wno-unknown-attribute -Wno-transparent-union "$@" "$file"
}

check_kernel_code() {
	local entry arch common flags

	entry=$("$TOP/tools/vm/cache.sh" 6.1)
	arch=$entry/build
	common=$(echo "$entry"/root/usr/src/linux-headers-*-common)
	flags=(-nostdinc -D__KERNEL__ -DMODULE -DCC_USING_FENTRY
		'-DKBUILD_MODNAME="lint"' '-DKBUILD_BASENAME="lint"'
		-D__KBUILD_MODNAME=kmod_lint -Iuapi -Ikmod -Ikmod/include -I"${file%/*}"
		-Ibuild/module/6.1/kmod)
	for dir in "$common/arch/x86/include" "$arch/arch/x86/include/generated" \
		"$common/include" "$arch/include" "$common/arch/x86/include/uapi" \
		"$arch/arch/x86/include/generated/uapi" "$common/include/uapi" \
		"$arch/include/generated/uapi"; do
		flags+=(-isystem "$dir")
	done
	flags+=(-include "$common/include/linux/kconfig.h"
		-include "$common/include/linux/compiler_types.h")
	tidy -fshort-wchar "${flags[@]}"
	run_sparse -D__linux__ -Wbitwise -Wno-return-void "${flags[@]}"
}

check_user_code() {
	local flags

	mapfile -t flags <"build/obj/${file%.c}.flags"
	tidy "${flags[@]}" -include tools/scripts/analyzer.h
	[[ $file = tests/* ]] || run_sparse -D__STDC_NO_VLA__ \
		'-D__builtin_classify_type(x)=1' "${flags[@]/#-iquote/-I}"
}

case $file in
*.bpf.c)
	check_style
	tidy -target bpf -D__TARGET_ARCH_x86 -Iuapi -Ibpf -Ibuild/gen \
		-idirafter "/usr/include/$(gcc -print-multiarch)"
	;;
*.c)
	check_style
	if is_kernel_code; then check_kernel_code; else check_user_code; fi
	;;
*.h | *.cu | *.cuh | *.cc | *.cpp) check_style ;;
*.py)
	pyflakes3 "$file" || status=1
	[[ $file = tests/* ]] ||
		mypy --strict --no-error-summary --cache-dir build/lint/mypy "$file" ||
		status=1
	;;
# A page's scripts share one scope, so they are checked together.
*/jsconfig.json) tsc -p "$file" || status=1 ;;
*) shellcheck -f gcc "$file" || status=1 ;;
esac
exit "$status"
