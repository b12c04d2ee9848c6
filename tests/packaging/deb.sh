#!/bin/bash
# SPDX-License-Identifier: MIT
#
# The packages in build/deb, installed into a fresh Debian 12 that has never
# seen the checkout. The tests run in the order of their names.
# shellcheck source=tests/packaging/lib.sh
. "$(dirname "$0")/lib.sh"

test_1_lintian_finds_no_error() {
	lintian --allow-root --fail-on error "$BUILD"/deb/*.changes
}

test_2_packages_install_work_and_purge() {
	install_in_debian_12 deb "$BUILD"/deb/*.deb
}

test_3_only_the_group_records_through_the_dkms_module() {
	record_with_what_was_installed
}

run_tests
