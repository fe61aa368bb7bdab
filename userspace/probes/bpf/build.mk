# SPDX-License-Identifier: GPL-2.0
# The built-in BPF programs, as skeleton headers. They declare the few kernel
# structures that they read, so nothing comes from this machine's kernel.

CLANG ?= clang
BPFTOOL ?= $(shell PATH="$$PATH:/usr/sbin:/sbin" command -v bpftool || echo bpftool)
# Debian keeps asm/types.h where only a compiler for x86 looks.
BPF_FLAGS := -target bpf -Iuserspace/probes/bpf -Imodule -idirafter /usr/include/x86_64-linux-gnu
BPF_COMPILE = $(CLANG) $(BPF_FLAGS) -O2 -g -Wall $(if $(WERROR),-Werror) \
	      -fdebug-prefix-map=$(CURDIR)=. -MMD -MP

GENERATED += $(patsubst userspace/probes/bpf/%.bpf.c,$(O)/generated/%.skel.h, \
			$(wildcard userspace/probes/bpf/*.bpf.c))

$(O)/%.bpf.o: %.bpf.c
	@mkdir -p $(@D)
	$(BPF_COMPILE) -c -o $@ $<

# Linking drops the DWARF, and keeps the BTF.
$(O)/generated/%.skel.h: $(O)/userspace/probes/bpf/%.bpf.o
	@mkdir -p $(@D)
	$(BPFTOOL) gen object $(<:.o=.linked.o) $<
	$(BPFTOOL) gen skeleton $(<:.o=.linked.o) name $*_bpf > $@
