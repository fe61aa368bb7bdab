#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
# ptcap report names the cause.
# shellcheck disable=SC2016,SC2154 # the guest expands its scripts; run sets stderr
load capture
load timelines

@test "report: a slow call, beside the ordinary ones" {
	run -0 --separate-stderr guest ptcap snapshot --trigger slow:700ms:serve -- stumbling slow
	[[ $stderr == *'see it with: ptcap report perf.data' ]]
	report '.function == "serve" and .ordinary_calls >= 10 and .gaps == []'
	report '.differences[0] | .name == "rebuild_index" and .caller == "serve" and .ordinary_calls == 0'
	report '.functions | map({ (.name): .calls }) | add | .serve == 1 and .look_up == 1001'
	report '.functions | . == sort_by(-.self_ns)'
	report '.sleeping_ns > 9e8 and
		.running_ns + .kernel_ns + .sleeping_ns + .preempted_ns + .unexplained_ns == .duration_ns'
	report '.functions[] | select(.name == "serve") | .calls == 31' --all

	run -0 ptcap report
	((${#lines[@]} <= 36))
	[[ $output == *'rebuild_index from serve, 1 time; they never did'* ]]
}

@test "report: a slow call whose start was overwritten" {
	guest ptcap snapshot --buffer 64K --trigger slow:700ms:serve -- stumbling long
	report '.tree[0].name == "serve" and (.gaps | map(.name)) == ["[gap: overwritten]"]'
	report '.tree[] | select(.name == "rebuild_index") | .depth == 1'
}

@test "report: a crash, with the callers that only --call-stack knows" {
	run -139 guest ptcap snapshot --buffer 64K --trigger crash -- taskset -c 0 stumbling crash
	report '.threads[0].stack == ["store", "work_then_store"]'
	report '.threads[0].last_calls[-1].name == "store"'

	run -139 guest ptcap snapshot --buffer 64K --call-stack --trigger crash -- taskset -c 0 stumbling crash
	report '.threads[0].stack[:4] == ["store", "work_then_store", "run_crash", "main"]'
	[ "$(callers_of run_crash)" = '1 main' ]
}

@test "report: a hang shows each thread" {
	guest_sh 'ptcap snapshot -- stumbling hang >/dev/shm/hang & reader=$!
		await test -s /dev/shm/hang
		read -r pid left right </dev/shm/hang
		for lock in $left $right; do await sh -c "grep -q \"^202 $lock \" /proc/$pid/task/*/syscall"; done
		kill -USR2 $reader
		await test -e perf.data
		kill $reader; wait $reader || (($? == 143))'
	report '.threads | map(.state) == ["sleeping", "sleeping"]'
	report '.threads | map(.stack | .[index("lock_both") + 1]) == ["run_hang", "right_then_left"]'
	report '.threads | all(.stack | .[index("lock_both") - 1] | test("pthread_mutex_lock"))'
}

# bats test_tags=slow
@test "report: a stuck call, and the threads that only --call-stack knows" {
	guest_sh 'taskset -c 0 ptcap snapshot --buffer 64K --call-stack --trigger stuck:1s:lock_both \
			-- stumbling pool >/dev/null 2>/dev/shm/log & reader=$!
		await grep -q "snapshot 1:" /dev/shm/log
		kill $reader; wait $reader || (($? == 143))'
	report '.function == "lock_both" and .duration_ns >= 1e9 and .sleeping_ns > .duration_ns / 2'
	report '.tree | any(.depth == 1 and (.name | test("pthread_mutex_lock")))'
	report '.threads | map(.stack | .[(index("lock_both") // empty) + 1]) | sort ==
		["right_then_left", "run_hang"]'
	report '.threads | map(select(.stack | index("wait_for_work")) | .name) == [range(3) | "stumbling"]'
	report '.threads[] | select(.stack | index("run_hang")) | .stack | index("run_pool")'

	run -0 ptcap report
	[[ ${lines[0]} == *': waited in pthread_mutex_lock (stumbling.c:'* ]]
	[[ $output == *'stuck:1s:lock_both in thread '*', still running after '* ]]
	(($(grep -cE '#[0-9]+ +wait_for_work( |$)' <<<"$output") == 1))
	grep -E 'The same stack and calls: thread [0-9]+, [0-9]+$' <<<"$output"
}

# bats test_tags=slow
@test "report: a crash is shown at the fault, and not in its handler" {
	run -139 guest ptcap snapshot --buffer 64K --trigger crash -- stumbling handled
	report '.threads[0] | .stack[0] == "store" and .last_calls[-1].name == "store"'
}

# bats test_tags=slow
@test "report: a span" {
	guest ptcap snapshot --trigger span:700ms:serve..serve -- stumbling slow
	report '.function == null and .sleeping_ns > 9e8 and .threads == []'
	report '.functions | map({ (.name): .calls }) | add | .rebuild_index == 1 and .look_up == 1001'
}

@test "report: a missing binary gets its remedy" {
	cp "$(command -v stumbling)" gone
	guest ptcap snapshot -N -- ./gone long
	rm gone
	PERF_BUILDID_DIR=$PWD/empty run -0 --separate-stderr ptcap report
	[[ $stderr == *"$PWD/gone is missing or is another build"*'perf buildid-cache --add'* ]]
	[[ $output == *'[gap: missing binary]'* ]]
}

# bats test_tags=slow
@test "report: a slow DEL in Redis frees a set" {
	guest_sh "$(<"$BATS_TEST_DIRNAME/../../lab/slow-del")"
	report '.function == "delCommand" and .differences[0].name == "freeSetObject"'
	run -0 ptcap report
	((${#lines[@]} <= 36))
}
