// SPDX-License-Identifier: GPL-2.0
/* At reboot and kexec perf stops only CPU-wide events, so a per-task trace would run on. */
#include <linux/reboot.h>

#include "compat/compat.h"
#include "core/context.h"
#include "core/msrs.h"
#include "host/power.h"

/* Only the boot CPU is left by now, with interrupts off. The others went by hotplug. */
static int pt_power_suspend(PT_SYSCORE_ARGS)
{
	struct pt *pt = this_cpu_ptr(&pt_cpu);

	if (pt->state == PT_CPU_OURS) {
		WRITE_ONCE(pt->state, PT_CPU_SUSPENDED);
		pt_request(PT_REQUEST_UPDATE);
	}
	return 0;
}

static void pt_power_resume(PT_SYSCORE_ARGS)
{
	struct pt *pt = this_cpu_ptr(&pt_cpu);

	if (pt->state == PT_CPU_SUSPENDED) {
		pt_msrs_reload(pt);
		pt->psb_due = true;
		/* An NMI may start the trace as soon as it sees the new state. */
		barrier();
		WRITE_ONCE(pt->state, PT_CPU_OURS);
		pt_request(PT_REQUEST_UPDATE);
	}
}

PT_DEFINE_SYSCORE(pt_syscore, .suspend = pt_power_suspend, .resume = pt_power_resume);

static void pt_shutdown_cpu(void *unused)
{
	pt_shutdown();
}

static int pt_reboot(struct notifier_block *block, unsigned long action, void *data)
{
	on_each_cpu(pt_shutdown_cpu, NULL, true);
	return NOTIFY_DONE;
}

/* The other CPUs have been halted already, and answer no interrupt. */
static int pt_panic(struct notifier_block *block, unsigned long action, void *data)
{
	pt_shutdown();
	return NOTIFY_DONE;
}

static struct notifier_block pt_reboot_notifier = { .notifier_call = pt_reboot };
static struct notifier_block pt_panic_notifier = {
	.notifier_call = pt_panic,
	.priority = INT_MAX,
};

void pt_power_init(void)
{
	register_syscore(&pt_syscore);
	register_reboot_notifier(&pt_reboot_notifier);
	atomic_notifier_chain_register(&panic_notifier_list, &pt_panic_notifier);
}

void pt_power_exit(void)
{
	atomic_notifier_chain_unregister(&panic_notifier_list, &pt_panic_notifier);
	unregister_reboot_notifier(&pt_reboot_notifier);
	unregister_syscore(&pt_syscore);
}
