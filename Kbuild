# SPDX-License-Identifier: GPL-2.0

obj-m := ptcap.o
ptcap-y := $(addprefix module/, main.o \
	buffer/markers.o buffer/position.o buffer/topa.o \
	cpu/caps.o cpu/context.o cpu/lbr.o cpu/output.o cpu/rtit.o \
	host/claim.o host/kernel.o host/lease.o host/power.o \
	perf/aux_area.o perf/capture.o perf/config.o perf/control.o perf/filters.o \
	perf/mark.o perf/pmu.o perf/sysfs.o \
	task/data.o task/hold.o task/hooks.o task/sideband.o task/stack.o task/wait.o \
	task/window.o)

ptcap-version := $(shell sed -n 's/^PACKAGE_VERSION="\(.*\)"/\1/p' $(src)/dkms.conf)
ccflags-y := -I$(src)/module -I$(obj) -DPTCAP_VERSION='"$(ptcap-version)"'

quiet_cmd_probe = PROBE   $@
      cmd_probe = $(CONFIG_SHELL) $(src)/module/compat/probe.sh $(objtree)/Module.symvers \
		  $(CC) $(filter-out -Wp%,$(c_flags)) -DMODULE >$@

$(obj)/probed.h: $(src)/module/compat/probe.sh $(src)/module/compat/probes.c
	$(call cmd,probe)

$(addprefix $(obj)/,$(ptcap-y)): $(obj)/probed.h
clean-files := probed.h
