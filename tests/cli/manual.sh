#!/bin/bash
# SPDX-License-Identifier: MIT
#
# The manual's links lead somewhere, its flags exist, and its commands run. A sh
# block is run if it needs neither the module nor anything but our programs.
# shellcheck disable=SC2016
# shellcheck source=tests/cli/lib.sh
. "$(dirname "$0")/lib.sh"

PAGES=("$TOP/README.md" "$TOP"/docs/*.md "$TOP/tests/bench/README.md")

prose() {
	sed '/^```/,/^```/d' "$1"
}

anchors() {
	prose "$1" | sed -n 's/^#\+ //p' | tr 'A-Z ' 'a-z-' | tr -cd 'a-z0-9_\n-'
}

# broken_links PAGE
broken_links() {
	local link file

	prose "$1" | sed 's/`[^`]*`//g' | { grep -oP '\]\(\K[^):]+(?=\))' || true; } |
		while read -r link; do
			file=${link%#*}
			file=${1%/*}/${file:-${1##*/}}
			if [ ! -e "$file" ] || { [[ $link = *#* ]] &&
				! grep -qxF -- "${link#*#}" <(anchors "$file"); }; then
				echo "${1##*/}: $link"
			fi
		done
}

# unknown_flags PAGE: in code spans that begin with a flag or with our command.
unknown_flags() {
	local words flag command

	"$TOP/tests/abi/flags.sh" >flags
	prose "$1" | tr '\n' ' ' | grep -oP '`[^`]+`' | tr -d '`' |
		{ grep -E '^(--[a-z]|profring(-sample)? )' || true; } |
		while read -ra words; do
			command=${words[0]}
			[ "$command" != profring ] || command+=" ${words[1]}"
			[[ $command != --* ]] || command='.*'
			for flag in "${words[@]}"; do
				[[ $flag != --[a-z]* || $flag = --help ]] ||
					grep -qE -- "^$command $flag( |\$)" flags ||
					echo "${1##*/}: ${words[*]}"
			done
		done
}

# run_block FILE: with the captures that it reads but does not make.
run_block() {
	local name

	grep -oP '\w+\.profcap' "$1" >captures || true
	while read -r name; do
		[ -e "$name" ] || grep -qF -- "-o $name" "$1" ||
			profring-sample --runs 2 --collect all -o "$name"
	done <captures
	sed -e "s|/dev/shm/|$PWD/|g" -e '/--plant-nan/s/$/ || [ $? = 3 ]/' "$1" >block
	run 0 timeout 120 bash -ex -o pipefail block
}

test_links_lead_somewhere() {
	local page

	printf '%s\n' '# A `b`: c' '[1](#a-b-c) [2](#d) [3](none.md)' >page.md
	equal "$(broken_links ./page.md | xargs)" 'page.md: #d page.md: none.md'
	equal "$(for page in "${PAGES[@]}"; do broken_links "$page"; done)" ''
}

test_flags_exist() {
	local page

	echo '`--json`, `profring list --json`, `profring list --check`' >page.md
	equal "$(unknown_flags page.md)" 'page.md: profring list --check'
	equal "$(for page in "${PAGES[@]}"; do unknown_flags "$page"; done)" ''
}

test_the_index_lists_every_page() {
	local page

	for page in "$TOP"/docs/*.md; do
		[[ $page = */index.md ]] || contains "$TOP/docs/index.md" "](${page##*/})"
	done
}

test_the_glossary_has_each_word_once_and_in_order() {
	sed -n '/^|---/,$s/^| `\?\([^|`]*\)`\? |.*/\1/p' "$TOP/docs/glossary.md" >words
	contains words ledger
	LC_ALL=C sort --check --unique words
}

export PROFRING_DEVICE=embedded
mkdir "$SCRATCH/blocks"
awk -v dir="$SCRATCH/blocks" '
	file && /^```/ {
		if (ours)
			printf "%s", code >file
		file = ""
	}
	file {
		code = code $0 "\n"
		if (!/^(profring|PROFRING_| )/ || /^profring salvage/)
			ours = 0
	}
	/^```sh$/ {
		page = FILENAME
		gsub(/^.*\/|\.md$/, "", page)
		file = dir "/" page "_line_" FNR + 1
		code = ""
		ours = 1
	}' "${PAGES[@]}"
for block in "$SCRATCH"/blocks/*; do
	eval "test_${block##*/}() { run_block ${block@Q}; }"
done

run_tests
