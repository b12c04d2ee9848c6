#!/bin/bash
# SPDX-License-Identifier: MIT
#
# build-deb.sh VERSION: builds the packages from a copy of the tree, since
# Debian's tools want debian/ at the top.
# shellcheck source=tools/packaging/common.sh
. "$(dirname "$0")/common.sh"

out=$TOP/build/deb
tree=$out/profring-$1
maintainer=$(maintainer)

rm -rf "$out"
copy_tree "$tree"
cd "$tree"
cp -R tools/packaging/debian .
control=$(<debian/control)
control=${control/@BUILD_PACKAGES@/$(packages build | paste -sd , | sed 's/,/, /g')}
echo "${control/@MAINTAINER@/"$maintainer"}" >debian/control
cat >debian/changelog <<END
profring ($1) stable; urgency=medium

  * Release $1.

 -- $maintainer  $(release_date)
END

logged "$out/build.log" dpkg-buildpackage --build=binary --no-sign
rm -rf "$tree"
ls "$out"/*.deb
