# SPDX-License-Identifier: MIT
#
# The Python package, and its tests. Nothing else here needs Python's headers.

PYTHON ?= python3
python_path = $(shell '$(PYTHON)' -c 'import sysconfig; print(sysconfig.get_path("$(1)"))')
PYTHON_INCLUDE = $(call python_path,include)
PYTHONDIR ?= $(call python_path,platlib)

PYTHON_OBJS := $(call obj,$(wildcard lib/python/native/*.c))
PYTHON_SOURCES := $(wildcard $(addprefix lib/python/profring/*.,py pyi typed))
PYTHON_PACKAGE := $(O)/python/profring
PYTHON_INFO := profring-$(VERSION).dist-info

$(PYTHON_OBJS): PROF_CPPFLAGS += -isystem $(PYTHON_INCLUDE)
$(PYTHON_OBJS): | python-headers

.PHONY: python python-headers install-python uninstall-python
python-headers:
	@'$(PYTHON)' -c 'import sys; sys.exit(sys.version_info < (3, 10))' && \
		[ -e '$(PYTHON_INCLUDE)/Python.h' ] || { echo >&2 "The package needs" \
		"Python 3.10 or later, with its headers: install python3-dev, or set PYTHON"; \
		exit 1; }

# A wheel goes to machines that lack our dependencies, so it takes them in where
# their archives and licences are found. Their names stay hidden.
CARRIED := libjansson4 libprotobuf-c1 libzstd1 zlib1g \
	$(if $(filter yes,$(WITH_LIBURING)),liburing2)
CARRIED_LICENCES := $(wildcard $(CARRIED:%=/usr/share/doc/%/copyright))
SYSTEM_LDLIBS := -ldl -lm

# $(call link_carrying,ARGUMENTS,LIBRARIES)
define link_carrying
$(call say,LD,$@)
@mkdir -p $(@D)
$(Q)link() { $(CC) $(PROF_LDFLAGS) $(LDFLAGS) -shared -static-libgcc -o $@ $(1) \
	-Wl,-S,--exclude-libs,ALL "$$@" $(SYSTEM_LDLIBS); }; \
	[ $(words $(CARRIED)) = $(words $(CARRIED_LICENCES)) ] && link -Wl,-Bstatic \
	$(filter-out $(SYSTEM_LDLIBS),$(2)) -Wl,-Bdynamic 2>/dev/null || link $(2)
endef

# It reads with code of its own, whichever release the process has loaded.
$(PYTHON_PACKAGE)/_native.abi3.so: $(PYTHON_OBJS) $(REPORT_A) $(LIB_A)
	$(call link_carrying,$^,$(REPORT_LDLIBS) $(LIB_LDLIBS))

# For spans, where the system has no libprofring, or one too old to call into.
$(PYTHON_PACKAGE)/libprofring.so.$(SOVERSION): $(LIB_OBJS) lib/libprofring.map
	$(call link_carrying,$(LIB_OBJS) -Xlinker -soname=$(@F) -z defs -z nodelete \
		-Xlinker -Bsymbolic-functions \
		-Xlinker --version-script=lib/libprofring.map,$(LIB_LDLIBS))

$(O)/python/built: $(PYTHON_SOURCES) lib/python/backend.py \
		$(addprefix $(PYTHON_PACKAGE)/,_native.abi3.so libprofring.so.$(SOVERSION))
	$(call say,WHEEL,$(O)/dist)
	$(Q)rm -rf $(PYTHON_PACKAGE)/*.py $(O)/dist $(O)/python/*.dist-info
	$(Q)cp $(PYTHON_SOURCES) $(PYTHON_PACKAGE)
	$(Q)install -D -m 644 -t $(O)/python/$(PYTHON_INFO)/licenses LICENSE.MIT
	$(Q)for file in $(CARRIED_LICENCES); do folder=$${file%/*}; \
		cp $$file $(O)/python/$(PYTHON_INFO)/licenses/$${folder##*/} || exit; done
	$(Q)'$(PYTHON)' -B lib/python/backend.py $(O)/python $(VERSION) $(O)/dist
	@touch $@

python: $(O)/python/built ## Build the package in build/python, and a wheel in build/dist [PYTHON=]

# The same code for a system's package, which uses the installed libraries.
$(O)/lib/python/_native.abi3.so: private PROF_LDFLAGS += -shared
$(O)/lib/python/_native.abi3.so: private PROF_LDLIBS += -ljansson -ldl
$(O)/lib/python/_native.abi3.so: $(PYTHON_OBJS) $(REPORT_SO) $(LIB_SO)
	$(link)

install-python: $(O)/lib/python/_native.abi3.so ## Install it, to use the installed libraries [PYTHON= PYTHONDIR= DESTDIR=]
	$(Q)install -D -m 644 -t '$(DESTDIR)$(PYTHONDIR)/profring' $< $(PYTHON_SOURCES)
	$(Q)'$(PYTHON)' -B lib/python/backend.py '$(DESTDIR)$(PYTHONDIR)' $(VERSION)

uninstall-python: ## Remove what install-python put there
	$(Q)rm -rf $(addprefix '$(DESTDIR)$(PYTHONDIR)'/,profring $(PYTHON_INFO))

# Each tests/python/test_NAME.py is a suite: make check-python/NAME.

PYTHON_JOB := $(O)/tests/python/job
PYTHON_SUITES := reading spans frames wheel
PYTHON_TEST_NEEDS := all $(O)/python/built $(PYTHON_JOB) \
	$(O)/tests/helpers/forge $(O)/selftests/helpers/warps

$(call obj,tests/python/job.c): PROF_CPPFLAGS += -Ilib
$(PYTHON_JOB): private PROF_LDLIBS += $(LIB_LDLIBS)
$(PYTHON_JOB): $(call obj,tests/python/job.c) $(LIB_A)
	$(link)

.PHONY: check-python check-python-git
check-python: $(PYTHON_SUITES:%=check-python/%) ## Test the Python package [ONLY=REGEX]
check-python/%: export BUILD := $(abspath $(O))
check-python/%: $(PYTHON_TEST_NEEDS)
	$(call tap,python/$*,900,tests/python/run.sh $*)

# From a git URL, pip compiles the libraries anew.
check-python/wheel: export ONLY := the_wheel
check-python-git: export ONLY := git_url
check-python-git: $(O)/python/built
	$(call tap,python/git,900,tests/python/run.sh wheel)

CHECKS += check-python
FULL_CHECKS += check-python-git check-python/spark
