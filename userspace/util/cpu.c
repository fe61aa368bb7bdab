// SPDX-License-Identifier: GPL-2.0
#include "util/cpu.h"

#include <cpuid.h>
#include <string.h>

#define CPUID_HYPERVISOR (1U << 31)

struct cpu_id cpu_identify(void)
{
	unsigned int vendor[3], eax, ebx, ecx, edx, family;
	struct cpu_id id;

	__cpuid(0, eax, vendor[0], vendor[2], vendor[1]);
	__cpuid(1, eax, ebx, ecx, edx);
	family = eax >> 8 & 0xf;
	id = (struct cpu_id){
		.family = family + (family == 0xf ? eax >> 20 & 0xff : 0),
		.model = (eax >> 4 & 0xf) | (family >= 6 ? eax >> 12 & 0xf0 : 0),
		.stepping = eax & 0xf,
		.virtual = ecx & CPUID_HYPERVISOR,
	};
	memcpy(id.vendor, vendor, sizeof(vendor));
	return id;
}
