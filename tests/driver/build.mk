# SPDX-License-Identifier: GPL-2.0
# "driver", which tests the module through perf_event_open() alone.

DRIVER_OBJECTS := $(patsubst %.c,$(O)/%.o,$(wildcard tests/driver/*.c))
DRIVER_BORROWS := capture/control capture/pmu util/error util/numbers util/sysfile

STAGED += $(STAGE)/bin/driver $(STAGE)/bin/count-driver

$(STAGE)/bin/count-driver: tests/driver/count-driver
	install -D $< $@

$(DRIVER_OBJECTS): $(O)/%.o: %.c
	@mkdir -p $(@D)
	$(COMPILE) $(READER_CPPFLAGS) -c -o $@ $<

$(STAGE)/bin/driver: $(DRIVER_OBJECTS) $(DRIVER_BORROWS:%=$(O)/userspace/%.o)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) -o $@ $^ -pthread -lipt -liberty
