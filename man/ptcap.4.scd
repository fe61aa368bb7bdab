PTCAP(4) "ptcap @VERSION@"

# NAME

ptcap - Intel Processor Trace driver with its own perf PMU

# SYNOPSIS

*modprobe ptcap*

*#include <ptcap.h>*

# DESCRIPTION

The module registers three PMUs under _/sys/bus/event_source/devices_. *ptcap*
traces, *ptcap_follow* traces the threads that the module picks, and
*ptcap_control* lets readers and BPF programs steer a trace. There
is no device node and there are no module parameters. Access follows
*CAP_PERFMON* and _/proc/sys/kernel/perf_event_paranoid_.

A program that uses the built-in *intel_pt* PMU through *perf_event_open*(2)
works after changing the PMU type, unless it uses AUX sampling or PEBS output.

While no event is open the module touches no MSR, and *intel_pt* works as usual.
While either driver has events, the other refuses with *EBUSY*.

The module needs Linux 5.14 or later on x86-64. On a CPU without Processor Trace
it does not load: *modprobe* reports *ENODEV*, and the kernel's log says why.
It has been tested on an emulated CPU, and not yet on silicon.

# TERMS

These have the bits of _attr.config_ and the meaning that they have for
*intel_pt*: *pt*, *branch*, *tsc*, *mtc*, *mtc_period*, *cyc*, *cyc_thresh*,
*psb_period*, *noretcomp*, *ptw*, *fup_on_ptw*, *pwr_evt*, *event* and *notnt*.
See *perf-intel-pt*(1). The PMU's _cpu_caps_ directory says which each CPU has.
An event that is not bound to one CPU can use only what all of them have.

The driver's own terms are in _attr.config1_:

*psb_on_start*
	Every start, by enable or by switch-in, begins with a PSB.

*abs_head*
	In overwrite mode _aux_head_ counts every byte written, and
	*PERF_RECORD_AUX* is logged only for gaps. In either mode, *read*(2) on the
	event brings _aux_head_ up to date.

*skip_uprobes*
	Keep the kernel's *[uprobes]* page out of the trace, where the CPU can.

*lossless*
	Hold a thread whose buffer is nearly full until the reader has made room.
	It needs a capture, user mode, and a per-task event with the right to signal
	the target or a following one with *CAP_KILL*. *GUARD_RING* extends it to the records that a decoder needs.

*hold_ms*
	How long *lossless* waits for the reader. 0 selects 10 seconds.

*windowed*
	Trace a thread only between its *ENTER* and *LEAVE* verbs. It needs a
	capture.

*call_stack*
	Keep each thread's LBR call stack across context switches. It needs a
	capture, Arch LBR and *CAP_PERFMON*.

The AUX area must have at least 8 KiB, 16 KiB with *lossless*, and 64 KiB with
*abs_head* in overwrite mode.

# CAPTURES

The trace and control events that one address space opens with the same non-zero
*capture* term (_attr.config2_) form a capture. Its trace events must agree on
_attr.config1_, and be all per-task, all CPU-wide, or all following.

A full buffer does not disable an event of a capture. The trace goes on, with a
PSB, at the next *WAKE* or context switch that finds room.

A *PERF_RECORD_AUX* with *PERF_AUX_FLAG_TRUNCATED* or *PERF_AUX_FLAG_PARTIAL*
reports a gap at the end of its data. *PTCAP_AUX_FLAG_FULL* and
*PTCAP_AUX_FLAG_ERROR* give the cause. *PERF_AUX_FLAG_PARTIAL* alone means that
the CPU was in VMX operation.

# FOLLOWING

A capture whose events are of *ptcap_follow* has one CPU-wide event on each CPU,
with the terms above. It traces the threads that *FOLLOW* names: a process with
its descendants, one thread, or a cgroup by its name. Such captures share CPUs
with each other and with per-task events. They and CPU-wide events of *ptcap*
refuse each other. Following needs *CAP_PERFMON*.

perf writes no switch records for these events. The module writes each switch to
a log that *LOG* gives it, with why the thread left, its system call, and who
displaced or woke it. _ptcap_follow.h_ describes the requests and the entries.

# VERBS

The *verb* term (_attr.config_) of a *ptcap_control* event is performed each
time that the event is read while it is active, by *read*(2) or by
*bpf_perf_event_read_value*(). The event's count is the result. A verb acts on
its own capture only. The names have the prefix *PTCAP_VERB\_*.

*TRACED*
	Return 1 if the capture has a trace event on this CPU now, or follows the
	current thread.

*FREEZE*, *THAW*
	Stop the trace on all CPUs and publish _aux_head_, or go on with a PSB.
	Return 1 if that changed anything.

