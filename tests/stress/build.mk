# SPDX-License-Identifier: GPL-2.0
# The stress tool, staged as "stress".

STRESS_OBJECTS := $(patsubst %.c,$(O)/%.o,$(wildcard tests/stress/*.c))

STAGED += $(STAGE)/bin/stress

$(O)/tests/stress/%.o: tests/stress/%.c
	@mkdir -p $(@D)
	$(COMPILE) $(READER_CPPFLAGS) -c -o $@ $<

$(STAGE)/bin/stress: $(STRESS_OBJECTS) $(O)/userspace/capture/pmu.o \
		     $(patsubst %.c,$(O)/%.o,$(wildcard userspace/util/*.c))
	@mkdir -p $(@D)
	$(CC) -o $@ $^ -pthread -liberty
