#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
# ptcap check on machines that have PT, and its self-test on a CPU that works and one that does not.
# shellcheck disable=SC2016 # the guest expands the scripts
load guest

teardown() {
	guest_sh "rm -f /dev/shm/ready; labctl misbehave ${LAB_MISBEHAVE:-none}"
	[ "$LAB_CPU" != broadwell ] || guest labctl vmx off
}

# usage: report_is FILTER
report_is() {
	jq -e "$1" <<<"$output"
}

unavailable() {
	jq -r '[.features | to_entries[] | select(.value.available | not).key] | join(" ")' <<<"$output"
}

# usage: stages RESULT
stages() {
	jq -r --arg result "$1" '[.self_test | to_entries[] | select(.value.result == $result).key] |
		join(" ")' <<<"$output"
}

# usage: check_as_user PARANOID [COMMAND]
check_as_user() {
	guest_sh "echo $1 >/proc/sys/kernel/perf_event_paranoid; ${2-:}; as user1 ptcap check --json"
}

# bats test_tags=kernels,profiles
@test "check: root can record, with the features that the CPU has" {
	run -0 guest ptcap check --json
	report_is '.can_record and .cause == null and .largest_buffer == null'
	case $LAB_CPU in
	skylake) [ "$(unavailable)" = 'ptwrite call-stacks' ] ;;
	broadwell) [ "$(unavailable)" = 'filters timing ptwrite lossless call-stacks' ] ;;
	*) [ "$(unavailable)" = '' ] ;;
	esac
	report_is 'all(.features[]; .available or (.cause | length > 0) and (.remedy | length > 0))'
}

@test "check: a guest without PT is pointed to the lab, by check and by record" {
	run -0 lab_run --cpu none -- sh -c 'ptcap check; echo "check $?"; ptcap record true; echo "record $?"'
	[ "$(grep -c 'hypervisor hides Processor Trace' <<<"$output")" = 2 ]
	[[ $output == *tests/lab/run* && $output == *'check 1'* && $output == *'record 125'* ]]
}

@test "check: without the module it fails, and says so" {
	run -1 guest_sh 'rmmod ptcap; ptcap check'
	[[ $output == *'module not loaded'*'cannot record: the ptcap module is not'* ]]
}

# bats test_tags=kernels
@test "check: each level of perf_event_paranoid is named with the one that would do" {
	if kernel_has_paranoid_3; then
		run -1 check_as_user 3
		report_is '(.cause | contains("paranoid is 3")) and (.remedy | endswith("paranoid=2"))'
	else
		run -0 check_as_user 3
	fi
	run -0 check_as_user 2
	[ "$(unavailable)" = 'kernel whole-cpus triggers call-stacks' ]
	report_is '.features | (.kernel.remedy | endswith("paranoid=1")) and
		(."whole-cpus".remedy | endswith("paranoid=0")) and
		(.triggers.cause | contains("CAP_BPF")) and (."call-stacks".cause | contains("CAP_PERFMON"))'
	run -0 check_as_user 0
	[ "$(unavailable)" = 'kernel triggers call-stacks' ]
	report_is '.features.kernel.cause | contains("/proc/kcore")'
}

@test "check: with CAP_BPF and CAP_PERFMON, an ordinary user has triggers and call stacks" {
	run -0 guest_sh 'echo 2 >/proc/sys/kernel/perf_event_paranoid
		as user1 --inh-caps +bpf,+perfmon --ambient-caps +bpf,+perfmon ptcap check --json'
	[ "$(unavailable)" = kernel ]
}

# bats test_tags=kernels
@test "check: the largest buffer is the largest that record can lock" {
	local largest

	run -0 check_as_user 2 'ulimit -l 3000'
	largest=$(jq .largest_buffer <<<"$output")
	guest_sh "ulimit -l 3000; as user1 ptcap record -N -o fits.data --buffer $largest true"
	run -125 guest_sh "ulimit -l 3000; as user1 ptcap record -N --buffer $((2 * largest)) true"
	[[ $output == *'may lock in memory'*"--buffer $((largest / 1024))K"* ]]
}

@test "check: the user's other traces count against the budget, down to nothing" {
	local alone

	run -0 check_as_user 2 'ulimit -l 0'
	alone=$(jq .largest_buffer <<<"$output")
	((alone > 0))
	run -1 check_as_user 2 '
		as user1 ptcap record -N --buffer 1M --ready-fd 3 sleep 1000 3>/dev/shm/ready &>log &
		await test -s /dev/shm/ready; ulimit -l 0'
	report_is '(.cause | contains("may lock in memory")) and (.remedy | contains("ulimit -l"))'
}

@test "check: the process that holds PT is named to those who can see it" {
	guest_sh 'ptcap record -N -e intel_pt//u --ready-fd 3 sleep 1000 3>/dev/shm/ready &>log &
		echo $! >pid; await test -s /dev/shm/ready'
	run -1 guest ptcap check
	[[ $output == *"Processor Trace is held by ptcap (PID $(<pid))"* ]]
	run -1 check_as_user 2
	report_is '(.cause | contains("this user cannot see")) and (.remedy | contains("sudo ptcap check"))'
}

