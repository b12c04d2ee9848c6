#!/bin/bash
# SPDX-License-Identifier: MIT
#
# build-rpm.sh VERSION: builds the packages, and the source package from which
# another system can build its own.
# shellcheck source=tools/packaging/common.sh
. "$(dirname "$0")/common.sh"

out=$TOP/build/rpm
work=$out/work
maintainer=$(maintainer)
command -v rpmbuild >/dev/null || die 'rpmbuild is missing: install rpm-build'

rm -rf "$out"
copy_tree "$work/profring-$1"
mkdir "$work/SOURCES"
tar -cz -C "$work" --owner 0 --group 0 -f "$work/SOURCES/profring-$1.tar.gz" \
	"profring-$1"
spec=$(<"$TOP/tools/packaging/profring.spec.in")
spec=${spec//@VERSION@/$1}
spec=${spec/@DATE@/$(LC_ALL=C date -ud "$(release_date)" '+%a %b %d %Y')}
echo "${spec//@MAINTAINER@/"${maintainer//%/%%}"}" >"$work/profring.spec"

# Where rpm is a guest, its database knows of nothing that is installed.
eval "flags=(${RPMFLAGS:-})"
rpm --quiet -q rpm || flags+=(--nodeps)
logged "$out/build.log" rpmbuild -ba --define "_topdir $work" "${flags[@]}" \
	"$work/profring.spec"
mv "$work"/RPMS/*/*.rpm "$work"/SRPMS/*.rpm "$out"
rm -rf "$work"
ls "$out"/*.rpm
