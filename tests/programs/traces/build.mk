# SPDX-License-Identifier: GPL-2.0
# Tools that make and check traces and perf.data files without a guest.

TRACE_TOOLS := $(addprefix $(O)/tools/,ptgen ptpackets mkperf drainspeed)

$(TRACE_TOOLS): $(O)/tools/%: $(O)/tests/programs/traces/%.o $(O)/tests/programs/traces/generate.o $(O)/reader.a
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ -lipt -liberty

$(O)/tools/mkwire: $(O)/tests/programs/traces/mkwire.o $(O)/reader.a
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(READER_LIBS)

$(O)/unit/overlap_test $(O)/unit/scan_test: $(O)/sanitized/tests/programs/traces/generate.o

host-tests: $(TRACE_TOOLS) $(O)/tools/mkwire

STAGED += $(STAGE)/bin/ptpackets

$(STAGE)/bin/ptpackets: $(O)/tools/ptpackets
	install -D $< $@
