# SPDX-License-Identifier: GPL-2.0

subdir-ccflags-y := -I$(src)/uapi -I$(src)/kmod/include -I$(src)/kmod

obj-m += kmod/