*PAUSE*, *RESUME*
	Suspend or continue the trace on all CPUs, with no gap.

*ENTER*, *LEAVE*
	The current thread enters or has left a window.

*WAKE*
	_aux_tail_, or the _data_tail_ of a guarded ring, has moved: restart full
	buffers and release held threads.

*HELD_NS*
	Return the nanoseconds for which threads were held, summed over them.

*NEXT_FRAME*
	Return the next call site of the thread that froze a *call_stack* capture,
	innermost first, and 0 after the last. There are up to 32.

*MISSED_TASKS*
	Return how many threads went without per-task data for lack of memory.

*CLOCK*
	Return the time in perf's clock.

*GUARD_RING*
	This acts when the event is opened, and lasts as long as the
	capture. _attr.config1_ is the address at which the caller has
	mapped the ring of an event of one CPU. From then on *lossless* also holds
	a thread on that CPU while the ring's data area is more than half full. A
	capture can guard two rings for each CPU.

*MARK*, *UNMARK*
	*MARK* protects the trace of this moment from being overwritten, until
	*UNMARK*. Calls nest. It needs *abs_head* in overwrite mode: the capture
	freezes itself before a CPU has written another three quarters of its ring.
	*THAW* moves the mark to the present.

*FIRE*, *FIRE_LATER*
	For triggers: *FREEZE*, unless the capture is quiet. With *FIRE_LATER*, the
	trace goes on under a mark until a *FREEZE*, which then returns 0. Return 0
	if the hit was passed over, because the capture was quiet or frozen.

*QUIET*
	This acts when the event is opened. The capture is quiet until the time in
	_attr.config1_. With all bits set, hits are not even counted.

*PASSED_OVER*
	Return how many hits were passed over. Those that follow a freeze show after
	its thaw.

*STOPPED_AT*
	Return the time at which a mark froze the capture, or 0.

*FROZEN_AT*
	Return the time at which the present freeze began, whoever made it, or 0.

*WAIT*, *WAIT_UNTIMED*, *GO_ON*
	*WAIT* returns a ticket, counted from 1, and makes the current thread sleep
	before it returns to user mode. *GO_ON* number _n_ ends the sleep with
	ticket _n_, as do 2 seconds, a fatal signal, and closing a *GO_ON* event.
	After a time-out no thread waits until *GO_ON* has reached that ticket.
	*WAIT_UNTIMED* has no time-out. Both need *CAP_PERFMON* and *CAP_BPF*, and
	return 0 if the thread does not wait.

*PROBE*
	Acts when the event is opened. _config1_ points at a request to set uprobes
	that run a BPF program in the capture's processes, which _ptcap_probe.h_
	describes. It needs *CAP_PERFMON* and *CAP_BPF*, and root or
	*CAP_DAC_OVERRIDE*.

*FOLLOW*, *LOG*
	These act when the event is opened, on a capture that has following events.
	_attr.config1_ points at a request that adds threads, or a log.

*HOLDER*
	Return the process that traced the thread in _attr.config1_ when the event
	was opened, or 0.

*THREAD_FRAME*
	Return where a thread of a *call_stack* capture is in user mode, then each of
	its call sites, then 0. _attr.config1_ is the thread, whose stack is taken when
	the event is opened, or 0 for the current one.

# ERRORS

*perf_event_open*(2) fails with:

*EBUSY*
	*intel_pt* or another user has Processor Trace, or the thread is in another
	capture.

*EINVAL*
	A term is unknown, the CPU lacks it, or it does not fit the other terms.

*EOPNOTSUPP*
	The CPU or the kernel cannot provide *lossless* or *call_stack*.

*EFAULT*, *ENOSPC*
	For *GUARD_RING*: no such ring begins at the address, or its CPU has two
	guarded rings already.

*EDQUOT*
	The user has 64 captures that are *lossless* or guard a ring, and lacks
	*CAP_IPC_LOCK*.

*EACCES*, *EPERM*
	The caller lacks a right that is named above.

The module logs the reason for refusing a term at debug level:

```
echo 'module ptcap +p' >/proc/dynamic_debug/control
```

# FILES

_/sys/bus/event_source/devices/ptcap_
	_type_, _format_, _caps_, _stats_ and the clock ratios.

_/sys/bus/event_source/devices/ptcap_control_
	_type_, _format_, and in _caps_ the features that this machine offers.

_share/doc/ptcap/docs/sysfs-bus-event_source-devices-ptcap_
	Describes each of those files. It is below the installation's prefix.

# SEE ALSO

*ptcap*(1), *perf_event_open*(2), *perf-intel-pt*(1), *dkms*(8)
