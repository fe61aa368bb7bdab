#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
# The module beside the built-in driver and other users, and being unloaded.
# shellcheck disable=SC2016 # the guest expands the scripts
load guest

# bats test_tags=kernels,profiles
@test "coexist: both drivers give the same verdicts" {
	guest driver verdicts intel_pt >theirs
	guest driver verdicts ptcap >ours
	diff theirs ours
	(($(grep -c ': ok$' ours) > 10 && $(grep -c ': EINVAL$' ours) > 100))
}

# bats test_tags=kernels,profiles,hybrid,models
@test "coexist: every sysfs file of intel_pt is there, with the same content" {
	local list='grep -r . caps format max_nonturbo_ratio tsc_art_ratio nr_addr_filters | sort'

	guest_sh "cd $PMU/../intel_pt; $list 2>/dev/null || true" >theirs
	guest_sh "cd $PMU; $list || true" >ours
	grep -q format/psb_period theirs
	run -0 comm -3 theirs ours
	[ "$(grep -oP '^\t\K[^:]*' <<<"$output" | xargs)" = "$(printf 'format/%s ' abs_head \
		call_stack capture hold_ms lossless psb_on_start skip_uprobes windowed | xargs)" ]
	[ "${#lines[@]}" = 8 ]
}

# bats test_tags=profiles
@test "coexist: ptcap's own options are checked" {
	local child=ok wrong=EINVAL

	[ "$LAB_CPU" != broadwell ] || child=EOPNOTSUPP wrong=EOPNOTSUPP
	run -0 guest driver option_verdicts
	diff - <(echo "$output") <<-END
		lossless on itself: $wrong
		lossless on a CPU: $wrong
		lossless on a child: $child
		lossless in the kernel: $wrong
	END
}

# bats test_tags=kernels,profiles,oldest
@test "coexist: while either driver has events the other gets EBUSY" {
	guest driver exclusion ptcap
	guest driver exclusion intel_pt
}

# bats test_tags=kernels,profiles,oldest
@test "coexist: alternating the drivers 100 times, with filters, gives exact counts from both" {
	guest driver alternate
	guest driver msrs_are_put_back
}

# bats test_tags=kernels,oldest
@test "coexist: an ordinary user has the same rights with both, at each perf_event_paranoid" {
	for pmu in ptcap intel_pt; do
		guest_sh "for level in -1 0 1 2 3; do
			echo \$level >/proc/sys/kernel/perf_event_paranoid
			as user1 driver rights $pmu | cut -d: -f2 | xargs echo \$level
		done" >$pmu
	done
	diff ptcap intel_pt
	own=ok
	! kernel_has_paranoid_3 || own=EACCES
	# Own process, root's process, a CPU, the kernel.
	diff - ptcap <<-END
		-1 ok EACCES ok ok
		0 ok EACCES ok ok
		1 ok EACCES EACCES ok
		2 ok EACCES EACCES EACCES
		3 $own EACCES EACCES EACCES
	END
}

# bats test_tags=kernels,oldest
@test "coexist: another process's verbs do not reach a capture" {
	guest driver verbs_stay_in_their_capture
}

# bats test_tags=kernels,oldest
@test "coexist: rmmod is refused while an event or a mapping lives" {
	guest driver unload
}

# bats test_tags=kernels,oldest
@test "coexist: a task that was traced outlives the module" {
	guest driver target_outlives_module
}

# bats test_tags=kernels,oldest
@test "coexist: a refused open leaves no per-task data on its target" {
	guest_sh 'echo 2 >/proc/sys/kernel/perf_event_paranoid; driver refused_target_stays_free
		driver refused_user_attaches_nothing'
}

# bats test_tags=kernels,oldest
@test "coexist: what a user pins is bounded, and their captures do not slow the verbs of others" {
	guest_sh 'echo 2 >/proc/sys/kernel/perf_event_paranoid; driver guarded_rings_are_bounded
		trap "labctl count off" EXIT
		count-driver ptcap
		driver notifying_ignores_other_captures'
}

@test "coexist: 100 cycles of load, trace and unload free all that they allocate" {
	guest_sh 'rmmod ptcap
		cp /opt/lab/stage/modules/$LAB_KERNEL/ptcap.ko /tmp
		cp /sys/devices/system/cpu/hotplug/states states.before
		cd /sys/kernel/tracing
		trap "echo 0 >events/kmem/enable; echo >trace" EXIT
		echo 16384 >buffer_size_kb
		echo global >trace_clock
		echo "call_site >= 0xffffffffa0000000" >events/kmem/kmalloc/filter
		# What waits for RCU is freed in whichever task is running then.
		echo "ptr != 0" >events/kmem/kfree/filter
		echo 1 | tee events/kmem/{kmalloc,kfree}/enable >/dev/null
		driver load_cycles ptcap /tmp/ptcap.ko
		echo 0 >events/kmem/enable
		cat trace >$OLDPWD/trace
		cmp /sys/devices/system/cpu/hotplug/states $OLDPWD/states.before
		! grep ptcap /proc/slabinfo'
	# The module's call sites are those that have no name any more.
	run -0 awk 'match($0, /ptr=[0-9a-f]+/) { ptr = substr($0, RSTART, RLENGTH) }
		/ kmalloc: call_site=0x/ { live[ptr] = $0; made++ } / kfree:/ { delete live[ptr] }
		END { for (ptr in live) print live[ptr]; print made + 0 }' trace
	[ "${#lines[@]}" = 1 ]
	((output >= 300))
}

# bats test_tags=kernels,oldest
@test "coexist: a loaded, idle module touches no MSR and has no hook on the switch path" {
	# Its NMI handler stays registered, so the watchdog would be counted.
	guest_sh 'trap "sysctl -q kernel.nmi_watchdog=1" EXIT
		sysctl -q kernel.nmi_watchdog=0
		driver child_inherits
		count-driver ptcap
		labctl stats >before
		counting threads >/dev/null
		labctl stats >after
		labctl count off'
	run -0 jq -cs 'map([.rtit_reads, .rtit_writes, .instructions]) | unique' before after
	[[ $output =~ ^\[\[[0-9]+,[0-9]+,0\]\]$ ]]
}
