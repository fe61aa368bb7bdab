# SPDX-License-Identifier: GPL-2.0
# Programs for tests to trace in C++, Rust and Go, optimised as their users would build them.

STAGED += $(addprefix $(STAGE)/bin/,throwing panicking serving pulling methods \
				     mixing-gcc mixing-clang)

$(STAGE)/bin/throwing: tests/programs/languages/throwing.cc
	@mkdir -p $(@D)
	$(CXX) -O2 -Wall -Wextra -Werror -o $@ $<

$(STAGE)/bin/panicking: tests/programs/languages/panicking.rs
	@mkdir -p $(@D)
	rustc --edition 2021 -O -g -D warnings -o $@ $<

$(STAGE)/bin/serving $(STAGE)/bin/pulling: $(STAGE)/bin/%: tests/programs/languages/%.go
	@mkdir -p $(@D)
	GOCACHE=$(abspath $(O))/go-cache CGO_ENABLED=0 go build -ldflags='-w -B gobuildid' -o $@ $<

$(STAGE)/bin/methods: tests/programs/languages/methods.rs
	@mkdir -p $(@D)
	rustc --edition 2021 -O -D warnings -C symbol-mangling-version=v0 --crate-name shop -o $@ $<

# Go 1.26 no longer says in its table of functions where its code begins.
$(STAGE)/bin/mixing-%: tests/programs/languages/mixing.go
	@mkdir -p $(@D)
	GOCACHE=$(abspath $(O))/go-cache CGO_ENABLED=1 CC=$* /usr/lib/go-1.26/bin/go build -o $@ $<
	strip $@

STAGED += $(addprefix $(STAGE)/bin/stalling-,cc rs go)

$(STAGE)/bin/stalling-cc: tests/programs/languages/stalling.cc
	@mkdir -p $(@D)
	$(CXX) -O2 -g -Wall -Wextra -Werror -pthread -o $@ $<

$(STAGE)/bin/stalling-rs: tests/programs/languages/stalling.rs
	@mkdir -p $(@D)
	rustc --edition 2021 -C opt-level=3 -g -D warnings -o $@ $<

$(STAGE)/bin/stalling-go: tests/programs/languages/stalling.go
	@mkdir -p $(@D)
	GOCACHE=$(abspath $(O))/go-cache CGO_ENABLED=0 go build -ldflags='-B gobuildid' -o $@ $<

tidy/%.cc: TIDY_FLAGS = -std=c++17 -O2 -DSEED=1
# The programs must do what these checks warn of, and are written in the manner of C.
tidy/%.cc: TIDY_OPTIONS = --checks='-cert-err52-cpp,-misc-const-correctness, \
	-misc-use-anonymous-namespace,-misc-use-internal-linkage,-performance-enum-size'
