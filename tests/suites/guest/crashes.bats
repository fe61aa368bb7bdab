#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
# --trigger crash on programs that handle their faults. The workload prints the faulting thread.
# shellcheck disable=SC2016,SC2154 # the guest expands the scripts; bats sets $stderr
load guest
load counts
load triggers

# usage: assert_reaches_fault TID
assert_reaches_fault() {
	[ "$(snapshots '"\(.trigger) \(.tid) \(.signal_name) \(.fault_address)"')" = \
		"crash $1 SIGSEGV 0x10" ]
	perf script -i perf.data --itrace=b -F ip,addr,sym >branches
	grep -E ' accomplice => .* culprit$' branches
}

# usage: check_crash MODE STATUS [OPTION...]
check_crash() {
	run "-$2" --separate-stderr guest ptcap snapshot --trigger crash --buffer 64K \
		--max-snapshots 0 "${@:3}" -- crashing "$1"
	assert_reaches_fault "$output"
	diff /dev/null <(decode_errors perf.data)
}

# bats test_tags=kernels
@test "crash reaches the fault, with its stack, though a long handler runs and raises it again" {
	check_crash raise 139 --call-stack
	[ "$(snapshots '.call_stack[:4] | join(" ")')" = 'culprit accomplice run_raise main' ]
}

# bats test_tags=slow
@test "crash reaches the fault if the handler returns to it, aborts, exits or kills the process" {
	check_crash again 139
	check_crash abort 134
	check_crash exit 11
	check_crash kill 139
}

# bats test_tags=kernels
@test "crash passes over faults that the program recovers from" {
	guest ptcap snapshot --trigger crash --buffer 64K -- crashing recover
	[ "$(snapshots .trigger)" = exit ]
	# The trace has gone on to the end.
	[ "$(decoded_counts perf.data perf '^exit_from')" = 'exit_from_deep_down 1' ]
}

# bats test_tags=slow
@test "crash still fires after those, and they have not used up the snapshot" {
	run -139 --separate-stderr guest_sh '
		ptcap snapshot --trigger crash --buffer 64K -- crashing late & reader=$!
		await test -e waiting
		# The count of bytes grows again once the reader has let the trace go on.
		bytes=$(<'"$PMU"'/stats/bytes)
		goes_on() { (($(<'"$PMU"'/stats/bytes) > bytes)); }
		await goes_on
		: >go
		wait $reader'
	assert_reaches_fault "$output"
}

@test "a trace that stopped for an earlier fault, with the reader away, has a gap up to the crash" {
	run -139 guest_sh '
		ptcap snapshot --trigger crash --buffer 64K -- crashing unseen >tid & reader=$!
		await test -e waiting
		kill -STOP $reader
		: >go
		await test -s tid
		await grep -q "^State:.Z" "/proc/$(<tid)/status"
		kill -CONT $reader
		wait $reader'
	ptcap info --json perf.data | jq -e '.snapshots[0].time as $crash |
		any(.gaps[]; .cause == "frozen" and .time + .duration_ns == $crash)'
}
