#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
# ptcap record --lossless.
# shellcheck disable=SC2016,SC2154 # the guest expands the scripts; bats sets $stderr
load capture

# bats test_tags=kernels,profiles,oldest,rt
@test "lossless: every call of 8 threads gets through 64 KiB, without privilege" {
	run --separate-stderr guest_sh 'echo 2 >/proc/sys/kernel/perf_event_paranoid
		as user1 ptcap record --lossless --strict --buffer 64K -- pacing threads 8 25000'
	if [ "$LAB_CPU" = broadwell ]; then
		[ "$status" = 125 ]
		[[ $stderr == *ToPA* ]]
		return
	fi
	[ "$status" = 0 ]
	[[ $stderr =~ 0\ gaps,\ threads\ held\ for\ [0-9.]+\ s ]]
	decode_with_binaries_of user1
	assert_exact_counts perf.data <(echo "$output")
}

@test "lossless: eight CPUs are drained side by side" {
	lab_run --smp 8 -- ptcap record --lossless --strict --buffer 64K -- \
		pacing threads 16 25000 >counts </dev/null
	decode_with_binaries_in .debug
	assert_exact_counts perf.data counts
	info perf.data '[.streams[] | select(.bytes > 65536)] | length > 2'
}

# bats test_tags=kernels,oldest
@test "lossless: an output that stalls for 2 s costs time and no trace" {
	guest_sh 'mkfifo slow
		{ dd bs=1K count=64 iflag=fullblock status=none; sleep 2; cat; } <slow >perf.data &
		ptcap record --lossless --buffer 64K -o slow -- counting indirect 100000 >counts 2>log
		wait'
	assert_exact_counts perf.data counts
	info perf.data '.gaps == []'
	grep -E 'held for ([1-9]|[0-9]{2,})\.[0-9]+ s' log
}

# bats test_tags=misbehave
@test "lossless: 16 KiB is enough, and a gap of the hardware's is still reported" {
	run guest_sh 'taskset 2 ptcap record --lossless --buffer 16K -- counting indirect 60000'
	if [ "$LAB_CPU" = broadwell ]; then
		[ "$status" = 125 ]
		return
	fi
	[ "$status" = 0 ]
	run -0 stretches perf.data 60000
	info perf.data "(.gaps | length) >= ${#lines[@]} - 1"
	[ -n "$LAB_MISBEHAVE" ] || [ "$output" = '0 60000' ]
}

@test "lossless: a reader that waits on its target times out into a gap" {
	run -0 guest taskset 2 ptcap record --lossless --hold-timeout 300ms --buffer 64K -- \
		pacing stall perf.data
	[[ $output == *'raise --hold-timeout'* && $output =~ held\ for\ [0-9]\.[0-9]*[1-9] ]]
	info perf.data 'any(.gaps[]; .cause == "buffer-full")'
}

# bats test_tags=rt
@test "lossless: a held thread goes on at once when the reader is killed" {
	guest_sh 'ptcap record --lossless --hold-timeout 1h --buffer 64K -- \
			sh -c "kill -STOP \$PPID; counting indirect 100000 >counts; : >ended" &
		held() { grep -qs pt_hold "/proc/$(pgrep -x counting)/stack"; }
		await held
		kill -KILL $!
		await test -e ended'
	[ "$(total_calls counts)" = 100000 ]
}
