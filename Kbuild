# SPDX-License-Identifier: GPL-2.0

obj-m := ptcap.o
ptcap-y := $(addprefix module/, main.o \
	buffer/markers.o buffer/position.o buffer/topa.o \
	hw/caps.o hw/lbr.o hw/rtit.o \
	core/capture.o core/context.o core/errors.o core/guard.o core/log.o core/mark.o \
	core/msrs.o core/notify.o core/output.o core/task_work.o \
	host/claim.o host/hotplug.o host/lbr_claim.o host/perf_core.o host/power.o \
	host/tracepoints.o host/user_return.o \
	task/data.o task/freeze.o task/hold.o task/holder.o task/hooks.o task/reserve.o \
	task/run.o task/stack.o task/wait.o task/window.o \
	follow/follow.o follow/members.o \
	probe/mend.o probe/probe.o probe/processes.o \
	perf/aux_area.o perf/config.o perf/control.o perf/event.o perf/filters.o \
	perf/following.o perf/join.o perf/pmu.o perf/sysfs.o)
ptcap-$(CONFIG_CGROUPS) += module/follow/cgroup.o

ptcap-version := $(shell sed -n 's/^PACKAGE_VERSION="\(.*\)"/\1/p' $(src)/dkms.conf)
ccflags-y := -I$(src)/module -I$(obj) -DPTCAP_VERSION='"$(ptcap-version)"'

quiet_cmd_probe = PROBE   $@
      cmd_probe = $(CONFIG_SHELL) $(src)/module/compat/probe.sh \
		  $(CC) $(filter-out -Wp%,$(c_flags)) -DMODULE >$@

$(obj)/probed.h: $(src)/module/compat/probe.sh $(src)/module/compat/probes.c
	$(call cmd,probe)

$(addprefix $(obj)/,$(ptcap-y)): $(obj)/probed.h
clean-files := probed.h
