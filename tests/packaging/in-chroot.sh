#!/bin/sh
# SPDX-License-Identifier: MIT
#
# in-chroot.sh RELEASE deb|rpm: installs, uses and removes the packages in a fresh
# system, and leaves in /kept what the guest needs of it.
set -eux

cd /kit
if [ "$2" = deb ]; then
	apt-get -qq install -y --no-install-recommends ./*.deb
else
	# As on the systems that RPM packages are for.
	echo /usr/lib64 >/etc/ld.so.conf.d/lib64.conf
	export PKG_CONFIG_PATH=/usr/lib64/pkgconfig CMAKE_PREFIX_PATH=/usr/lib64/cmake
	export PYTHONPATH=/usr/lib64/python3/site-packages PYTHONDONTWRITEBYTECODE=1
	rpm --force-debian --nodeps -i ./*.rpm
	rpm --force-debian --nodeps --reinstall ./*.rpm
	rpm --nodeps --verify --all
fi
./use.sh /kit/readme.c
profring record -o python.profcap -- python3 -c 'import profring; profring.span(int)()'
python3 -c 'import profring
print(*(row["name"] for row in profring.open("python.profcap").summary().rows()))' |
	grep -x int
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
	/usr/bin/profring /usr/bin/profring-sample \
	"$(pkg-config --variable=libdir profring)"/libprofring*.so.1 \
	/etc/passwd /etc/group /bin/udevadm provider/acme.ko /kept

if [ "$2" = deb ]; then
	apt-get -qq purge -y 'libprofring*' 'profring*' python3-profring
else
	rpm --force-debian -e profring profring-dkms libprofring1 libprofring-report1 \
		libprofring-devel python3-profring
fi
left=$(find /usr /etc /var/lib/dkms -name '*profring*')
[ -z "$left" ]
