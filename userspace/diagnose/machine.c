// SPDX-License-Identifier: GPL-2.0
/* Why a PMU is missing: the CPU, the hypervisor, the kernel or the module. */
#include <errno.h>
#include <stdlib.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "diagnose/diagnose.h"
#include "libptcap/pmu.h"
#include "uapi/ptcap.h"
#include "util/array.h"
#include "util/error.h"
#include "util/lines.h"
#include "util/sysfile.h"

#define LAB_HINT "The lab emulates a CPU that has it: run tests/lab/run -- COMMAND from ptcap's source."

#define UBUNTU_KEY	"/var/lib/shim-signed/mok/MOK.der"
#define DKMS_KEY	"/var/lib/dkms/mok.pub"

static bool cpu_has(const char *flag)
{
	char *flags = sysfile_field("flags", "/proc/cpuinfo"), *rest = flags;
	bool found = false;

	while (rest && !found)
		found = !strcmp(strsep(&rest, " "), flag);
	free(flags);
	return found;
}

static int explain_cpu(void)
{
	char *vendor = sysfile_field("vendor_id", "/proc/cpuinfo");

	if (!vendor)
		fail(ENODEV, "cannot read /proc/cpuinfo\n  Mount /proc.");
	else if (strcmp(vendor, "GenuineIntel") != 0)
		fail(ENODEV, "this CPU is not Intel's (%s), so it has no Processor Trace\n  %s",
		     vendor, LAB_HINT);
	else if (cpu_has("hypervisor"))
		fail(ENODEV,
		     "this is a virtual machine, and its hypervisor hides Processor Trace\n"
		     "  Trace on the host, or on a bare-metal instance.\n  %s", LAB_HINT);
	else
		fail(ENODEV, "this CPU has no Processor Trace, which came with Broadwell\n  %s",
		     LAB_HINT);
	free(vendor);
	return -ENODEV;
}

static bool module_installed(const char *release)
{
	for_each_line(line, sysfile_open("/lib/modules/%s/modules.dep", release))
		if (strstr(line.text, "/" PTCAP_PMU_NAME ".ko"))
			return true;
	return false;
}

/* Depending on the distribution, Secure Boot turns on either sig_enforce or lockdown. */
static bool signatures_enforced(void)
{
	char *enforce = sysfile_line("/sys/module/module/parameters/sig_enforce");
	char *lockdown = sysfile_line("/sys/kernel/security/lockdown");
	bool enforced = (enforce && *enforce == 'Y') || (lockdown && !strstr(lockdown, "[none]"));

	free(lockdown);
	free(enforce);
	return enforced;
}

static int explain_unbuilt(const char *release)
{
	char *headers = xasprintf("/lib/modules/%s/build/Makefile", release);
	bool has_headers = !access(headers, F_OK);

	free(headers);
	if (access("/var/lib/dkms/" PTCAP_PMU_NAME, F_OK))
		return fail(ENODEV,
			    "the ptcap module is not installed for this kernel (%s)\n"
			    "  Install the package ptcap-dkms, or run 'sudo make install' in ptcap's source.\n"
			    "  In a container, load the module on the host.", release);
	if (!has_headers)
		return fail(ENODEV,
			    "the ptcap module is not built for this kernel, whose headers are missing\n"
			    "  Install the package linux-headers-%s, then run: sudo dkms autoinstall",
			    release);
	return fail(ENODEV,
		    "the ptcap module is not built for this kernel (%s)\n"
		    "  Run: sudo dkms autoinstall && sudo modprobe ptcap\n"
		    "  The module needs Linux 5.14 or later.", release);
}

static int explain_module(void)
{
	struct utsname kernel;

	uname(&kernel);
	if (!module_installed(kernel.release))
		return explain_unbuilt(kernel.release);
	if (signatures_enforced())
		return fail(ENODEV,
			    "the ptcap module is not loaded, and this kernel takes only signed modules (Secure Boot)\n"
			    "  Run: sudo modprobe ptcap\n"
			    "  If that is rejected, run 'sudo mokutil --import %s', reboot, and enrol the key.\n"
			    "  If 'sudo modinfo -F signer ptcap' prints nothing, the module is not signed:\n"
			    "  install openssl, and reinstall the module first.",
			    access(UBUNTU_KEY, F_OK) ? DKMS_KEY : UBUNTU_KEY);
	return fail(ENODEV, "the ptcap module is not loaded\n  Run: sudo modprobe ptcap");
}

int diagnose_pmu(const char *pmu)
{
	int type = pmu_type(pmu);

	if (type >= 0)
		return type;
	if (!cpu_has("intel_pt"))
		return explain_cpu();
	if (access("/sys/bus/event_source/devices", R_OK))
		return fail(ENODEV,
			    "cannot read /sys/bus/event_source/devices\n"
			    "  Mount /sys, and use a kernel with CONFIG_PERF_EVENTS.");
	if (pmu_type(BUILTIN_PMU_NAME) < 0)
		return fail(ENODEV,
			    "the CPU has Processor Trace, but the kernel did not take it at boot\n"
			    "  Firmware or a hardware debugger may be tracing: see 'sudo dmesg | grep -i intel_pt',\n"
			    "  and turn Processor Trace memory allocation off in the firmware's setup.");
	return explain_module();
}
