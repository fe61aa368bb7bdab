#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
# stuck:, span: and --after. The workload prints the ID of the thread that must fire.
# shellcheck disable=SC2016,SC2154 # the guest expands the scripts; bats sets $stderr
load guest
load counts
load triggers

# usage: snapshot_then_kill OPTION... -- MODE
# The workload never ends by itself, so it is killed once the reader has taken a snapshot.
snapshot_then_kill() {
	guest_sh '
		log=$(mktemp -p /dev/shm)
		ptcap snapshot '"${*:1:$#-1}"' hanging '"${!#}"' 2>$log & reader=$!
		await grep -q " in 1 snapshot" $log
		kill $reader
		trap "cat $log >&2" EXIT
		exits 143 wait $reader'
}

# Each thread's callers, up to the function that it was started for
deadlock_stacks() {
	snapshots '.threads[].call_stack | map(select(test("mutex_lock$|lock_both|transfer|audit"))) |
		join(" ")' | sort
}

DEADLOCK=$'pthread_mutex_lock lock_both audit\npthread_mutex_lock lock_both transfer'

# bats test_tags=kernels
@test "stuck: fires in a deadlock, and info has the stack of each thread" {
	tid=$(snapshot_then_kill --trigger stuck:2s:transfer --call-stack -- deadlock)
	assert_fired stuck:2s:transfer "$tid"
	[ "$(snapshots '.running and .duration_ns >= 2e9 and any(.call_stack[]; . == "transfer")')" = true ]
	[ "$(deadlock_stacks)" = "$DEADLOCK" ]
	[[ $(ptcap info perf.data) == *'still running'*pthread_mutex_lock*pthread_mutex_lock* ]]
}

# bats test_tags=kernels
@test "SIGUSR2 with --call-stack has each thread's stack too" {
	guest_sh '
		ptcap snapshot --call-stack -- hanging deadlock >tid & reader=$!
		await test -s tid
		# Each waits in the system call futex, on a word that holds 2: a lock with waiters.
		both_wait() { (($(cat /proc/$(<tid)/task/*/syscall | grep -c "^202 .* 0x80 0x2 ") == 2)); }
		await both_wait
		kill -USR2 $reader
		await test -e perf.data
		kill $reader
		exits 143 wait $reader'
	[ "$(snapshots .trigger)" = sigusr2 ]
	[ "$(deadlock_stacks)" = "$DEADLOCK" ]
}

@test "stuck: fires while the thread spins, and its stack is the live one" {
	tid=$(snapshot_then_kill --trigger stuck:700ms:spin --call-stack --buffer 64K -- spin)
	assert_fired stuck:700ms:spin "$tid"
	[ "$(snapshots '.call_stack - ["counted_turn"] | .[:2] | join(" ")')" = 'spin run_spin' ]
	[[ $(decoded_counts perf.data) == 'counted_turn '* ]]
}

@test "stuck: works on a kernel function, and fires once for a call" {
	spec=stuck:500ms:hrtimer_nanosleep@kernel
	tid=$(guest ptcap snapshot --trigger $spec --max-snapshots 0 -- provoking sleep)
	[ "$(snapshots '"\(.trigger) \(.tid)"')" = "$spec $tid" ]
}

# bats test_tags=kernels
@test "span: fires at the end of the slow turn, and not for the time between turns" {
	spec=span:700ms:wake_up..go_to_sleep
	tid=$(guest ptcap snapshot --trigger $spec -- hanging loop)
	assert_fired $spec "$tid"
	[ "$(snapshots '.duration_ns >= 750e6 and .complete')" = true ]
	[ "$(decoded_counts perf.data)" = 'counted_turn 12' ]
}

@test "span: from a function to itself times the whole turn" {
	tid=$(guest ptcap snapshot --trigger span:1400ms:wake_up..wake_up -- hanging loop)
	assert_fired span:1400ms:wake_up..wake_up "$tid"
	[ "$(decoded_counts perf.data)" = 'counted_turn 6' ]
}

# bats test_tags=kernels,rt
@test "--after keeps what follows the trigger" {
	run -0 --separate-stderr snapshot_then_kill --trigger call:mishap --after 2s -- aftermath
	assert_fired call:mishap "$output"
	[ "$(decoded_counts perf.data perf '^(mishap|counted)')" = $'counted_turn 50\nmishap 1' ]
	[ "$(snapshots '.after_ns >= 2e9 and (.stopped_early | not)')" = true ]
	[[ $stderr != *early* ]]
}

# bats test_tags=kernels,profiles
@test "--after stops before the ring overwrites the trigger, and says so" {
	run -0 --separate-stderr snapshot_then_kill --trigger call:mishap --after 1000s --buffer 256K \
		-- flood
	[ "$(snapshots '"\(.tid) \(.stopped_early)"')" = "$output true" ]
	[[ $stderr == *'stopped early'*--buffer* ]]
	decoded_counts perf.data perf '^(mishap|counted)' >counts
	grep -x 'mishap 1' counts
	# A call takes at most 16 bytes, and a quarter of the ring is for those that follow.
	(($(awk '/counted_turn/ { print $2 }' counts) > 256 * 1024 / 4 / 16))
}

@test "the last line says how a target ended that fired no trigger" {
	run -137 guest ptcap snapshot --trigger crash -- sh -c 'kill -KILL $$'
	[[ ${lines[-1]} == *'no trigger fired'*'killed by SIGKILL'* ]]
	run -3 guest ptcap snapshot --trigger crash --no-exit-snapshot -- sh -c 'exit 3'
	[[ ${lines[-1]} == *'no trigger fired'*'exited with status 3'* ]]
	run -0 guest_sh '
		sleep 1000 & target=$!
		ready=$(mktemp -p /dev/shm)
		ptcap snapshot --trigger crash -p $target --ready-fd 3 3>$ready 2>log & reader=$!
		await test -s $ready
		kill -KILL $target
		wait $reader'
	[[ $(tail -n 1 log) == *'no trigger fired'*'killed by SIGKILL'* ]]
}
