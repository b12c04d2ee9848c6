# SPDX-License-Identifier: MIT
# shellcheck shell=bash
#
# Assembles the guest's root in $STAGE, mostly as links that cpio follows.
# $SYSROOT holds the guest's programs if they are not this machine's.

stage_libraries_native() {
	local name path

	while read -r name _ path _; do
		[ "$path" != not ] || die "cannot find the library $name"
		[ -e "$STAGE/usr/lib/$name" ] ||
			ln -s "$(realpath "$path")" "$STAGE/usr/lib/$name"
	done < <(LD_LIBRARY_PATH=${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}$STAGE/usr/lib \
		ldd "$@" 2>/dev/null | grep -F ' => ' | sort -u)
}

stage_libraries_foreign() {
	local name path

	for name in $(readelf -d "$@" 2>/dev/null |
		sed -n 's/.*(NEEDED).*\[\(.*\)\]/\1/p'); do
		[ ! -e "$STAGE/usr/lib/$name" ] || continue
		path=$SYSROOT/usr/lib/aarch64-linux-gnu/$name
		[ -e "$path" ] || die "cannot find the arm64 library $name"
		ln -s "$path" "$STAGE/usr/lib/$name"
		stage_libraries_foreign "$path"
	done
}

# stage DIR FILE...: files or folders, with the libraries of their programs.
stage() {
	local dir=$STAGE$1 file programs

	shift
	[ $# -gt 0 ] || return 0
	mkdir -p "$dir"
	for file; do
		[ -e "$file" ] || die "$file: no such file"
		[ ! -e "$dir/$(basename "$file")" ] ||
			die "$file: the guest already has a file of that name"
		ln -s "$(realpath "$file")" "$dir/$(basename "$file")"
	done
	mapfile -t programs < <(find -L "${@/#-/./-}" -type f \
		\( -executable -o -name '*.so*' \))
	[ "${#programs[@]}" -gt 0 ] || return 0
	if [ -n "$SYSROOT" ]; then
		stage_libraries_foreign "${programs[@]}"
	else
		stage_libraries_native "${programs[@]}"
	fi
}

# stage_base BUILD_DIR
stage_base() {
	local name path programs=()

	if [ -n "$SYSROOT" ]; then
		path=$SYSROOT/usr/bin:$SYSROOT/usr/sbin
	else
		path=$("$TOP/tools/vm/cache.sh" busybox):/usr/bin:/usr/sbin:$PATH
	fi
	mkdir -p "$STAGE"/{dev,etc,in,modules,out,proc,root,run,sys,tmp,usr/lib}
	stage /usr/lib "$1"/lib/libprofring{,-report}.so.?
	[ ! -d "$1/lib/profring" ] || stage /usr/lib/profring "$1"/lib/profring/*.so
	# "record --openmp" preloads this, so no program brings it.
	[[ -n $SYSROOT || ! -e /usr/lib/x86_64-linux-gnu/libomp.so.5 ]] ||
		stage /usr/lib /usr/lib/x86_64-linux-gnu/libomp.so.5
	for name in bash bpftool busybox jq; do
		programs+=("$(PATH=$path command -v "$name")") ||
			die "$name is missing; run 'make deps-vm'"
	done
	stage /usr/bin "${programs[@]}" "$1"/bin/profring{,-sample} \
		"$TOP/tools/vm/guest/qemu-monitor"
	stage / "$TOP/tools/vm/guest/init"
	stage /usr/share /lib/terminfo

	# glibc loads libgcc_s by itself, to unwind a thread.
	if [ -n "$SYSROOT" ]; then
		stage /usr/lib "$SYSROOT/usr/lib/aarch64-linux-gnu/libgcc_s.so.1"
	else
		stage /usr/lib /lib/x86_64-linux-gnu/libgcc_s.so.1
		stage /lib64 /lib64/ld-linux-x86-64.so.2
	fi
}

# stage_modules KERNEL_DIR NAME...: in-tree modules, with what they depend on.
stage_modules() {
	local release dir path

	release=$(cat "$1/release")
	dir=$STAGE/usr/lib/modules/$release
	mkdir -p "$dir"
	while read -r path; do
		xz -dcf "$path" >"$dir/$(basename "$path" .xz)"
	done < <(modprobe -C /dev/null -q -d "$1/root" -S "$release" \
		--show-depends -a "${@:2}" | awk '$1 == "insmod" { print $2 }' | sort -u)
	cp "$1/root/lib/modules/$release"/modules.builtin "$dir"
	depmod -b "$STAGE/usr" "$release" 2>/dev/null
}

# pack FILE: uncompressed, which is quickest on both sides. A second archive
# holds the links that must stay links.
pack() {
	local cpio=(cpio --quiet -o -H newc -R 0:0 -C 65536)

	(cd "$STAGE" && find -L . | "${cpio[@]}" -L) >"$1"
	mkdir "$STAGE.links"
	ln -s usr/bin "$STAGE.links/bin"
	ln -s usr/bin "$STAGE.links/sbin"
	ln -s usr/lib "$STAGE.links/lib"
	(cd "$STAGE.links" && find . -type l | "${cpio[@]}") >>"$1"
}
