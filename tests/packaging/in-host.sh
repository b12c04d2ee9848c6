#!/bin/sh
# SPDX-License-Identifier: MIT
#
# A newcomer on one of hosts.sh's systems. What is to be judged goes to /kept.
set -eux

# install_and_use NAME
install_and_use() {
	make -j "$(nproc)" all man
	make install
	mkdir "/kept/$1" "/tmp/$1"
	(cd "/tmp/$1" && /kit/use.sh /kit/readme.c)
	profring stress --device embedded --json >"/kept/$1/stress.json" \
		2>"/kept/$1/stress.err"
	profring doctor --json >"/kept/$1/doctor.json"
	profring stages show 2>"/kept/$1/stages.err" || [ $? = 1 ]
	make uninstall
}

mkdir /kept
cd /kit/profring
make demo >/kept/demo
build/bin/profring report --json build/demo/demo.profcap >/kept/demo.json
install_and_use as-found

apt-get -qq purge -y 'libbpf*' 'liburing*'
install_and_use bare
