# SPDX-License-Identifier: MIT
#
# NAME.SECTION.scd becomes build/man/manSECTION/NAME.SECTION.

MAN_SOURCES := $(wildcard docs/man/*.scd)
MAN_PAGES := $(foreach page,$(MAN_SOURCES:docs/man/%.scd=%), \
	build/man/man$(subst .,,$(suffix $(page)))/$(page))

define man_rule
build/man/man$(1)/%.$(1): docs/man/%.$(1).scd
	$$(call say,MAN,$$@)
	@mkdir -p $$(@D)
	$$(Q)scdoc <$$< >$$@
endef
$(foreach section,1 3 4 5 7,$(eval $(call man_rule,$(section))))

.PHONY: man check-man
man: $(MAN_PAGES) ## Build the man pages in build/man

check-man: $(MAN_PAGES)
	$(call tap,man,--plain 60,mandoc -T lint -W error $^)

CHECKS += $(if $(MAN_PAGES),check-man)
