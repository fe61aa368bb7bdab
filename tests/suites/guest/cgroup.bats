#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
# -G follows a cgroup by its name.
# shellcheck disable=SC2016 # the guest expands the scripts
load service

# bats test_tags=kernels
@test "cgroup: all that runs in it or below it is traced, through a restart, and nothing else" {
	service_sh '
		start record -G "${group#/sys/fs/cgroup/}" --strict --control fd:3,4
		stepping outside 100 tell "$group/cgroup.procs" tell joined await go inside 1 &
		await test -e joined
		order ping ping
		: >go
		wait $!
		mkdir "$group/below"
		group=$group/below in_group stepping inside 20
		rmdir "$group/below"
		stepping outside 100
		restart
		in_group stepping inside 300
		finish'
	info perf.data '.gaps == []'
	[ "$(decoded_counts perf.data)" = 'counted_inside 321' ]
}

# The shell that joins has long become another program when the reader hears of it.
# bats test_tags=kernels
@test "cgroup: a new one is traced from its first instruction, and the ring reaches across" {
	service_sh '
		start snapshot -G "$group/" --strict --control fd:3,4
		kill -STOP $reader
		in_group stepping inside 100
		await rmdir "$group"
		mkdir "$group"
		in_group stepping inside 5 tell started await go inside 7 &
		await test -e started
		kill -CONT $reader
		: >go
		wait $!
		finish'
	info perf.data '.gaps == []'
	assert_calls 112
}

# bats test_tags=kernels
@test "cgroup: windows, triggers and call stacks work in it, and no other process fires them" {
	service_sh '
		in_group stepping tell started await go outside 9 serve 50 serve 50 serve 750 &
		await test -e started
		start snapshot -G "$group" --window serve --trigger slow:700ms:serve --call-stack
		stepping serve 750
		: >go
		wait'
	diff <(snapshots '"\(.tid) \(.complete) \(.call_stack[:2])"') \
		<(echo "$(<started) true [\"serve\",\"main\"]")
	assert_calls 6
}

# bats test_tags=slow
@test "cgroup: the recorder outlasts one that comes and goes 300 times" {
	service_sh '
		start snapshot -G "$group" --control fd:3,4 --buffer 64K
		for _ in {1..300}; do
			rmdir "$group" "${group%/*}"
			mkdir "${group%/*}" "$group"
		done
		order ping ping
		in_group stepping inside 4
		finish'
	[ "$(decoded_counts perf.data)" = 'counted_inside 4' ]
}

# bats test_tags=slow
@test "cgroup: crashes that are read after the restart get their snapshots from before it" {
	service_sh '
		start snapshot -G "$group" --trigger crash --max-snapshots 0 --control fd:3,4
		kill -STOP $reader
		exits 139 in_group stepping inside 8 raise 11
		exits 134 in_group stepping raise 6
		await rmdir "$group"
		mkdir "$group"
		kill -CONT $reader
		order ping ping
		finish'
	[ "$(snapshots .signal | xargs)" = '11 6' ]
	[ "$(decoded_counts perf.data)" = 'counted_inside 8' ]
}

# bats test_tags=slow
@test "cgroup: a process that leaves it and ends is in no later file" {
	service_sh '
		start snapshot -G "$group" --switch-output --switch-max-files 1 --max-snapshots 0 \
			--trigger "call:hit@$(which stepping)"
		in_group stepping tell leaver thread 1 tell /sys/fs/cgroup/tests/cgroup.procs
		for number in 1 2 3; do
			in_group stepping hit 1
			await logged $number snapshot
		done
		finish'
	perf script -f -i perf.data.* --no-itrace --show-mmap-events | grep MMAP2 >mappings
	run -1 grep " $(<leaver)/" mappings
}
