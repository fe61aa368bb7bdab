#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
# The module when the machine changes under it. The model fails a run in which TraceEn
# outlives a reset, or trace goes where it should not.
# shellcheck disable=SC2016 # the guest expands the scripts
load guest

# bats test_tags=kernels,oldest,rt
@test "machine: a trace survives CPU hotplug, and the claim comes back with the CPU" {
	guest_sh 'trap "labctl misbehave none" EXIT
		labctl misbehave lose-msrs
		driver hotplug
		driver hotplug_cpu_wide
		driver every_range intel_pt'
}

# The spinner is still there at the end, so nothing has waited for it to leave CPU 1. It would
# starve the disk's worker there, so a run without it first brings the files into memory.
# A starved ksoftirqd before Linux 6.5, and rcuc or ktimers on PREEMPT_RT, stalls RCU for the whole
# machine, and with it any use of perf. So those threads go first.
# bats test_tags=kernels
@test "machine: a real-time spinner on another CPU delays neither modprobe nor a capture" {
	guest_sh 'use() { modprobe ptcap && ptcap record -C 0 -- true && ptcap snapshot --call-stack -- true; }
		taskset -pc 0 $BASHPID >/dev/null
		rmmod ptcap && use && rmmod ptcap
		runtime=$(</proc/sys/kernel/sched_rt_runtime_us)
		undo="echo $runtime >/proc/sys/kernel/sched_rt_runtime_us"
		for pid in $(pgrep -x "(ksoftirqd|rcuc|ktimers)/1"); do
			read -r priority policy < <(cut -d " " -f 40,41 /proc/$pid/stat)
			undo+="; chrt $( ((policy)) && echo -f || echo -o) -p $priority $pid"
			chrt -fp 51 $pid
		done
		trap "$undo" EXIT
		echo -1 >/proc/sys/kernel/sched_rt_runtime_us
		timeout 30 taskset -c 1 chrt -f 50 sh -c ": >/tmp/spinning; while :; do :; done" &
		until [ -e /tmp/spinning ]; do :; done
		use
		kill $!'
}

# bats test_tags=profiles
@test "machine: VMX operation is a gap on the CPUs that cannot trace in it" {
	run -0 guest cat "$PMU"_control/caps/trace_in_vmx
	if [ "$LAB_CPU" = broadwell ]; then
		[ "$output" = 0 ]
		guest driver vmx
		guest_sh 'trap "labctl misbehave none" EXIT
			labctl misbehave skid+late-pmi+nmi:4
			driver vmx_races_with_pmi'
	else
		[ "$output" = 1 ]
	fi
}

# The shared directories do not survive a suspend, so the guest reports and ends by itself.
# bats test_tags=slow
@test "machine: a trace survives a suspend that loses the MSRs" {
	run -0 lab_run --misbehave lose-msrs --console console -- sh -c '
		cp /opt/lab/stage/bin/driver /tmp && cd /tmp && PATH=/usr/bin
		./driver suspend 2>/dev/kmsg && ./driver every_range intel_pt >/dev/null 2>/dev/kmsg
		echo $? >/dev/ttyS1
		busybox reboot -n -f' || { tail console && false; }
}

# bats test_tags=slow,kernels
@test "machine: after a suspend, a trigger and a window go on on every CPU" {
	cp "$BATS_TEST_DIRNAME/through-suspend" .
	run -0 lab_run --misbehave lose-msrs --console console -- sh -c '
		cp through-suspend /opt/lab/stage/bin/ptcap /opt/lab/stage/bin/stepping /tmp
		cd /tmp && PATH=/usr/bin
		./through-suspend >/dev/kmsg 2>&1
		echo $? >/dev/ttyS1
		busybox reboot -n -f' || { tail console && false; }
	diff <(grep -ao 'after the suspend: [[:print:]]*' console) \
		<(printf 'after the suspend: %s\n' '1 notice, 1 endless gap' \
			'CPU '{0,1}', complete true: counted_inside counted_inside')
}

# bats test_tags=slow
@test "machine: no trace runs into a kexec'd kernel, or into a reboot" {
	cp "/opt/lab/kernels/$LAB_KERNEL"/{vmlinuz,initramfs} .
	run -0 lab_run --stats stats -- sh -ec '
		if [ -e first ]; then
			cp first second
			echo 0 >/dev/ttyS1
			driver reboot
		fi
		touch first
		kexec -l vmlinuz --reuse-cmdline --initrd initramfs
		driver kexec' </dev/null
	# The second kernel's intel_pt, and so the module, would be missing after a TraceEn at boot.
	[ -e second ]
	jq -e '.bytes > 0 and .violations == 0' stats
}

@test "machine: a panic stops the trace" {
	run -125 lab_run --stats stats -- driver panic
	[[ $output == *'Kernel panic'* ]]
	jq -e '.bytes > 0 and .violations == 0' stats
}

@test "machine: without PT the module refuses to load, and says why in one line" {
	run -0 lab_run --cpu none -- sh -c 'modprobe ptcap 2>&1; dmesg | grep -v taint | grep ptcap'
	[[ ${lines[0]} == *'No such device' ]]
	[ "$(grep -c '^\[.*ptcap: no Intel Processor Trace: the hypervisor' <<<"$output")" = 1 ]
	[ "$(grep -c '^\[' <<<"$output")" = 1 ]
}
