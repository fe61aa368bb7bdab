# SPDX-License-Identifier: GPL-2.0
# The seeded end-to-end test. Its workload finds the two libraries beside itself.

SEEDED := $(STAGE)/bin/seeded
SEEDED_FLAGS := -MF /dev/null -fno-optimize-sibling-calls -fno-ipa-icf

STAGED += $(addprefix $(SEEDED)-,workload a.so b.so compare scenario judge)

$(SEEDED)-workload: tests/suites/seeded/workload.c tests/suites/seeded/spell.c tests/suites/seeded/log.h
	@mkdir -p $(@D)
	$(COMPILE) $(SEEDED_FLAGS) -o $@ $(filter %.c,$^) -pthread '-Wl,-rpath,$$ORIGIN'

$(SEEDED)-%.so: tests/suites/seeded/spell.c tests/suites/seeded/log.h
	@mkdir -p $(@D)
	$(COMPILE) $(SEEDED_FLAGS) -DPLACE=$* -shared -fPIC -o $@ $<

$(SEEDED)-compare: tests/suites/seeded/compare.c tests/suites/seeded/log.h
	@mkdir -p $(@D)
	$(COMPILE) $(SEEDED_FLAGS) -Iuserspace -o $@ $< -liberty

$(SEEDED)-scenario $(SEEDED)-judge: $(SEEDED)-%: tests/suites/seeded/%
	install -D $< $@
