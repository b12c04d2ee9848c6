# SPDX-License-Identifier: MIT
# shellcheck shell=bash
#
# Completion for bash. The words come from the command's own help.

# _profring_values PROGRAM COMMAND OPTION: its choices, if help has "a, b or c".
_profring_values() {
	"$1" "$2" --help 2>/dev/null | sed -En "s/ \(default\)//
		s/^ .* $3 [A-Z]+ +([a-z]+(, [a-z]+)*) or ([a-z]+)\$/\1 \3/p" | tr -d ,
}

_profring() {
	local program=$1 word=$2 previous=$3 command=${COMP_WORDS[1]} words=''

	COMPREPLY=()
	[[ " ${COMP_WORDS[*]:0:COMP_CWORD} " != *" -- "* ]] || return 0
	if [ "$COMP_CWORD" = 1 ] || [ "$command" = help ]; then
		words="--help --version $("$program" --help 2>/dev/null |
			sed -n '/^Commands:/,/^$/s/^  \([a-z]*\) .*/\1/p')"
	elif [[ $word = -* ]]; then
		words=$("$program" "$command" --help 2>/dev/null |
			sed -n 's/^  \(-., \|    \)\(--[a-z0-9-]*\).*/\2/p')
	elif [ "$previous" = --device ]; then
		words="embedded $(compgen -G '/dev/prof[0-9]*')"
	elif [ "$previous" = --collect ]; then
		words='all args deps pmu scopes timeline'
	elif [[ $previous =~ ^--[a-z-]+$ ]]; then
		words=$(_profring_values "$program" "$command" "$previous")
	elif [ "$previous" = stages ]; then
		words='start show stop'
	fi
	mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
}

complete -o default -F _profring profring
