# SPDX-License-Identifier: GPL-2.0

subdir-ccflags-y := -I$(src)/uapi -I$(src)/kmod/include -I$(src)/kmod

# Older kernels default to C89.
subdir-ccflags-y += -std=gnu11 -Wno-declaration-after-statement

obj-m += kmod/
