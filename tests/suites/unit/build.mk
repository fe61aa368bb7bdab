# SPDX-License-Identifier: GPL-2.0
# The module's buffer code, compiled for the host.

BUFFER_OBJECTS := $(patsubst %.c,$(O)/sanitized/%.o,$(wildcard module/buffer/*.c))
KERNEL_API := -Itests/suites/unit/kernel-api

$(BUFFER_OBJECTS) $(O)/sanitized/tests/suites/unit/buffer_test.o: UNIT_CPPFLAGS += $(KERNEL_API)
tidy/tests/suites/unit/buffer_test.c: UNIT_CPPFLAGS += $(KERNEL_API)

$(O)/unit/buffer_test: $(BUFFER_OBJECTS)
