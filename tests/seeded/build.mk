# SPDX-License-Identifier: GPL-2.0
# The seeded end-to-end test. Its workload finds the two libraries beside itself.

SEEDED := $(STAGE)/bin/seeded
SEEDED_FLAGS := -MF /dev/null -fno-optimize-sibling-calls -fno-ipa-icf

STAGED += $(addprefix $(SEEDED)-,workload a.so b.so compare scenario judge)

$(SEEDED)-workload: tests/seeded/workload.c tests/seeded/marks.c tests/seeded/log.h
	@mkdir -p $(@D)
	$(COMPILE) $(SEEDED_FLAGS) -o $@ $(filter %.c,$^) -pthread '-Wl,-rpath,$$ORIGIN'

$(SEEDED)-%.so: tests/seeded/marks.c tests/seeded/log.h
	@mkdir -p $(@D)
	$(COMPILE) $(SEEDED_FLAGS) -DPLACE=$* -shared -fPIC -o $@ $<

$(SEEDED)-compare: tests/seeded/compare.c tests/seeded/log.h
	@mkdir -p $(@D)
	$(COMPILE) $(SEEDED_FLAGS) -Iuserspace -o $@ $< -liberty

$(SEEDED)-scenario $(SEEDED)-judge: $(SEEDED)-%: tests/seeded/%
	install -D $< $@
