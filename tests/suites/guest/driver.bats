#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
# The module's buffers, filters and pauses, through tests/suites/driver.
# shellcheck disable=SC2016 # the guest expands the scripts
load guest

# usage: misbehaving SPEC CASE [PMU]
misbehaving() {
	guest_sh "trap 'labctl misbehave none' EXIT; labctl misbehave $1; driver ${*:2}"
}

# bats test_tags=kernels,profiles,oldest,rt
@test "driver: a trace twenty times its buffer decodes to the calls made" {
	run -0 guest driver wrap
	[ "$LAB_CPU" = broadwell ] || [ "$output" = $'gaps 0\noverflows 0' ]
}

# bats test_tags=profiles
@test "driver: with every fault at once, each piece decodes and each loss is reported" {
	run -0 misbehaving all:3 wrap
	[[ $output == *'gaps '[1-9]*'overflows '[1-9]* ]]
}

# bats test_tags=kernels,oldest
@test "driver: a buffer that goes from empty to full is reported whole, and not overwritten" {
	guest driver empty_to_full
}

# bats test_tags=kernels,profiles,oldest
@test "driver: a capture's full buffer goes on at WAKE, with a PSB" {
	guest driver full_capture_goes_on_at_wake
}

@test "driver: a ring of several tables loses no byte" {
	guest driver many_tables
}

@test "driver: tables above 4 GiB work" {
	guest driver pages_above_4g
}

# bats test_tags=kernels,profiles,oldest
@test "driver: a snapshot's head is an offset, or with abs_head every byte written" {
	guest driver snapshot
	guest driver absolute_head
}

@test "driver: abs_head counts laps though PMIs are late and merge" {
	misbehaving skid+late-pmi+nmi:5 absolute_head
}

# bats test_tags=kernels,profiles,oldest
@test "driver: psb_on_start begins every run and every switch-in with a PSB" {
	guest driver psb_on_start
}

# bats test_tags=kernels,oldest
@test "driver: without it, a switch costs no PSB and no ITRACE_START" {
	guest driver switches_cost_no_psb
	guest driver child_inherits
}

# bats test_tags=kernels,oldest
@test "driver: an event can be enabled before its buffer is mapped, and after it is gone" {
	guest driver enabled_before_mapped
}

# bats test_tags=kernels,oldest
@test "driver: an NMI at any step of a start or stop, or a PMI after it, changes nothing" {
	misbehaving late-pmi+nmi:9 start_and_stop
}

# bats test_tags=kernels,oldest
@test "driver: PMIs are served with and without the NMI watchdog" {
	for watchdog in 0 1; do
		guest sysctl -q kernel.nmi_watchdog=$watchdog
		run -0 guest driver wrap
		[ "$output" = $'gaps 0\noverflows 0' ]
	done
}

# The "h" among the flags of an entry says that it was made in an interrupt.
# bats test_tags=kernels
@test "driver: a hardware error is a gap and is logged by an interrupt; stale status bits are not" {
	run -0 guest_sh 'cd /sys/kernel/tracing
		trap "echo 0 >events/printk/console/enable; echo >trace" EXIT
		echo 1 >events/printk/console/enable
		driver hardware_error
		grep "trace error on CPU 0" trace'
	[[ $output =~ \]\ d.[hH] || $LAB_KERNEL = *rt ]]
	guest driver stale_status
}

# bats test_tags=kernels,oldest
@test "driver: filters on files, files mapped later, children and the kernel" {
	guest_sh 'for pmu in ptcap intel_pt; do
		driver every_range $pmu
		driver filter_changes_while_tracing $pmu
		driver child_keeps_filter $pmu
		driver file_mapped_later $pmu
	done'
	guest_sh 'driver kernel_filter ptcap $(grep -m1 -w __x64_sys_getppid /proc/kallsyms)'
}

# bats test_tags=slow
@test "driver: all four ranges work, and no more, whatever CPUID says" {
	run -0 lab_run --cpu ranges7 -- driver every_range
	[ "$output" = 4 ]
	run -0 lab_run --cpu ranges4 -- driver every_range
	[ "$output" = 4 ]
}

@test "driver: a stop range ends the trace in either mode, until the next start" {
	guest driver stop_range
}

# bats test_tags=kernels,profiles,oldest,rt
@test "driver: pause, resume, freeze and thaw" {
	guest driver pause_verbs
	guest driver freeze_verbs
}

@test "driver: NMIs and late PMIs do not restart a paused trace" {
	misbehaving late-pmi+nmi:2 pause_verbs
}

# bats test_tags=kernels,oldest
@test "driver: aux_action pauses and resumes, on the kernels where it does for intel_pt" {
	local ids='$(cat /sys/kernel/tracing/events/syscalls/sys_enter_{getppid,getpgrp}/id)'

	run guest_sh "driver aux_action intel_pt $ids"
	[ "$status" = 0 ] || [[ $LAB_KERNEL =~ ^(5.10|6.1|6.12)$ && $output == *'Invalid argument' ]]
	run "-$status" guest_sh "driver aux_action ptcap $ids"
	((status == 0)) || skip "this kernel has no aux_action, and both drivers refuse it"
}

@test "driver: a throttled group stops and starts the trace cleanly" {
	run -0 guest_sh 'trap "sysctl -q kernel.perf_event_max_sample_rate=100000" EXIT
		sysctl -q kernel.perf_event_max_sample_rate=250
		driver throttled_group'
	((output > 0))
}

# On PREEMPT_RT the irq_work thread would preempt an ordinary one after every PMI.
# bats test_tags=kernels,oldest
@test "driver: a switch and a PMI each take two RTIT writes and two reads" {
	run -0 guest_sh 'driver switch_cost ptcap 1024 0; chrt -f 50 driver pmi_cost ptcap 256 8192'
	[[ ${lines[0]} == '2 2 '* && ${lines[1]} == '2 2 '* ]]
}

# Not so on 6.1 and 6.12: see docs/developers/performance.md.
@test "driver: a switch runs fewer instructions than in intel_pt" {
	[ "$LAB_KERNEL" != debug ] || skip "it would count the sanitizers' instructions"
	run -0 guest_sh 'for pmu in ptcap intel_pt; do
			count-driver $pmu
			driver switch_cost $pmu 1024 0
		done
		labctl count off'
	((0 < ${lines[0]##* } && ${lines[0]##* } < ${lines[1]##* }))
}
