#!/bin/sh
# SPDX-License-Identifier: MIT
#
# use.sh PROGRAM.c: what a newcomer does with an installed profring, in the
# current folder.
set -eux

profring-sample --device embedded --tiles 4 -o sample.profcap
profring report --check sample.profcap
profring record -o recorded.profcap -- profring-sample --tiles 4
profring report --check recorded.profcap

# shellcheck disable=SC2046
cc -o shared "$1" $(pkg-config --cflags --libs profring)
LD_LIBRARY_PATH=$(pkg-config --variable=libdir profring) ./shared
mkdir again
cd again
# shellcheck disable=SC2046
cc -static -o static "$1" $(pkg-config --static --cflags --libs profring)
./static
