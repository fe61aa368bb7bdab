# SPDX-License-Identifier: GPL-2.0
# "driver", which tests the module through perf_event_open() alone.

STAGED += $(STAGE)/bin/driver $(STAGE)/bin/count-driver $(STAGE)/bin/without-perfmon

$(STAGE)/bin/count-driver $(STAGE)/bin/without-perfmon: $(STAGE)/bin/%: tests/suites/driver/%
	install -D $< $@

$(STAGE)/bin/driver: $(patsubst %.c,$(O)/%.o,$(wildcard tests/suites/driver/*.c)) $(O)/reader.a
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) -o $@ $^ -pthread -lipt -liberty
