# SPDX-License-Identifier: MIT

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
DATADIR ?= $(PREFIX)/share
MANDIR ?= $(DATADIR)/man
UDEVDIR ?= $(PREFIX)/lib/udev/rules.d
DKMSDIR ?= /usr/src/profring-$(VERSION)

PUBLIC_HEADERS := $(wildcard uapi/profring/*.h lib/include/profring/*.h)
PROGRAMS := profring profring-sample
LIBRARIES := profring profring-report
COMPLETION = $(DATADIR)/bash-completion/completions/profring
CMAKEDIR = $(LIBDIR)/cmake/profring

# $(call fill_in,NAME,DIR): installs tools/packaging/NAME.in, with our settings.
define fill_in
$(Q)sed -e 's|@PREFIX@|$(PREFIX)|' -e 's|@VERSION@|$(VERSION)|' \
	-e 's|@SOVERSION@|$(SOVERSION)|' -e 's|@LIBS@|$(LIB_LDLIBS)|' \
	-e 's|@REPORT_LIBS@|$(REPORT_LDLIBS)|' \
	-e 's|@LIBDIR@|$(subst $(PREFIX)/,$${prefix}/,$(LIBDIR))|' \
	-e 's|@INCLUDEDIR@|$(subst $(PREFIX)/,$${prefix}/,$(INCLUDEDIR))|' \
	-e "s|@INCLUDEDIR_FROM_LIBDIR@|$$(realpath -ms \
	--relative-to '$(LIBDIR)' '$(INCLUDEDIR)')|" \
	tools/packaging/$(1).in | install -D -m 644 /dev/stdin '$(DESTDIR)$(2)/$(1)'
endef

# The dynamic linker's cache is refreshed only for a real install by root.
define refresh_linker_cache
$(if $(DESTDIR),,$(Q)[ "$$(id -u)" != 0 ] || $(LDCONFIG))
endef
LDCONFIG ?= /sbin/ldconfig

.PHONY: install uninstall install-dkms uninstall-dkms deb rpm

install: all man ## Install all but the module [PREFIX= DESTDIR=]
	$(call say,INSTALL,$(DESTDIR)$(PREFIX))
	$(Q)install -D -t '$(DESTDIR)$(BINDIR)' $(PROGRAMS:%=$(O)/bin/%)
	$(Q)install -D -m 644 -t '$(DESTDIR)$(LIBDIR)' $(foreach name,$(LIBRARIES), \
		$(O)/lib/lib$(name).a $(O)/lib/lib$(name).so.$(VERSION))
	$(Q)cp -P -t '$(DESTDIR)$(LIBDIR)' $(foreach name,$(LIBRARIES), \
		$(O)/lib/lib$(name).so $(O)/lib/lib$(name).so.$(SOVERSION))
	$(Q)install -d '$(DESTDIR)$(LIBDIR)/profring'
	$(if $(strip $(ADAPTERS)),$(Q)install -m 644 -t '$(DESTDIR)$(LIBDIR)/profring' $(ADAPTERS))
	$(Q)install -D -m 644 -t '$(DESTDIR)$(INCLUDEDIR)/profring' $(PUBLIC_HEADERS)
	$(call fill_in,profring.pc,$(LIBDIR)/pkgconfig)
	$(call fill_in,profring-report.pc,$(LIBDIR)/pkgconfig)
	$(call fill_in,profring-config.cmake,$(CMAKEDIR))
	$(call fill_in,profring-config-version.cmake,$(CMAKEDIR))
	$(Q)for page in $(MAN_PAGES:build/man/%=%); do \
		install -D -m 644 build/man/$$page '$(DESTDIR)$(MANDIR)'/$$page \
		|| exit; done
	$(Q)install -D -m 644 tools/packaging/profring.bash '$(DESTDIR)$(COMPLETION)'
	$(Q)install -D -m 644 -t '$(DESTDIR)$(UDEVDIR)' \
		tools/packaging/60-profring.rules
	$(refresh_linker_cache)

uninstall: ## Remove what install put there, given the same settings
	$(Q)rm -f $(PROGRAMS:%='$(DESTDIR)$(BINDIR)/%') \
		$(patsubst %,'$(DESTDIR)$(LIBDIR)/%',$(foreach name,$(LIBRARIES), \
		lib$(name).a lib$(name).so lib$(name).so.$(SOVERSION) \
		lib$(name).so.$(VERSION) pkgconfig/$(name).pc)) \
		$(patsubst %,'$(DESTDIR)$(INCLUDEDIR)/profring/%', \
		$(notdir $(PUBLIC_HEADERS))) \
		$(MAN_PAGES:build/man/%='$(DESTDIR)$(MANDIR)/%') \
		'$(DESTDIR)$(COMPLETION)' '$(DESTDIR)$(UDEVDIR)/60-profring.rules'
	$(Q)rm -rf '$(DESTDIR)$(CMAKEDIR)' '$(DESTDIR)$(LIBDIR)/profring'
	$(Q)rmdir '$(DESTDIR)$(INCLUDEDIR)/profring' 2>/dev/null || true
	$(refresh_linker_cache)

install-dkms: ## Put the module's source where DKMS looks for it [DESTDIR=]
	$(Q)for file in $(MODULE_SOURCES); do \
		install -D -m 644 $$file '$(DESTDIR)$(DKMSDIR)'/$$file || exit; done
	$(Q)install -t '$(DESTDIR)$(DKMSDIR)' tools/packaging/keep-symbols.sh
	$(Q)sed 's/@VERSION@/$(VERSION)/' tools/packaging/dkms.conf.in | \
		install -m 644 /dev/stdin '$(DESTDIR)$(DKMSDIR)/dkms.conf'

uninstall-dkms: ## Remove what install-dkms put there
	$(Q)rm -rf '$(DESTDIR)$(DKMSDIR)'

deb: ## Build Debian packages in build/deb
	@tools/scripts/deps.sh deb
	$(Q)tools/packaging/build-deb.sh $(VERSION)

rpm: ## Build RPM packages, and their source package, in build/rpm
	@tools/scripts/deps.sh rpm
	$(Q)tools/packaging/build-rpm.sh $(VERSION)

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
