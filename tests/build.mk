# SPDX-License-Identifier: GPL-2.0
# Unit tests, and what the lab puts into a guest.

SANITIZE := -fsanitize=address,undefined -fno-sanitize-recover=all
UNIT_TESTS := $(patsubst tests/suites/unit/%.c,$(O)/unit/%,$(wildcard tests/suites/unit/*_test.c))

$(O)/sanitized/%.o: %.c | $(GENERATED)
	@mkdir -p $(@D)
	$(COMPILE) $(READER_CPPFLAGS) $(UNIT_CPPFLAGS) $(SANITIZE) -c -o $@ $<

$(O)/sanitized/reader.a: $(patsubst %.c,$(O)/sanitized/%.o,$(LIB_SOURCES))
	rm -f $@ && $(AR) rcs $@ $^

$(O)/unit/%: $(O)/sanitized/tests/suites/unit/%.o $(O)/sanitized/tests/suites/unit/main.o \
	     $(O)/sanitized/reader.a
	@mkdir -p $(@D)
	$(CC) $(SANITIZE) -o $@ $(filter %.o,$^) $(filter %.a,$^) $(READER_LIBS) \
		$(shell pkg-config --libs check)

.PHONY: unit-tests host-tests stage
unit-tests: $(UNIT_TESTS)

# The stage is /opt/lab/stage in the guest, and its bin/ is on PATH. It is built
# in the lab's root, where KERNEL names a directory of /opt/lab/kernels.
STAGE := $(O)/stage
STAGED :=

$(STAGE)/bin/ptcap: $(O)/ptcap
	install -D $< $@

include $(wildcard tests/lab/build.mk tests/*/*/build.mk)

stage: $(LAB_STAGED) $(if $(DEMO),,$(STAGED))

# What tests/suites/host needs besides the reader
host-tests: $(O)/ptcap

# A directory whose files need more flags sets "tidy/DIR/%: TIDY_FLAGS += ...".
TIDY_FLAGS = -std=gnu11 -D_GNU_SOURCE $(READER_CPPFLAGS) $(UNIT_CPPFLAGS)

tidy/tests/lab/cpu/%: TIDY_FLAGS += $(MODEL_CPPFLAGS)
# The analyser cannot see that libbpf frees what a skeleton allocates, nor follow g_autofree.
$(addprefix tidy/,$(wildcard userspace/probes/*_probes.c) userspace/probes/mappings.c \
	tests/lab/cpu/control.c): \
	TIDY_OPTIONS = --checks=-clang-analyzer-unix.Malloc
tidy/%.bpf.c: TIDY_FLAGS = $(BPF_FLAGS)

tidy/%: | $(GENERATED)
	clang-tidy --quiet $(TIDY_OPTIONS) $* -- $(TIDY_FLAGS)
