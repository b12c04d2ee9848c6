#!/bin/bash
# SPDX-License-Identifier: MIT
#
# Boots a guest with what is already built, and runs one command in it. "make
# vm" builds and then calls this. Settings come from the environment:
#
#   VM_KERNEL     5.10, 6.1, 6.12, latest, debug or arm64
#   VM_CMD        the shell command; if empty, an interactive shell
#   VM_FILES      files and folders for /in
#   VM_QEMU_ARGS  more arguments for QEMU
#   VM_HOST       a shell command that runs on the host while the guest does
#   VM_APPEND     more kernel parameters
#   VM_MODULES    more in-tree modules for modprobe
#   VM_TIMEOUT    seconds; VM_MEMORY, VM_CPUS, VM_ACCEL as QEMU takes them
#   VM_BOOT_TIMEOUT  of those, how many may pass before the command begins
#   VM_RESULTS    the folder that gets out/, console.log and dmesg.log
#   VM_STUCK      the folder that keeps the console of each guest that overran
#
# VM_QEMU_ARGS and VM_HOST may name files in $VM_DIR, a temporary folder.
# shellcheck source=tools/scripts/common.sh
. "$(dirname "$0")/../scripts/common.sh"
# shellcheck source=tools/vm/initramfs.sh
. "$TOP/tools/vm/initramfs.sh"

WARNINGS='WARNING:|\<BUG\>|\<Oops\>|Call [Tt]race:|Kernel panic|UBSAN:'
WARNINGS+='|DMAR:.* fault|^unreferenced object'
BEGINS='vm: the command begins'
NO_BOOT='did not boot'
ABORTED=134

kernel=${VM_KERNEL:-6.1}
limit=${VM_TIMEOUT:-900}
case $kernel in debug | arm64) boot_limit=600 ;; *) boot_limit=90 ;; esac
boot_limit=${VM_BOOT_TIMEOUT:-$boot_limit}
stuck=${VM_STUCK:-$TOP/build/vm-stuck}
results=${VM_RESULTS:-$TOP/build/vm}
entry=$("$TOP/tools/vm/cache.sh" "$kernel")
[ -e "$entry/image" ] || die "$kernel is not a guest kernel"

VM_DIR=$(mktemp -d)
export VM_DIR
STAGE=$VM_DIR/root
guest=''
companion=''

# Shows the console's end, and keeps it all where no caller will clear it away.
keep_console() {
	local kept

	mkdir -p "$stuck"
	kept=$stuck/$(date +%Y%m%d-%H%M%S)-$$.log
	cat "$results/console.log" "$VM_DIR/hmp.out" >"$kept"
	note "the guest's console and registers are kept in $kept; it ended:"
	tail -n 30 "$VM_DIR/last-words" >&2
}

cleanup() {
	if [ -n "$guest" ]; then
		kill "$guest" 2>/dev/null || true
		{ cp "$results/console.log" "$VM_DIR/last-words" && keep_console; } || true
	fi
	[ -z "$companion" ] || kill -- "-$companion" 2>/dev/null || true
	rm -rf "$VM_DIR"
}
trap cleanup EXIT

append="panic=-1 oops=panic loglevel=5 printk.devkmsg=on log_buf_len=4M"
append+=" mitigations=off cryptomgr.notests sysrq_always_enabled"
if [ "$kernel" = arm64 ]; then
	build=$TOP/build/arm64
	SYSROOT=$("$TOP/tools/vm/cache.sh" sysroot)/root
	qemu=(qemu-system-aarch64 -M virt -cpu cortex-a72)
	append+=" console=ttyAMA0"
else
	build=$TOP/build
	SYSROOT=
	# With five-level paging the debug kernel draws a false KASAN report as it
	# boots, which turns lockdep and all later reports off.
	qemu=(qemu-system-x86_64 -M q35 -cpu 'max,la57=off')
	# A busy host delays timer interrupts, which the kernel's checks of its
	# timers would take for broken hardware.
	append+=" console=ttyS0 intel_iommu=on no_timer_check tsc=reliable"
fi

eval "files=(${VM_FILES:-})"
eval "extra=(${VM_QEMU_ARGS:-})"
read -ra in_tree <<<"virtio_pci virtio_console vgem pci-stub ${VM_MODULES:-}"
mapfile -t modules < <(find "$TOP/build/module/$kernel" -name '*.ko' 2>/dev/null)

stage_base "$build"
stage_modules "$entry" "${in_tree[@]}"
stage /modules "${modules[@]}"
# shellcheck disable=SC2154
stage /in "${files[@]}"
[ -z "${VM_CMD:-}" ] || printf '%s\n' "$VM_CMD" >"$STAGE/command"
pack "$VM_DIR/initramfs"

