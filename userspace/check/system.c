// SPDX-License-Identifier: GPL-2.0
#include "check/system.h"

#include <cpuid.h>
#include <intel-pt.h>
#include <stdlib.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "uapi/ptcap.h"
#include "util/array.h"
#include "util/cpu.h"
#include "util/sysfile.h"

#define CPUID_PT_LEAF 0x14

static char *describe_cpu(void)
{
	char *name = sysfile_field("model name", "/proc/cpuinfo");
	char *microcode = sysfile_field("microcode", "/proc/cpuinfo");
	struct cpu_id id = cpu_identify();
	char *text = xasprintf("%s (family %u, model %u, stepping %u, microcode %s), %ld online%s",
			       name ?: "unknown", id.family, id.model, id.stepping,
			       microcode ?: "unknown", sysconf(_SC_NPROCESSORS_ONLN),
			       id.virtual ? ", virtual" : "");

	free(microcode);
	free(name);
	return text;
}

static char *describe_pt(void)
{
	unsigned int max_subleaf = 0, ebx = 0, ecx = 0, edx, eax1 = 0, ebx1 = 0, ecx1;

	__get_cpuid_count(CPUID_PT_LEAF, 0, &max_subleaf, &ebx, &ecx, &edx);
	if (!ecx)
		return xstrdup("none");
	if (max_subleaf)
		__get_cpuid_count(CPUID_PT_LEAF, 1, &eax1, &ebx1, &ecx1, &edx);
	return xasprintf("CPUID 14H.0 ebx %#x ecx %#x, 14H.1 eax %#x ebx %#x", ebx, ecx, eax1, ebx1);
}

static char *describe_kernel(void)
{
	struct utsname kernel;

	uname(&kernel);
	return xasprintf("%s %s", kernel.release, kernel.version);
}

static char *describe_versions(void)
{
	char *module = sysfile_line("/sys/module/" PTCAP_PMU_NAME "/version");
	struct pt_version libipt = pt_library_version();
	char *text = xasprintf("reader %s, module %s, libipt %u.%u.%u", PTCAP_VERSION,
			       module ?: "not loaded", libipt.major, libipt.minor, libipt.patch);

	free(module);
	return text;
}

char *system_describe(enum system_fact fact)
{
	static char *(*const describe[NR_SYSTEM_FACTS])(void) = {
		[SYSTEM_CPU] = describe_cpu,
		[SYSTEM_PT] = describe_pt,
		[SYSTEM_KERNEL] = describe_kernel,
		[SYSTEM_VERSIONS] = describe_versions,
	};

	return describe[fact]();
}
