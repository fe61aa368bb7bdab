# SPDX-License-Identifier: GPL-2.0
# The modules for one of the lab's kernels. Older kernels can build a module only
# in its source directory, so each gets a copy.

# No guest can do without these.
LAB_STAGED = $(STAGE)/lib/cpu.so $(STAGE)/lib/cpus.tsv $(STAGE)/bin/ptcap
ifdef KERNEL
LAB_STAGED += $(addprefix $(STAGE)/modules/$(KERNEL)/,ptcap.ko keep_size.ko)
endif

# usage: $(call build_module,KERNEL,DIRECTORY)
build_module = env -i PATH=$(PATH) make -s -j$$(nproc) -C /opt/lab/kernels/$1/build \
		       M=$(abspath $2) KCFLAGS=-Werror modules && \
	       objcopy --strip-debug $2/$(@F) $@

$(STAGE)/modules/%/ptcap.ko: $(MODULE_SOURCES)
	mkdir -p $(O)/module-$* $(@D)
	cp -p --parents $^ $(O)/module-$*
	$(call build_module,$*,$(O)/module-$*)

$(STAGE)/modules/%/keep_size.ko: tests/lab/kernel/keep_size.c
	mkdir -p $(O)/module-lab-$* $(@D)
	cp -p $< $(O)/module-lab-$*
	echo 'obj-m := keep_size.o' >$(O)/module-lab-$*/Kbuild
	$(call build_module,$*,$(O)/module-lab-$*)
