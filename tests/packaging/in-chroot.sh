#!/bin/sh
# SPDX-License-Identifier: MIT
#
# in-chroot.sh RELEASE: installs, uses and purges the packages in deb.sh's fresh
# system, and leaves in /kept what the guest needs of it.
set -eux

cd /kit
apt-get -qq install -y --no-install-recommends ./*.deb
./use.sh /kit/readme.c
dkms status profring | grep "$1.*installed"

mkdir provider
cp "$(grep -l '^module_pci_driver' providers_*.c)" provider/acme.c
sed -n '/^obj-m := acme.o/,+1p' providers.md >provider/Kbuild
make -C "/lib/modules/$1/build" M=/kit/provider
modinfo -F depends provider/acme.ko | grep -x profring

useradd --groups profring member
useradd outsider
mkdir /kept
cp -L "$(modinfo -k "$1" -n profring)" /lib/udev/rules.d/60-profring.rules \
	/usr/bin/profring /usr/bin/profring-sample /usr/lib/*/libprofring.so.1 \
	/etc/passwd /etc/group /bin/udevadm provider/acme.ko /kept

apt-get -qq purge -y 'libprofring*' 'profring*'
left=$(find /usr /etc /var/lib/dkms -name '*profring*')
[ -z "$left" ]
