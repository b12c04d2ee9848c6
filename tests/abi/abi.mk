# SPDX-License-Identifier: MIT
#
# The stored interface of the last release, which tests/cli/abi.sh holds the
# tree to.

.PHONY: abi-update
abi-update: all ## Store today's interface as the one to keep
	$(Q)tests/abi/describe.sh $(LIB_SO) >build/libprofring.abi
	$(Q)tests/abi/layout.sh uapi lib/include >build/layout.txt
	$(Q)tests/abi/flags.sh >build/flags.txt
	$(Q)tests/abi/keys.sh >build/keys.txt
	$(Q)mv build/libprofring.abi build/layout.txt build/flags.txt \
		build/keys.txt tests/abi
