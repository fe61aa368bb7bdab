# SPDX-License-Identifier: GPL-2.0
# libFuzzer targets. tests/suites/host/fuzz.bats seeds and runs them.

FUZZERS := $(O)/fuzz/overlap $(O)/fuzz/perfdata
FUZZED_SOURCES := $(wildcard userspace/libptcap/*.c) \
		  $(addprefix userspace/perfdata/,reader.c contents.c streams.c replay.c gaps.c \
			      overflows.c details.c records.c) \
		  $(addprefix userspace/util/,error.c mapping.c outfile.c)
FUZZ_CC := clang -fsanitize=fuzzer $(SANITIZE)

$(O)/fuzz/objects/%.o: %.c
	@mkdir -p $(@D)
	$(FUZZ_CC) -std=gnu11 -D_GNU_SOURCE -O1 -g -MMD -MP $(READER_CPPFLAGS) -c -o $@ $<

$(FUZZERS): $(O)/fuzz/%: $(O)/fuzz/objects/tests/suites/fuzz/%.o \
			 $(patsubst %.c,$(O)/fuzz/objects/%.o,$(FUZZED_SOURCES))
	$(FUZZ_CC) -o $@ $^ -liberty

host-tests: $(FUZZERS)
