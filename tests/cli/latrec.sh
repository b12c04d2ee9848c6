#!/bin/bash
# SPDX-License-Identifier: MIT
# shellcheck source=tests/cli/lib.sh
. "$(dirname "$0")/lib.sh"

# ring FILE [KEY=VALUE]...: a ring of 8 slots as another program would write it.
# Stamp N has sequence (N+1)/2, stage 0x10 or 0x11, and 1.5 us between the two.
ring() {
	perl -e '
		my $file = shift;
		my %o = (magic => 0x31524C41, version => 2, capacity => 8,
			 stamps => 6, size => 32, clock => 25, name => "peer",
			 stage => 0x10, map { split /=/, $_, 2 } @ARGV);
		my @slots = (pack "x32") x 8;
		for my $n (1 .. $o{stamps}) {
			my $seq = int(($n + 1) / 2);
			$slots[($n - 1) % 8] = pack "Q<4",
				$seq | 3 << 48 | ($o{stage} + 1 - $n % 2) << 56,
				$seq * 10000 + (1 - $n % 2) * 1500, $n, ~0;
		}
		open my $out, ">", $file or die;
		print $out pack("a4096", pack "V2 Q<4 a64 V2 Q<2",
			$o{magic}, $o{version}, $o{capacity},
			$o{count} // $o{stamps}, 1, 1, $o{name},
			$o{version} == 1 ? (7, 999, 9, 9) :
			($o{size}, $o{clock}, $o{beat} // 1e9, 1)), @slots;
	' "$@"
}

test_stages_are_joined_by_sequence() {
	ring a.latrec
	run 0 profring latrec a.latrec
	contains stdout '6 stamps, 0 overwritten'
	grep -qE '0x10 -> 0x11 +3 +1.50 us +1.50 us +1.50 us' stdout
}

test_legs_that_count_apart_are_joined_only_as_named() {
	ring a.latrec
	ring b.latrec stage=$((0x50)) stamps=5
	run 0 profring latrec a.latrec b.latrec
	contains stdout 'Stages of other programs: 0x10 0x11 0x50 0x51'
	lacks stdout ' -> '
	run 0 profring latrec --json a.latrec b.latrec
	json '.hops == [] and .unpaired_stages == [16, 17, 80, 81]'
	run 0 profring latrec --json --leg 'a=b=0x10:0x11' --leg 80:81 --leg 1:2 a.latrec b.latrec
	json '[.hops[] | [.name, .from, .count, .p50_ns, .unmatched]] ==
		[["a=b", 16, 3, 1500, 0], [null, 80, 2, 1500, 1], [null, 1, 0, null, 0]]'
	run 0 profring latrec --leg 1:2 --leg uplink=0x50:0x51 a.latrec b.latrec
	contains stdout 'uplink:'
	contains stdout 'Slowest: 0x50 -> 0x51'
	for leg in 0x10 0x10:0x100 1:1 :2 a:b -1:2; do
		run 2 profring latrec --leg="$leg" a.latrec
	done
}

test_csv_is_decimal_and_in_write_order() {
	ring a.latrec stamps=11
	run 0 profring latrec a.latrec --csv
	equal "$(head -n 2 stdout)" 'ring,seq,cpu,stage,ns,aux,aux2
peer,2,3,17,21500,4,18446744073709551615'
	equal "$(cut -d, -f6 stdout | xargs)" 'aux 4 5 6 7 8 9 10 11'
	contains stderr '3 overwritten'
}

test_version_1_ends_after_the_name() {
	ring a.latrec version=1 stamps=20
	run 0 profring latrec --json a.latrec
	json '.rings[0] | .overwritten == 12 and .clock_read_ns == null'
	json '.hops[0] | .count == 4 and .p50_ns == 1500'
}

test_a_killed_writer_s_loss_is_unknown() {
	local stale

	for stale in 'count=0 beat=0' 'count=10 beat=60000' 'version=1 count=10'; do
		# shellcheck disable=SC2086
		ring a.latrec stamps=21 $stale
		run 0 profring latrec --csv a.latrec
		equal "$(cut -d, -f6 stdout | xargs)" 'aux 14 15 16 17 18 19 20 21'
		contains stderr 'overwritten: unknown'
		run 0 profring latrec --json a.latrec
		json '.rings[0].overwritten == null'
	done
}

test_bad_files_are_named_and_the_rest_are_read() {
	mkdir rings
	ring rings/good.latrec
	ring rings/swapped.latrec magic=$((0x414C5231))
	ring rings/newer.latrec version=3
	ring rings/odd.latrec capacity=6
	ring rings/huge.latrec capacity=$((1 << 62))
	ring rings/wide.latrec size=64
	ring rings/unfinished.latrec.part
	head -c 4200 rings/good.latrec >rings/cut.latrec
	: >rings/empty.latrec
	echo 'some text' >rings/foreign.latrec
	mkfifo rings/fifo.latrec

	run 1 profring latrec --json rings missing
	json '[.rings[].file] == ["rings/good.latrec"] and .hops[0].count == 3'
	contains stderr 'swapped.latrec: byte-swapped'
	contains stderr 'newer.latrec: version 3'
	contains stderr 'odd.latrec: its capacity, 6,'
	contains stderr 'huge.latrec: truncated'
	contains stderr 'wide.latrec: its records have 64 bytes'
	contains stderr 'cut.latrec: truncated: it holds 3 of 8'
	contains stderr 'empty.latrec: truncated'
	contains stderr 'foreign.latrec: not a latrec ring'
	contains stderr 'fifo.latrec: not a latrec ring'
	contains stderr 'missing: No such file'
}

# Stamps 1, 3 and 5 are load records, with that many switches.
test_load_records_count_the_switches_since_the_last() {
	ring a.latrec stage=$((0x72))
	run 0 profring latrec --json a.latrec
	json '.rings[0].involuntary_switches == 9'
}

test_a_large_ring_takes_memory_only_for_its_stamps() {
	ring a.latrec capacity=$((1 << 22))
	truncate -s $((4096 + (32 << 22))) a.latrec
	python3 - <<-EOF
		import resource, subprocess
		subprocess.run(["profring", "latrec", "a.latrec"], check=True)
		kib = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
		assert kib < 64 << 10, kib
	EOF

	ring a.latrec capacity=$((1 << 29))
	truncate -s $((4096 + (32 << 29))) a.latrec
	run 1 profring latrec a.latrec
	contains stderr 'over the limit of 2^28'
}

test_figures_say_when_stamps_are_missing() {
	ring a.latrec
	run 0 profring latrec a.latrec
	lacks stdout 'stamps that remain'
	ring b.latrec stamps=11
	run 0 profring latrec b.latrec a.latrec
	contains stdout 'stamps that remain'
}

test_a_slow_clock_is_pointed_out() {
	ring a.latrec clock=1400
	run 0 profring latrec a.latrec
	contains stdout 'slow clock, 1400 ns'
}

test_a_ring_s_name_stays_text() {
	ring a.latrec name=$'=1+1,"\n\xff'
	run 0 profring latrec --csv a.latrec
	contains stdout '_1+1__\x0a\xff,1,3,16,'
	run 0 profring latrec --json a.latrec
	json '.rings[0].name == "=1+1,\"\n\ufffd"'
}

test_bad_usage_is_refused() {
	run 2 profring latrec
	run 2 profring latrec --csv --json a
	run 1 profring latrec .
	contains stderr 'holds no *.latrec file'
}

test_stamps_compile_out_entirely() {
	cat >program.c <<-EOF
		#include <profring/stamp.h>
		int main(void)
		{
			int err = prof_stamp_open(".", "a") | prof_stamp_monitor(".");
			prof_stamp_set_context(1);
			prof_stamp(PROF_STAMP_USER, prof_stamp_context(), 0, 0);
			prof_stamp_heartbeat();
			prof_stamp_close();
			return err;
		}
	EOF
	cc -O2 -Wall -Wextra -Werror -DPROF_NO_STAMPS -I"$TOP/lib/include" program.c
	./a.out
	nm a.out >symbols
	lacks symbols prof_
}

run_tests
