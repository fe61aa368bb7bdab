/* SPDX-License-Identifier: GPL-2.0 */
/* One emulated CPU. Only its own thread changes it; reports read it from any. */
#ifndef MODEL_CPU_H
#define MODEL_CPU_H

#include "emulate.h"
#include "faults.h"
#include "flow.h"
#include "lbr.h"
#include "output.h"
#include "packet.h"
#include "pmi.h"
#include "pmu.h"
#include "profile.h"
#include "qemu.h"
#include "report.h"
#include "rtit.h"
#include "trace.h"

struct cpu {
	unsigned int index;
	const struct profile *profile;
	bool in_vmx;
	struct flow flow;
	struct emulation emulation;
	struct rtit rtit;
	struct trace trace;
	struct encoder encoder;
	struct output output;
	struct pmi pmi;
	struct pmu pmu;
	struct lbr lbr;
	struct faults faults;
	u64 stats[NR_STATS];
};

struct machine {
	struct profile kinds[MAX_KINDS];
	_Atomic bool pmu_probed;	/* the guest has written to a counter */
	u64 ram;
	struct cpu *cpus;
	unsigned int nr_cpus;
};

extern struct machine machine;

static inline bool fault_selected(const struct cpu *cpu, enum fault fault)
{
	unsigned int selected = faults_selected;

	return (selected & BIT(fault)) &&
	       (!(selected & BIT(FAULT_ATOMS_ONLY)) || cpu->profile->core_type == CORE_TYPE_ATOM);
}

bool machine_init(unsigned int nr_cpus, char **arguments, int count);
void machine_exit(void);
bool machine_has_ram(u64 address, u64 size);
void cpu_reset(struct cpu *cpu);

#endif
