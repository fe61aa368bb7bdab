# SPDX-License-Identifier: GPL-2.0
# The stress tool, staged as "stress".

STAGED += $(STAGE)/bin/stress

$(STAGE)/bin/stress: $(patsubst %.c,$(O)/%.o,$(wildcard tests/suites/stress/*.c)) $(O)/reader.a
	@mkdir -p $(@D)
	$(CC) -o $@ $^ -pthread -liberty
