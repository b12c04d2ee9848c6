#!/bin/bash
# SPDX-License-Identifier: MIT
#
# Signing the module as docs/install.md says, in a guest with Secure Boot on.
# Its firmware trusts only the public test key that Debian's ovmf comes with.
# shellcheck source=tests/cli/lib.sh
. "$(dirname "$0")/../cli/lib.sh"

KEY=/usr/share/ovmf/PkKek-1-snakeoil
FIRMWARE=/usr/share/OVMF/OVMF

test_only_a_signed_module_loads_and_it_works_under_lockdown() {
	local kernel flash='-drive if=pflash,format=raw'

	kernel=$("$TOP/tools/vm/cache.sh" 6.1)
	openssl pkey -in "$KEY.key" -passin pass:snakeoil -out key.pem
	openssl x509 -in "$KEY.pem" -outform DER -out key.der
	sbsign --key key.pem --cert "$KEY.pem" --output vmlinuz \
		"$kernel"/root/boot/vmlinuz-*
	cp "$BUILD/module/6.1/kmod/profring.ko" "${FIRMWARE}_VARS_4M.snakeoil.fd" .
	"$kernel/build/scripts/sign-file" sha256 key.pem key.der profring.ko

	VM_KERNEL=6.1 VM_RESULTS=$PWD VM_FILES=profring.ko VM_QEMU_ARGS="
		-kernel vmlinuz -M smm=on
		-global driver=cfi.pflash01,property=secure,value=on
		$flash,readonly=on,file=${FIRMWARE}_CODE_4M.snakeoil.fd
		$flash,file=OVMF_VARS_4M.snakeoil.fd" VM_CMD='set -e
		insmod /modules/profring.ko 2>/out/unsigned || true
		insmod /in/profring.ko
		profring stages start
		profring-sample --device /dev/prof0 --tiles 4 -o /out/a.profcap
		profring stages stop
		rmmod profring' "$TOP/tools/vm/run.sh"
	contains dmesg.log 'locked down from EFI Secure Boot'
	contains out/unsigned 'Key was rejected by service'
	run 0 profring report --check out/a.profcap
}

run_tests
