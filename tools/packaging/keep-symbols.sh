#!/bin/sh
# SPDX-License-Identifier: MIT
#
# keep-symbols.sh RELEASE/ARCH: DKMS runs this in its build folder, which it
# then deletes. A provider's driver needs the list of exports to link.
exec cp Module.symvers "../$1/"
