#!/bin/sh
# SPDX-License-Identifier: MIT
#
# Wrapped rings of both versions, with the transport's stamps and with others.
exec perl -e '
	for my $version (1, 2) {
		for my $base (0x10, 0xC0) {
			open my $out, ">", "$ARGV[0]/seed-$version-$base" or die;
			print $out pack "V2 Q<4 a64 V2 Q<2", 0x31524C41,
				$version, 16, 20, 1, 1, "seed", 32, 25, 99, 1;
			print $out pack "Q<4",
				($base + $_ % 10) << 56 | 1 << 47 | int($_ / 10),
				10 + $_, 7, int($_ / 10) for 16 .. 19, 4 .. 15;
		}
	}' "$1"
