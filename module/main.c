// SPDX-License-Identifier: GPL-2.0
/* ptcap, an Intel Processor Trace driver: the order of loading and unloading. */
#include <linux/module.h>
#include <linux/rcupdate.h>

#include "core/capture.h"
#include "core/context.h"
#include "core/errors.h"
#include "core/notify.h"
#include "follow/follow.h"
#include "host/claim.h"
#include "host/power.h"
#include "hw/caps.h"
#include "perf/pmu.h"
#include "probe/probe.h"
#include "task/hold.h"
#include "task/hooks.h"
#include "task/reserve.h"

static int __init ptcap_init(void)
{
	int err;

	err = pt_caps_init();
	if (err)
		return err;
	err = pt_reserve_init();
	if (err)
		goto exit_caps;
	err = pt_capture_init();
	if (err)
		goto exit_reserve;
	err = pt_nmi_init();
	if (err)
		goto exit_capture;
	pt_errors_init();
	pt_notify_init();
	pt_hold_init();
	pt_power_init();

	/* The control PMU comes first: its device leads pt_claim_init() to the intel_pt PMU. */
	err = pt_control_pmu_register();
	if (err)
		goto exit_power;
	err = pt_claim_init();
	if (err)
		goto unregister_control;
	err = pt_follow_init();
	if (err)
		goto unregister_control;
	err = pt_pmu_register();
	if (err)
		goto exit_follow;
	return 0;

exit_follow:
	pt_follow_exit();
unregister_control:
	pt_control_pmu_unregister();
	pt_probe_exit();
exit_power:
	pt_power_exit();
	pt_hooks_exit();
	pt_hold_exit();
	pt_errors_exit();
	pt_nmi_exit();
exit_capture:
	pt_capture_exit();
exit_reserve:
	pt_reserve_exit();
exit_caps:
	pt_caps_exit();
	return err;
}

static void __exit ptcap_exit(void)
{
	pt_pmu_unregister();
	pt_follow_exit();
	pt_claim_exit();
	pt_control_pmu_unregister();
	pt_probe_exit();
	pt_power_exit();
	pt_hooks_exit();
	pt_hold_exit();
	pt_errors_exit();
	pt_nmi_exit();
	pt_capture_exit();
	pt_reserve_exit();
	pt_caps_exit();
	/* pt_buffer_free_aux() calls module_put(), so a task may still be returning from it. */
	synchronize_rcu_tasks();
}

module_init(ptcap_init);
module_exit(ptcap_exit);

MODULE_DESCRIPTION("Intel Processor Trace capture");
MODULE_LICENSE("GPL");
MODULE_VERSION(PTCAP_VERSION);
