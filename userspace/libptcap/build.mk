# SPDX-License-Identifier: GPL-2.0
# libptcap, as a shared and a static library. The ptcap command links the same objects.

LIBPTCAP_SONAME := libptcap.so.0
LIBPTCAP_OBJECTS := $(patsubst %.c,$(O)/%.o,$(wildcard userspace/libptcap/*.c))
LIBPTCAP := $(addprefix $(O)/lib/,$(LIBPTCAP_SONAME) libptcap.so libptcap.a)

# The static library is made with objcopy, which needs machine code.
$(LIBPTCAP_OBJECTS): COMPILE += -fPIC -fvisibility=hidden -fno-lto

$(O)/lib/$(LIBPTCAP_SONAME): $(LIBPTCAP_OBJECTS)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -shared -Wl,-soname,$(@F),--no-undefined -o $@ $^

$(O)/lib/libptcap.so: $(O)/lib/$(LIBPTCAP_SONAME)
	ln -sf $(<F) $@

# Joined into one object, its inner names can be local, and so cannot clash with a program's.
$(O)/lib/libptcap.a: $(LIBPTCAP_OBJECTS)
	@mkdir -p $(@D)
	$(LD) -r -o $(@:.a=.o) $^
	objcopy --localize-hidden $(@:.a=.o)
	rm -f $@ && $(AR) rcs $@ $(@:.a=.o)

all: $(LIBPTCAP)
