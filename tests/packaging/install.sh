#!/bin/bash
# SPDX-License-Identifier: MIT
#
# "make install" and what it installs.
# shellcheck source=tests/packaging/lib.sh
. "$(dirname "$0")/lib.sh"

PREFIX=$SCRATCH/prefix
make -s -C "$TOP" install PREFIX="$PREFIX" LDCONFIG=true >&2 || exit 1

# completions WORD...: what bash offers for the last word.
completions() {
	COMP_WORDS=(profring "$@")
	COMP_CWORD=$#
	# shellcheck source=tools/packaging/profring.bash
	. "$PREFIX/share/bash-completion/completions/profring"
	_profring profring "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
	echo "${COMPREPLY[*]}"
}

test_it_works_with_the_checkout_gone() {
	unshare --map-root-user --mount true ||
		skip 'hiding the checkout needs user namespaces'
	newcomer_kit "$PWD"
	# shellcheck disable=SC2016
	PATH=$PREFIX/bin:$PATH PKG_CONFIG_PATH=$PREFIX/lib/pkgconfig \
		unshare --map-root-user --mount sh -ec \
		'mount -t tmpfs gone "$1"; ./use.sh "$PWD/readme.c"' - "$TOP"
}

test_each_header_compiles_alone_as_c11_and_cxx17() {
	local header compiler

	for header in "$PREFIX"/include/profring/*.h; do
		for compiler in 'gcc -x c -std=c11' 'g++ -x c++ -std=c++17' \
			'clang -x c -std=c11' 'clang++ -x c++ -std=c++17'; do
			echo "#include <profring/${header##*/}>" |
				$compiler -Wall -Wextra -Wshadow -Werror -fsyntax-only \
					-I"$PREFIX/include" -
		done
	done
}

test_every_call_links_from_cxx() {
	local header

	for header in "$PREFIX"/include/profring/*.h; do
		echo "#include <profring/${header##*/}>"
	done >all.cpp
	nm -D --defined-only "$PREFIX"/lib/libprofring{,-report}.so | awk -F '[ @]' \
		'$2 == "T" { print "auto use_" $3 " = &" $3 ";" }' >>all.cpp
	echo 'int main() {}' >>all.cpp
	g++ -std=c++17 -I"$PREFIX/include" all.cpp -L"$PREFIX/lib" -lprofring-report -lprofring
}

test_the_manuals_program_exports_as_the_command_does() {
	local flags

	export PKG_CONFIG_PATH=$PREFIX/lib/pkgconfig LD_LIBRARY_PATH=$PREFIX/lib
	# shellcheck disable=SC2016
	sed -n '/^## From a program/,${/^```c$/,/^```$/{/^```/!p}}' "$TOP/docs/exports.md" >trace.c
	read -ra flags < <(pkg-config --cflags --libs profring-report)
	gcc -Wall -Wextra -Werror -o shared trace.c "${flags[@]}"
	read -ra flags < <(pkg-config --static --cflags --libs profring-report |
		sed -E 's/-l(profring[a-z-]*)/-l:lib\1.a/g')
	gcc -o static trace.c "${flags[@]}"
	"$PREFIX/bin/profring-sample" --device embedded --collect all -o run.profcap
	"$PREFIX/bin/profring" export run.profcap --format perfetto -o wanted
	./shared run.profcap got
	cmp wanted got
	./static run.profcap got2
	cmp wanted got2
	run 1 ./shared run.profcap run.profcap
}

test_destdir_stages_and_uninstall_leaves_no_file() {
	local settings=(DESTDIR="$PWD/a stage" PREFIX=/opt/p)

	run 0 make -C "$TOP" install "${settings[@]}"
	equal "$(ls 'a stage')" opt
	[ -s 'a stage/opt/p/share/man/man1/profring.1' ]
	equal "$(PKG_CONFIG_PATH='a stage/opt/p/lib/pkgconfig' \
		pkg-config --cflags --libs profring | xargs)" \
		'-I/opt/p/include -L/opt/p/lib -lprofring'
	run 0 make -C "$TOP" uninstall "${settings[@]}"
	equal "$(find 'a stage' ! -type d)" ''
}

# cmake_finds REQUEST: in the tree "moved".
cmake_finds() {
	printf '%s\n' 'cmake_minimum_required(VERSION 3.19)' 'project(p NONE)' \
		"find_package(profring $1 REQUIRED)" "find_package(profring)" \
		'get_target_property(at profring::static INTERFACE_INCLUDE_DIRECTORIES)' \
		"message(\"headers: \${at}\")" >CMakeLists.txt
	rm -rf build
	cmake -B build -DCMAKE_PREFIX_PATH="$PWD/moved"
}

test_cmake_follows_a_moved_tree_and_compares_versions() {
	local request

	cp -a "$PREFIX" moved
	run 0 cmake_finds ''
	contains stderr "headers: $(pwd -P)/moved/include"
	run 0 cmake_finds 1.0...99
	for request in 99 '0.9 EXACT' '0.1...<1.0'; do
		run 1 cmake_finds "$request"
		contains stderr 'not accepted'
	done
}

test_completion_offers_commands_flags_and_choices() {
	equal "$(completions rep)" report
	equal "$(completions stress --pol)" --policy
	equal "$(completions stress --policy b)" block
	equal "$(completions export --format perf)" perfetto
	equal "$(completions record --device emb)" embedded
	equal "$(completions stages sh)" show
	equal "$(completions record -- ls --dev)" ''
}

test_missing_packages_are_named_when_they_cannot_be_installed() {
	mkdir bin
	printf '#!/bin/sh\necho 1000\n' >bin/id
	printf '#!/bin/sh\nexit 1\n' >bin/sudo
	printf '#!/bin/sh\necho installed make\n' >bin/dpkg-query
	chmod +x bin/*
	PATH=$PWD/bin:$PATH run 1 "$TOP/tools/scripts/deps.sh" vm
	grep -q 'apt-get install .* qemu-system-x86' stderr
	lacks stderr ' make '
}

# Every machine that boots from an initramfs has kmod already.
test_no_package_that_is_installed_rewrites_the_initramfs() {
	local name

	# shellcheck source=tools/scripts/common.sh
	. "$TOP/tools/scripts/common.sh"
	command -v dpkg-query >/dev/null || skip 'not Debian'
	for name in $(packages vm test | grep -vx kmod); do
		dpkg-query --control-show "$name" triggers >listed 2>/dev/null || continue
		! grep initramfs listed || fail "$name would"
	done
}

test_an_unknown_group_of_packages_is_named() {
	run 1 "$TOP/tools/scripts/deps.sh" tests
	contains stderr "'tests'"
}

run_tests
