# SPDX-License-Identifier: GPL-2.0
# The reader, the tests and the packages. DKMS builds the module through Kbuild.

O ?= build
VERSION := $(shell sed -n 's/^PACKAGE_VERSION="\(.*\)"/\1/p' dkms.conf)

CFLAGS ?= -O2 -g
WARNINGS := -Wall -Wextra -Wshadow -Wmissing-prototypes -Wformat=2 $(if $(WERROR),-Werror)
COMPILE = $(CC) -std=gnu11 -D_GNU_SOURCE $(WARNINGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP

.DELETE_ON_ERROR:
.SECONDARY:
.PHONY: all test test-debug clean

all: $(O)/ptcap

include userspace/build.mk
include tests/build.mk

test:
	@tests/run

test-debug:
	@tests/run debug

clean:
	rm -rf $(O)

-include $(shell find $(O) -name '*.d' -not -path '*/module-*' 2>/dev/null)
