# SPDX-License-Identifier: MIT

# 181 tiles make 1,004,731 tasks.
$(O)/bench/million.html: $(O)/bin/profring $(O)/bin/profring-sample
	$(call say,HTML,$@)
	@mkdir -p $(@D)
	$(Q)$(O)/bin/profring-sample --device embedded --tiles 181 --tile-size 4 \
		--collect timeline,deps,scopes --force -o $(@:.html=.profcap)
	$(Q)$(O)/bin/profring report --check $(@:.html=.profcap) --html $@ >/dev/null
	$(Q)rm $(@:.html=.profcap)
