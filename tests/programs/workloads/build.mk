# SPDX-License-Identifier: GPL-2.0
# Programs for tests to trace: each NAME.c here is staged as NAME. One that needs
# more flags sets them with "$(STAGE)/bin/NAME: WORKLOAD_FLAGS += ...".

WORKLOADS := $(patsubst tests/programs/workloads/%.c,$(STAGE)/bin/%,$(wildcard tests/programs/workloads/*.c))
# Every call in the source must be a call instruction, to the function that it names.
WORKLOAD_FLAGS := -pthread -fno-optimize-sibling-calls -fno-ipa-icf -fno-partial-inlining

STAGED += $(WORKLOADS)

$(WORKLOADS): $(STAGE)/bin/%: tests/programs/workloads/%.c
	@mkdir -p $(@D) $(O)/workloads
	$(COMPILE) -MF $(O)/workloads/$*.d -Imodule -o $@ $< $(WORKLOAD_FLAGS)

$(STAGE)/bin/recolouring: WORKLOAD_FLAGS += -l:libyuv.so.0
$(STAGE)/bin/misleading: WORKLOAD_FLAGS += -g -fno-stack-protector -Wl,-z,lazy
$(STAGE)/bin/nesting: WORKLOAD_FLAGS += -fomit-frame-pointer
$(STAGE)/bin/calling $(STAGE)/bin/leaving: WORKLOAD_FLAGS += -foptimize-sibling-calls
$(STAGE)/bin/rewriting: WORKLOAD_FLAGS += -foptimize-sibling-calls -rdynamic