# bats test_tags=profiles
@test "check: VMX operation is the cause on a CPU that cannot trace in it" {
	if [ "$LAB_CPU" != broadwell ]; then
		[ "$(guest cat "${PMU}_control/caps/trace_in_vmx")" = 1 ]
		return
	fi
	run -1 guest_sh 'labctl vmx on; ptcap check'
	[[ $output == *'cannot trace in VMX operation'*'Stop all virtual machines'* ]]
	guest_sh 'labctl vmx off; ptcap check'
}

# bats test_tags=kernels,profiles
@test "self-test: it passes for an ordinary user, and finds every call that it should" {
	run -0 guest_sh 'echo 2 >/proc/sys/kernel/perf_event_paranoid
		as user1 ptcap check --self-test --json'
	[ "$(stages failed)" = '' ]
	report_is '.self_test | all(.streaming, .migration, ."full-buffer", .wrapping, .snapshots,
		.timestamps, .skid, .speed; .result == "passed")'
	report_is '.self_test | all(.kernel, .trigger, .window; .result == "skipped" and .remedy)'
	report_is '.self_test | all(.streaming, .migration, .snapshots, .filter; .decoded == .calls) and
		all(."full-buffer", .wrapping; .decoded > 0 and .decoded < .calls) and
		.streaming.bytes > 3 * 32768 and .snapshots.bytes > 65536'
	if [ "$LAB_CPU" = broadwell ]; then
		report_is '.self_test.filter.result == "unsupported"'
	else
		report_is '.self_test.filter | .result == "passed" and .calls > 0'
	fi
}

# bats test_tags=profiles
@test "self-test: it passes on a CPU that overflows, and whose PMIs are late or stray" {
	run -0 guest_sh 'labctl misbehave skid+late-pmi+nmi+overflow:3
		echo 1 >/proc/sys/kernel/perf_event_paranoid; as user1 ptcap check --self-test'
	[[ $output == CPU:*family\ 6*Kernel:*'overflows '[1-9]*'with '[1-9]*' overflows per MB'*'The self-test passed.' ]]
}

# bats test_tags=hybrid,models
@test "self-test: root's covers every feature on each kind of core, and measures" {
	local lacking=()

	cpu_has ip_filtering || lacking+=(filter)
	cpu_has topa_multiple_entries || lacking+=(lossless)
	# The core PMU of Linux 7.3 does not know Bartlett Lake, and so keeps its LBR from PT.
	if ! cpu_has_arch_lbr || [ "$LAB_CPU" = 215 ]; then
		lacking+=(call-stack)
	fi
	run -0 guest ptcap check --save report --json
	[ ! -e report ]
	report_is "(.cores | length) == $(kinds_of_core)"
	[ "$(stages unsupported)" = "${lacking[*]}" ]
	report_is "all(.cores[].self_test; map(select(.result == \"passed\" and .decoded > 0)) |
		length == 14 - ${#lacking[@]})"
	report_is 'all(.cores[].measurements; .pmi_skid_bytes >= 0 and .pmi_skid_percent < 50 and
		.overflows_per_mb == 0 and .trace_mb_per_second > 0 and .slowdown > 1)'
}

@test "self-test: each stage fails on a CPU that corrupts or drops trace" {
	for fault in corrupt drop; do
		run -1 guest_sh "labctl misbehave $fault:1; echo 1 >/proc/sys/kernel/perf_event_paranoid
			as user1 ptcap check --self-test --json"
		report_is .can_record
		[ "$(stages passed)" = '' ]
		[ "$(stages skipped)" = 'trigger window call-stack' ]
	done
}

@test "self-test: a fault fails the stages that depend on it, and the report has nothing private" {
	run -1 guest_sh 'labctl misbehave no-kernel+fast-mtc+lbr-miss:1
		ptcap check --save report --json'
	[ "$(stages failed)" = 'kernel timestamps call-stack' ]

	[ "$(stat -c %a report)" = 600 ]
	jq -e '(.cpu | contains("microcode")) and (.cores[0].cpuid."14.0" | length == 35) and
		(.cores[0].self_test | .kernel.result == "failed" and .kernel.trace == null and
			.streaming.trace == null and (.timestamps.cause | contains("too late")))' report
	jq -r .cores[0].self_test.timestamps.trace report | perl -ne 'chomp; print pack "H*", $_' >raw
	[[ $(od -An -tx1 -N4 raw) == ' 02 82 02 82' && $(stat -c %s raw) -gt 20000 ]]
	run -1 grep -E '/[a-z]+/|root|PID|0xffff' report
}

# bats test_tags=slow
@test "self-test: root's stages fail too on a CPU that drops trace" {
	run -1 guest_sh 'labctl misbehave drop:2; ptcap check --self-test --json'
	report_is 'all(.self_test[]; .result == "failed" and .bytes > 0)'
}

# bats test_tags=slow
@test "self-test: a PMI beyond the margin fails lossless and skid, on the cores that have it" {
	run -1 lab_run --cpu 151 --misbehave long-skid+atoms-only -- ptcap check --self-test --json
	[[ $(stages failed) == *lossless*skid* ]]
	report_is '.cores | map(.kind) == ["P-core", "E-core"] and
		all(.[0].self_test[]; .result == "passed") and .[1].measurements.pmi_skid_percent > 100'
}

@test "self-test: it fails on a CPU that reports errors" {
	run -1 guest_sh 'labctl misbehave error:1; echo 2 >/proc/sys/kernel/perf_event_paranoid
		as user1 ptcap check --self-test'
	[[ $output == *FAILED*'the CPU reported an error'*'Please report it'* ]]
}
