# SPDX-License-Identifier: GPL-2.0
# The reader: cli/ on top of a library made of every other directory.

READER_CPPFLAGS := -Iuserspace -Imodule -I$(O)/generated -DPTCAP_VERSION='"$(VERSION)"'
READER_LIBS := -pthread -lbpf -ldw -lelf -lipt -ljson-c -liberty

CLI_SOURCES := $(wildcard userspace/cli/*.c)
LIB_SOURCES := $(filter-out $(CLI_SOURCES) %.bpf.c,$(wildcard userspace/*/*.c))
# Headers that must exist before any of the sources compiles
GENERATED :=

include $(wildcard userspace/*/build.mk)

$(O)/userspace/%.o: userspace/%.c dkms.conf | $(GENERATED)
	@mkdir -p $(@D)
	$(COMPILE) $(READER_CPPFLAGS) -c -o $@ $<

$(O)/ptcap: $(patsubst %.c,$(O)/%.o,$(CLI_SOURCES) $(LIB_SOURCES))
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(READER_LIBS)
