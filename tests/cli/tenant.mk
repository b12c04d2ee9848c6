# SPDX-License-Identifier: MIT

PLUGIN := $(call obj,tests/cli/helpers/plugin.c)

$(PLUGIN): PROF_CFLAGS += -fPIC
$(O)/tests/plugin-%.so: private PROF_LDFLAGS += -shared $(RPATH)
$(O)/tests/plugin-static.so: private PROF_LDLIBS += $(LIB_LDLIBS)
$(O)/tests/plugin-static.so: $(PLUGIN) $(LIB_A)
	$(link)
$(O)/tests/plugin-shared.so: $(PLUGIN) $(LIB_SO)
	$(link)

cli-tenant check-cli/tenant: $(O)/selftests/helpers/tenant \
	$(O)/tests/plugin-static.so $(O)/tests/plugin-shared.so
