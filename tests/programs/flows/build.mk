# SPDX-License-Identifier: GPL-2.0
# Programs that log the calls they make, for timelines to be compared with.

FLOWS_SOURCES := tests/programs/flows/flows.c tests/programs/flows/throw.cc
FLOWS_FLAGS := -O2 -fexceptions -fno-ipa-icf -Wall -Wextra $(if $(WERROR),-Werror)

STAGED += $(addprefix $(STAGE)/bin/,flows flows-retpoline)

$(STAGE)/bin/flows-retpoline: FLOWS_FLAGS += -fcf-protection=none -fno-plt \
	-mindirect-branch=thunk -mfunction-return=thunk

$(STAGE)/bin/flows $(STAGE)/bin/flows-retpoline: $(FLOWS_SOURCES) tests/programs/flows/throw.h
	@mkdir -p $(@D)
	$(CC) $(FLOWS_FLAGS) -o $@ $(FLOWS_SOURCES) -lstdc++
