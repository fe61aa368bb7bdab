# SPDX-License-Identifier: GPL-2.0
# The reader, the tests and the packages. DKMS builds the module through Kbuild.

O ?= build
VERSION := $(shell sed -n 's/^PACKAGE_VERSION="\(.*\)"/\1/p' dkms.conf)
MODULE_SOURCES := dkms.conf Kbuild $(wildcard module/*.c module/*/*)

CFLAGS ?= -O2 -g
WARNINGS := -Wall -Wextra -Wshadow -Wmissing-prototypes -Wformat=2 $(if $(WERROR),-Werror)
COMPILE = $(CC) -std=gnu11 -D_GNU_SOURCE $(WARNINGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP

.DELETE_ON_ERROR:
.SECONDARY:
.PHONY: all demo test test-all test-debug bench deb clean

all: $(O)/ptcap

include userspace/build.mk
include man/build.mk
include tests/build.mk
include install.mk
include dist/build.mk

demo:
	@tests/lab/demo

test:
	@tests/run

test-all:
	@tests/run unit host lint packages guest slow debug

test-debug:
	@tests/run debug

bench:
	@tests/lab/install-packages test
	@$(MAKE) -s host-tests
	@status=0; for bench in $$(find tests/suites/bench -maxdepth 1 -type f -executable | sort); do \
		printf '\n%s\n\n' "$$bench"; PTCAP_BUILD=$(abspath $(O)) "$$bench" || status=1; \
	done; exit $$status

# From a copy, as dpkg-buildpackage cleans its tree and writes above it.
deb:
	rm -rf $(O)/deb $(O)/*.deb
	mkdir -p $(O)/deb/ptcap
	cp -r $(filter-out build $(O),$(wildcard *)) $(O)/deb/ptcap
	cd $(O)/deb/ptcap && env -u MAKEFLAGS -u O -u PREFIX -u DESTDIR \
		dpkg-buildpackage --build=binary --no-sign --ignore-builtin-builddeps
	cp $(O)/deb/*.deb $(O)

clean:
	rm -rf $(O)

-include $(shell find $(O) -name '*.d' -not -path '*/module-*' -not -path '$(O)/deb/*' \
		      -not -path '$(O)/test/*' 2>/dev/null)