# An IOMMU must come before other devices, so the caller's go first.
# shellcheck disable=SC2154
qemu+=(-accel "${VM_ACCEL:-tcg,thread=multi}" -smp "${VM_CPUS:-2}"
	-m "${VM_MEMORY:-2G}" -nodefaults -display none -no-reboot
	-kernel "$entry/image" -initrd "$VM_DIR/initramfs"
	-append "$append ${VM_APPEND:-}" "${extra[@]}"
	-device 'virtio-serial-pci,addr=0x1e,max_ports=8'
	-qmp "unix:$VM_DIR/qmp,server=on,wait=off"
	-chardev "socket,id=port-monitor,path=$VM_DIR/qmp,reconnect=1"
	-device 'virtserialport,chardev=port-monitor,name=monitor')
for port in stdout stderr out dmesg status; do
	: >"$VM_DIR/$port"
	qemu+=(-chardev "file,id=port-$port,path=$VM_DIR/$port,append=on"
		-device "virtserialport,chardev=port-$port,name=$port")
done

if [ -n "${VM_HOST:-}" ]; then
	setsid bash -c "$VM_HOST" </dev/null >&2 &
	companion=$!
fi

# pause SECONDS: with no process, since the guest may be a benchmark.
pause() {
	read -rt "$1" <>"$VM_DIR/never" || true
}

# Returns once the guest has ended, or has a limit that it overran in $overran.
watch_guest() {
	local start=$SECONDS begun='' lingered=0

	while kill -0 "$guest" 2>/dev/null; do
		if ((SECONDS - start > limit)); then
			overran="did not finish in $limit s (TIMEOUT sets the limit)"
			return
		elif [ -s "$VM_DIR/status" ] && ((++lingered > 100)); then
			# Stuck in powering off, with all of its results delivered.
			kill "$guest" 2>/dev/null || true
			return
		elif [ -z "$begun" ] && ((SECONDS - start > boot_limit)); then
			begun=$(grep -ac "$BEGINS" "$results/console.log") && continue
			overran="$NO_BOOT in $boot_limit s"
			return
		fi
		pause 0.1
	done
}

# Asks QEMU where each CPU is, and the kernel for every task's stack.
question_guest() {
	cp "$results/console.log" "$VM_DIR/last-words"
	printf '%s\n' 'info status' 'info registers -a' 'sendkey alt-sysrq-9' \
		'sendkey alt-sysrq-t' 1<>"$VM_DIR/hmp.in"
	pause 2
	kill "$guest" 2>/dev/null || true
}

# The outer limit holds if this script is killed.
boot() {
	overran=''
	ended=0
	: >"$results/console.log"
	timeout --foreground -k 5 $((limit + 30)) "${qemu[@]}" \
		-serial "file:$results/console.log" -monitor "pipe:$VM_DIR/hmp" \
		</dev/null &
	guest=$!
	tail -s 0.1 --pid=$guest -c +1 -f "$VM_DIR/stdout" &
	relays=($!)
	tail -s 0.1 --pid=$guest -c +1 -f "$VM_DIR/stderr" >&2 &
	relays+=($!)
	watch_guest
	[ -z "$overran" ] || question_guest
	wait $guest || ended=$?
	guest=''
	wait "${relays[@]}"
	[ -z "$overran" ] || keep_console
}

# With a thread for each CPU, QEMU 7.2 now and then keeps its translation of a
# breakpoint that the kernel's code patching has removed. The kernel then oopses,
# or returns to that breakpoint for ever. More rarely QEMU itself aborts. Each
# counts only before the command, when nothing of ours has run, and the oops only
# as the log's first trouble.
tripped_while_booting() {
	[[ $overran != "$NO_BOOT"* ]] || return 0
	[ "$ended" != "$ABORTED" ] || grep -aq "$BEGINS" "$results/console.log" ||
		return 0
	[[ $(grep -aE -m 1 "int3: 0000|$BEGINS|$WARNINGS" \
		"$results/console.log") = *'int3: 0000'* ]] && [ ! -s "$VM_DIR/status" ]
}

mkdir -p "$results"
overran=''
if [ -n "${VM_CMD:-}" ]; then
	mkfifo "$VM_DIR"/{hmp.in,never}
	: >"$VM_DIR/hmp.out"
	boot
	for _ in 1 2; do
		tripped_while_booting || break
		note "the emulator tripped the kernel while it booted; booting again"
		boot
	done
else
	note "'exit' leaves the guest; Ctrl-A X ends it at once"
	"${qemu[@]}" -serial chardev:console -chardev \
		"stdio,id=console,mux=on,signal=off,logfile=$results/console.log" ||
		true
fi

rm -rf "$results/out"
mkdir "$results/out"
cp "$VM_DIR/dmesg" "$results/dmesg.log"
status=$(cat "$VM_DIR/status")
log=$results/dmesg.log
if [ -n "$status" ]; then
	tar -x -m --no-same-owner -C "$results/out" -f "$VM_DIR/out"
else
	log=$results/console.log
fi

# The stacks that were asked for are no warning.
judged=$log
[ -z "$overran" ] || judged=$VM_DIR/last-words

if grep -saE -m 1 -A 60 "$WARNINGS" "$judged" >&2; then
	die "the kernel log has a warning; see $log"
elif [ -n "$overran" ]; then
	die "the guest $overran; see $log"
elif [ -z "$status" ]; then
	die "the guest stopped before the command ended; see $log"
fi
exit "$status"
