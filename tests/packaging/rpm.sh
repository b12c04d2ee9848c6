#!/bin/bash
# SPDX-License-Identifier: MIT
#
# The packages in build/rpm. rpm installs them into a fresh Debian 12, which runs
# their scripts and files but cannot resolve their dependencies.
# shellcheck source=tests/packaging/lib.sh
. "$(dirname "$0")/lib.sh"

# query PACKAGE FLAG. Here and below, [!c] leaves the source package out.
query() {
	rpm -qp "$2" "$BUILD/rpm/$1"-[0-9]*[!c].rpm
}

test_0_rpmlint_finds_no_error() {
	rpmlint --rpmlintrc "$TOP/tests/packaging/rpmlintrc" "$BUILD"/rpm/*.rpm
}

test_1_what_one_package_needs_of_ours_another_provides() {
	query profring --requires | grep '^libprofring' | sort -u >needed
	query libprofring1 --provides >provided
	query libprofring-report1 --provides >>provided
	contains needed 'libprofring.so.1(PROFRING_1.0)'
	equal "$(grep -vxFf provided needed || true)" ''
	query libprofring1 --requires >needed
	contains needed libc.so.6
}

test_2_packages_install_work_and_are_erased() {
	install_in_debian_12 rpm "$BUILD"/rpm/*[!c].rpm
}

test_3_only_the_group_records_through_the_dkms_module() {
	record_with_what_was_installed
}

run_tests
