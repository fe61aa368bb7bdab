# SPDX-License-Identifier: GPL-2.0
# The CPU model, a QEMU plugin, and the programs that talk to it from the guest.

MODEL_OBJECTS := $(patsubst tests/lab/cpu/%.c,$(O)/cpu/%.o,$(wildcard tests/lab/cpu/*.c))
MODEL_PROGRAMS := $(patsubst tests/lab/cpu/guest/%.c,$(STAGE)/bin/%, \
			     $(wildcard tests/lab/cpu/guest/*.c))
MODEL_CPPFLAGS = -isystem /opt/lab/include \
		 $(patsubst -I%,-isystem %,$(shell pkg-config --cflags glib-2.0))
# The model runs at every traced branch, so its small files are optimised as one.
MODEL_CFLAGS := -fPIC -fvisibility=hidden -fno-plt -flto

STAGED += $(MODEL_PROGRAMS)

$(MODEL_OBJECTS): $(O)/cpu/%.o: tests/lab/cpu/%.c
	@mkdir -p $(@D)
	$(COMPILE) $(MODEL_CPPFLAGS) $(MODEL_CFLAGS) -c -o $@ $<

$(STAGE)/lib/cpu.so: $(MODEL_OBJECTS)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(MODEL_CFLAGS) -shared -o $@ $^ -lglib-2.0 -lZydis

$(STAGE)/lib/cpus.tsv: tests/lab/cpu/cpus.tsv
	install -D -m 644 $< $@

$(MODEL_PROGRAMS): $(STAGE)/bin/%: tests/lab/cpu/guest/%.c
	@mkdir -p $(@D) $(O)/cpu
	$(COMPILE) -MF $(O)/cpu/$*.d -o $@ $<
