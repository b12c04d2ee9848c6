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
$(foreach section,3 4,$(eval $(call man_rule,$(section))))

# A program's page takes its options from the program.
build/man/man1/%.1: docs/man/%.1.scd docs/man/help.awk $(O)/bin/%
	$(call say,MAN,$@)
	@mkdir -p $(@D)
	$(Q)page=$$(scdoc <$<) && printf '%s\n' "$$page" | \
		LD_LIBRARY_PATH=$(O)/lib awk -v bin=$(O)/bin -f docs/man/help.awk >$@

.PHONY: man
man: $(MAN_PAGES) ## Build the man pages in build/man

check-cli/man cli-man: man
