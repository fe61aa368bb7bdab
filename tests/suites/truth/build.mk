# SPDX-License-Identifier: GPL-2.0
# The seeded test of reports and timelines.

TRUTH := $(STAGE)/bin/truth

STAGED += $(addprefix $(TRUTH)-,threads goroutines compare scenario judge)

$(TRUTH)-threads $(TRUTH)-compare: $(TRUTH)-%: tests/suites/truth/%.c
	@mkdir -p $(@D)
	$(COMPILE) -MF /dev/null -fno-optimize-sibling-calls -Iuserspace -o $@ $< -pthread -liberty

$(TRUTH)-goroutines: tests/suites/truth/goroutines.go
	@mkdir -p $(@D)
	GOCACHE=$(abspath $(O))/go-cache CGO_ENABLED=0 go build -ldflags='-w -B gobuildid' -o $@ $<

$(TRUTH)-scenario $(TRUTH)-judge: $(TRUTH)-%: tests/suites/truth/%
	install -D $< $@
