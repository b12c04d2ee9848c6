#!/bin/bash
# SPDX-License-Identifier: MIT
#
# The man pages are well formed, and leave nothing out.
# shellcheck source=tests/cli/lib.sh
. "$(dirname "$0")/lib.sh"

# render PAGE: as plain text, in the file "page".
render() {
	mandoc -T ascii -O width=200 "$TOP/build/man/man1/$1.1" |
		sed 's/.\x08//g' >page
}

# has_options COMMAND...: "page" has an entry for each flag in its help.
has_options() {
	local flags flag

	flags=$("$@" --help | sed -n 's/^ \+\(-., \)\?\(--[a-z0-9-]*\).*/\2/p')
	for flag in ${flags:?}; do
		grep -qE -e "^ +(-., )?$flag( |\$)" page || fail "$*: no $flag"
	done
}

test_every_page_is_well_formed() {
	mandoc -T lint -W error "$TOP"/build/man/*/*
}

test_every_command_has_a_section_with_its_options() {
	local name

	render profring
	mv page whole
	for name in $(subcommands | grep -vx help); do
		sed -n "/^   $name\$/,/^ \{0,3\}[^ ]/p" whole >page
		contains page "profring $name"
		has_options profring "$name"
	done
}

test_the_sample_has_its_options() {
	render profring-sample
	has_options profring-sample
}

test_every_call_and_ioctl_is_described() {
	local name

	grep -oP '^\w[^(]*\b\Kprof_\w+(?=\()' "$TOP/lib/include/profring/profring.h" >calls
	while read -r name; do
		contains "$TOP/docs/man/profring.3.scd" "*$name*("
	done <calls
	grep -ohP '^\w[^(]*\b\Kprof_\w+(?=\()' "$TOP"/lib/include/profring/re{port,nder}.h >calls
	while read -r name; do
		contains "$TOP/docs/man/profring-report.3.scd" "*$name*("
	done <calls
	grep -oP '^#define \KPROF_IOC_\w+(?=\s+_IO)' "$TOP/uapi/profring/ioctl.h" >ioctls
	while read -r name; do
		contains "$TOP/docs/man/prof.4.scd" "*$name*"
	done <ioctls
}

test_the_commands_examples_run() {
	# shellcheck disable=SC2016
	sed -n '/^```/,/^```/{/^profring/p}' "$TOP"/docs/man/*.1.scd >examples
	[ -s examples ]
	PROFRING_DEVICE=embedded run 0 sh -ex examples
}

run_tests
