# SPDX-License-Identifier: MIT

$(O)/tests/unusual: private PROF_LDLIBS += $(RPATH)
$(O)/tests/unusual: $(call obj,tests/cli/collectors/unusual.c) $(LIB_SO)
	$(link)

$(foreach test,collectors html,cli-$(test) check-cli/$(test)): $(O)/tests/unusual
