#!/bin/bash
# SPDX-License-Identifier: MIT
#
# The packages in build/deb, installed into a fresh Debian 12 that has never
# seen the checkout. The tests run in the order of their names.
# shellcheck source=tests/packaging/lib.sh
. "$(dirname "$0")/lib.sh"

RELEASE=$(cat "$("$TOP/tools/vm/cache.sh" 6.1)/release")
KEPT=$SCRATCH/kept

test_1_lintian_finds_no_error() {
	lintian --allow-root --fail-on error "$BUILD"/deb/*.changes
}

test_2_packages_install_work_and_purge() {
	# shellcheck source=tools/scripts/common.sh
	. "$TOP/tools/scripts/common.sh"
	# shellcheck source=tools/vm/apt.sh
	. "$TOP/tools/vm/apt.sh"

	newcomer_kit kit
	cp "$BUILD"/deb/*.deb "$TOP"/{docs/providers.md,tests/packaging/in-chroot.sh} kit
	mkdir "$KEPT"
	apt_sources bookworm bookworm-security >sources.list
	apt_proxy >proxy.conf
	mmdebstrap --variant=apt --aptopt=proxy.conf \
		--include="linux-headers-$RELEASE,gcc,libc6-dev,pkgconf,udev" \
		--customize-hook='copy-in kit /' \
		--customize-hook="chroot \"\$1\" /kit/in-chroot.sh $RELEASE" \
		--customize-hook="sync-out /kept $KEPT" \
		bookworm /dev/null sources.list
}

test_3_only_the_group_records_through_the_dkms_module() {
	[ -e "$KEPT/profring.ko" ] || fail 'the packages did not install'
	VM_KERNEL=6.1 VM_RESULTS=$PWD VM_CMD='sh /in/in-guest.sh' \
		VM_FILES="${KEPT@Q} ${TOP@Q}/tests/packaging/in-guest.sh" \
		"$TOP/tools/vm/run.sh"
	json '.device == "/dev/prof0" and (.runs | length) > 0 and
		all(.runs[]; .verdict == "complete")' out/report.json
	contains out/outsider 'ermission'
}

run_tests
