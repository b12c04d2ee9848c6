# SPDX-License-Identifier: MIT

RECORDERS := $(O)/tests/unusual $(O)/tests/device

$(RECORDERS): private PROF_LDLIBS += $(RPATH)
$(RECORDERS): $(O)/tests/%: $(call obj,tests/cli/collectors/%.c) $(LIB_SO)
	$(link)

$(foreach test,collectors device html,cli-$(test) check-cli/$(test)): $(RECORDERS)
