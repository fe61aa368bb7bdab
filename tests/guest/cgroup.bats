#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
# -G follows a cgroup by its name, and the probes follow a redeploy.
# shellcheck disable=SC2016 # the guest expands the scripts
load service

# usage: build FILE PADDING
build() {
	gcc -O2 -D_GNU_SOURCE -DPADDING="$2" -fno-optimize-sibling-calls -o "$1" \
		"$BATS_TEST_DIRNAME/../workloads/stepping.c"
}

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

@test "cgroup: what ran in a new one before its trace began is a gap" {
	service_sh '
		start snapshot -G "$group/" --control fd:3,4
		kill -STOP $reader
		rmdir "$group"
		mkdir "$group"
		in_group stepping outside 5 tell started await go inside 7 &
		await test -e started
		kill -CONT $reader
		order ping ping
		: >go
		wait $!
		finish'
	info perf.data '[.gaps[].cause] - ["overwritten"] == ["new-cgroup"]'
	assert_calls 7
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

@test "cgroup: probes follow a build that is renamed or copied over the old one" {
	build one 16 && build two 37 && build three 1001
	service_sh '
		program=$(mktemp -d)/program
		cp one "$program"
		start snapshot -G "$group" --trigger "slow:700ms:serve@$program" --control fd:3,4 \
			--switch-output --max-snapshots 0
		in_group "$program" inside 1 serve 750
		await logged 1 snapshot
		cp two "$program.new"
		mv "$program.new" "$program"
		await logged 1 "is a new file"
		restart
		in_group "$program" inside 2 serve 750
		await logged 2 snapshot

		# No process may run the new code while the old probes are in it.
		kill -STOP $reader
		cp three "$program" &
		await grep -q "LEASE *BREAKING" /proc/locks
		cmp two "$program"
		kill -CONT $reader
		wait $!
		await logged 2 "is a new file"
		order ping
		in_group "$program" inside 3 serve 750
		await logged 3 snapshot
		grep -c "ptcap_${reader}_" /sys/kernel/tracing/uprobe_events >probes
		finish
		rm "$program"'
	files=(perf.data.*)
	for i in 0 1 2; do
		[ "$(decoded_counts "${files[i]}")" = "counted_inside $((i + 3))" ]
	done
	# Those are the entry and the return of the last build.
	[ "$(<probes)" = 2 ]
}

# bats test_tags=slow
@test "cgroup: probes follow a build in another directory once it runs, or say why they cannot" {
	mkdir one two three && build one/program 16 && build two/program 37
	objcopy --strip-all two/program three/program
	service_sh '
		in_group one/program tell started await never &
		await test -e started
		start snapshot -G "$group" --trigger call:hit --max-snapshots 0 --control fd:3,4
		kill $(<started)
		rm -r one
		in_group three/program tell stripped await never &
		await logged 1 "no function .hit."
		in_group two/program await go hit 1 &
		await logged 1 "is a new file"
		order ping
		: >go
		await logged 1 "snapshot 1: call:hit"
		finish'
}

# bats test_tags=slow
@test "cgroup: the recorder outlasts one that comes and goes faster than it can follow" {
	service_sh '
		start snapshot -G "$group" --control fd:3,4 --buffer 64K
		for _ in {1..300}; do
			rmdir "$group" "${group%/*}"
			mkdir "${group%/*}" "$group"
		done
		order ping ping
		in_group stepping inside 4
		grep -h ^inotify /proc/$reader/fdinfo/* | wc -l >watches
		finish'
	[ "$(<watches)" = 4 ]
	[ "$(decoded_counts perf.data)" = 'counted_inside 4' ]
}

# bats test_tags=slow
@test "cgroup: crashes that are read after the restart get their snapshots from before it" {
	service_sh '
		start snapshot -G "$group" --trigger crash --max-snapshots 0 --control fd:3,4
		kill -STOP $reader
		! in_group stepping inside 8 raise 11
		! in_group stepping raise 6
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
