# SPDX-License-Identifier: GPL-2.0
# The module for one of the lab's kernels. Older kernels can build a module only
# in its source directory, so each gets a copy.

ifdef KERNEL
STAGED += $(STAGE)/modules/$(KERNEL)/ptcap.ko
endif

$(STAGE)/modules/%/ptcap.ko: $(MODULE_SOURCES)
	mkdir -p $(O)/module-$* $(@D)
	cp -p --parents $^ $(O)/module-$*
	env -i PATH=$(PATH) make -s -j$$(nproc) -C /opt/lab/kernels/$*/build \
		M=$(abspath $(O))/module-$* KCFLAGS=-Werror modules
	objcopy --strip-debug $(O)/module-$*/ptcap.ko $@
