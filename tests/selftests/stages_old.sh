#!/bin/bash
# SPDX-License-Identifier: MIT
#
# A kernel whose BPF is too old for the stage probes.
#
# vm-kernels: 5.10
# vm-load: profring
# shellcheck source=tests/selftests/tap.sh
. /in/tap.sh

test_stages_and_doctor_say_so_and_name_the_other_way() {
	run 1 profring stages start
	contains stderr 'Linux 5.15'
	contains stderr 'profring latrec'
	[ ! -e /sys/fs/bpf/profring ]
	profring doctor >stdout
	grep -qE '^warn +probes .*Linux 5.15' stdout
}

test_stamps_time_the_stages_instead() {
	mkdir rings
	PROFRING_LATREC_DIR=rings profring stress --device /dev/prof0 --policy block \
		--runs 1 --records 2000
	run 0 profring latrec rings/*
	contains stdout deliver
}

run_tests
