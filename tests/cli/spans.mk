# SPDX-License-Identifier: MIT

$(O)/tests/scenes: private PROF_LDLIBS += $(RPATH)
$(O)/tests/scenes: $(call obj,tests/cli/spans/scenes.c) $(LIB_SO)
	$(link)

cli-spans check-cli/spans: $(O)/tests/scenes
