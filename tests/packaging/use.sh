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
cc -pthread -o shared "$1" $(pkg-config --cflags --libs profring)
LD_LIBRARY_PATH=$(pkg-config --variable=libdir profring) ./shared
mkdir again
cd again
# shellcheck disable=SC2046
cc -static -o static "$1" $(pkg-config --static --cflags --libs profring)
./static

mkdir ../cmake
cd ../cmake
cat >CMakeLists.txt <<END
cmake_minimum_required(VERSION 3.13)
project(newcomer C)
find_package(profring 1.0 REQUIRED)
add_executable(shared "$1")
target_link_libraries(shared profring::profring)
add_executable(static "$1")
target_link_libraries(static profring::static)
END
cmake -B build -DCMAKE_C_FLAGS=-pthread
cmake --build build
for linked in shared static; do
	mkdir $linked
	(cd $linked && ../build/$linked)
done
