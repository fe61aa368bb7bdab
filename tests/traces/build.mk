# SPDX-License-Identifier: GPL-2.0
# Tools that make and check traces and perf.data files without a guest.

TRACE_TOOLS := $(addprefix $(O)/tools/,ptgen ptpackets mkperf)
TRACE_TOOL_OBJECTS := $(O)/tests/traces/generate.o \
		      $(addprefix $(O)/userspace/util/,mapping.o outfile.o error.o)

$(O)/tests/traces/%.o: tests/traces/%.c
	@mkdir -p $(@D)
	$(COMPILE) $(READER_CPPFLAGS) -c -o $@ $<

$(TRACE_TOOLS): $(O)/tools/%: $(O)/tests/traces/%.o $(TRACE_TOOL_OBJECTS)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ -lipt -liberty

$(O)/unit/overlap_test $(O)/unit/scan_test: $(O)/sanitized/tests/traces/generate.o

host-tests: $(TRACE_TOOLS)

STAGED += $(STAGE)/bin/ptpackets

$(STAGE)/bin/ptpackets: $(O)/tools/ptpackets
	install -D $< $@
