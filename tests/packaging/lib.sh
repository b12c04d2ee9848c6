# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# shellcheck source=tests/cli/lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/../cli/lib.sh"

KEPT=$SCRATCH/kept
SYSTEM_ENV='HOME=/root PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin'

# newcomer_kit DIR: use.sh, the README's program as readme.c, and the example
# driver.
newcomer_kit() {
	mkdir -p "$1"
	awk -v dir="$1" -f "$TOP/tests/harness/examples.awk" "$TOP/README.md" \
		"$TOP/docs/providers.md"
	mv "$(grep -l '^int main(' "$1"/README_*.c | sed -n 1p)" "$1/readme.c"
	cp "$TOP/tests/packaging/use.sh" "$1"
}

# in_new_system SUITES PACKAGES COMMAND DIR: runs COMMAND as root in a minimal
# Debian that has the folder "kit" as /kit. Its /kept comes back into DIR.
in_new_system() {
	local suites

	read -ra suites <<<"$1"
	# shellcheck source=tools/scripts/common.sh
	. "$TOP/tools/scripts/common.sh"
	# shellcheck source=tools/vm/apt.sh
	. "$TOP/tools/vm/apt.sh"

	apt_sources "${suites[@]}" >sources.list
	apt_proxy >proxy.conf
	mmdebstrap --variant=apt --aptopt=proxy.conf --dpkgopt=force-unsafe-io \
		--include="$2,ca-certificates" \
		--customize-hook='copy-in kit /' \
		--customize-hook="chroot \"\$1\" env -i $SYSTEM_ENV $3" \
		--customize-hook="sync-out /kept $4" "${suites[0]}" /dev/null sources.list
}

# install_in_debian_12 deb|rpm PACKAGE...
install_in_debian_12() {
	local release needs=cmake,gcc,libc6-dev,make,pkgconf,udev

	release=$(cat "$("$TOP/tools/vm/cache.sh" 6.1)/release")
	newcomer_kit kit
	cp "${@:2}" "$TOP"/{docs/providers.md,tests/packaging/in-chroot.sh} kit
	# shellcheck source=tools/scripts/common.sh
	. "$TOP/tools/scripts/common.sh"
	[ "$1" = deb ] ||
		needs+=,dkms,python3,rpm,$(packages build | grep '^lib' | grep -v omp | paste -sd ,)
	mkdir "$KEPT"
	in_new_system 'bookworm bookworm-security' "linux-headers-$release,$needs" \
		"/kit/in-chroot.sh $release $1" "$KEPT"
}

record_with_what_was_installed() {
	[ -e "$KEPT/profring.ko" ] || fail 'the packages did not install'
	VM_KERNEL=6.1 VM_RESULTS=$PWD VM_CMD='sh /in/in-guest.sh' \
		VM_FILES="${KEPT@Q} ${TOP@Q}/tests/packaging/in-guest.sh" \
		"$TOP/tools/vm/run.sh"
	json '.device == "/dev/prof0" and (.runs | length) > 0 and
		all(.runs[]; .verdict == "complete")' out/report.json
	contains out/outsider 'ermission'
}
