# SPDX-License-Identifier: GPL-2.0
# The reader: cli/ on top of an archive of every other directory, which the tests link too.

READER_CPPFLAGS := -Iuserspace -Imodule -I$(O)/generated -DPTCAP_VERSION='"$(VERSION)"'
READER_LIBS := -pthread -lbpf -ldw -lelf -lipt -ljson-c -liberty -lsystemd -lZydis -lz

CLI_SOURCES := $(wildcard userspace/cli/*.c)
LIB_SOURCES := $(filter-out $(CLI_SOURCES) userspace/examples/%,\
			    $(wildcard userspace/*/*.c userspace/record/events/*.c))
# Headers that must exist before any of the sources compiles
GENERATED :=

include $(wildcard userspace/*/build.mk userspace/*/*/build.mk)

.PHONY: generated
generated: $(GENERATED)

$(O)/%.o: %.c dkms.conf | $(GENERATED)
	@mkdir -p $(@D)
	$(COMPILE) $(READER_CPPFLAGS) -c -o $@ $<

$(O)/reader.a: $(LIB_SOURCES:%.c=$(O)/%.o)
	rm -f $@ && $(AR) rcs $@ $^

$(O)/ptcap: $(CLI_SOURCES:%.c=$(O)/%.o) $(O)/reader.a
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(READER_LIBS) $(LDLIBS)
