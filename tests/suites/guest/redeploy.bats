#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
# Only the target's processes have probes, each in the build that it was made for.
# shellcheck disable=SC2016 # the guest expands the scripts
load service

# usage: build FILE PADDING
build() {
	gcc -O2 -D_GNU_SOURCE -DPADDING="$2" -fno-optimize-sibling-calls -o "$1" \
		"$BATS_TEST_DIRNAME/../../programs/workloads/stepping.c"
}

# bats test_tags=kernels
@test "redeploy: a build that is renamed or copied over the old one gets probes of its own" {
	build one 16 && build two 37 && build three 1001
	service_sh '
		program=$(mktemp -d)/program
		cp one "$program"
		start snapshot -G "$group" --trigger "slow:700ms:serve@$program" --control fd:3,4 \
			--switch-output --max-snapshots 0
		in_group "$program" inside 1 peek seen serve 750
		await logged 1 snapshot
		"$program" peek seen

		cp two "$program.new"
		mv "$program.new" "$program"
		in_group "$program" order ping order ping inside 2 serve 750
		await logged 2 snapshot

		# Even a reader that is stopped holds up no writer, and lets no old probe into new code.
		kill -STOP $reader
		truncate -s +0 "$program"
		cp three "$program"
		in_group "$program" peek seen
		kill -CONT $reader
		in_group "$program" order ping order ping inside 3 peek seen serve 750
		await logged 3 snapshot
		finish
		rm "$program"'
	[ "$(xargs <seen)" = 'probed clean clean probed' ]
	[ "$(grep -c 'is a new file' log)" = 2 ]
	grep 'ran on before the reader could see to its probes' log
	files=(perf.data.*)
	for i in 0 1 2; do
		[ "$(decoded_counts "${files[i]}")" = "counted_inside $((i + 3))" ]
	done
}

# bats test_tags=kernels
@test "redeploy: a command's program keeps its window when it is copied up, changed or overwritten" {
	build one 16 && build two 37
	service_sh '
		grep -qw overlay /proc/filesystems || modprobe overlay
		top=$(mktemp -d)
		mkdir "$top"/{lower,upper,work,merged}
		cp one "$top/lower/program"
		mount -t overlay -o "lowerdir=$top/lower,upperdir=$top/upper,workdir=$top/work" \
			overlay "$top/merged"
		trap "umount -l $top/merged" EXIT
		program=$top/merged/program
		ptcap record --window "serve@$program" --control fd:3,4 -- sh -ec "
			for change in : \"chmod 750\" \"chmod 755\" \"cp two\"; do
				\$change $program
				$program order ping order ping outside 1 serve 0
			done"'
	[ "$(decoded_counts perf.data)" = 'counted_inside 8' ]
}

# bats test_tags=slow,kernels
@test "redeploy: a build in another directory has probes from its start, or the reason why not" {
	mkdir one two three && build one/program 16 && build two/program 37
	objcopy --strip-all two/program three/program
	service_sh '
		in_group one/program tell started await never &
		await test -e started
		start snapshot -q -G "$group" --trigger call:hit
		kill $(<started)
		rm -r one
		in_group three/program hit 1
		await logged 1 "is not watched.*no function .hit."
		in_group two/program hit 1
		wait $reader'
	[ "$(snapshots .trigger)" = call:hit ]
}

# bats test_tags=slow,kernels
@test "redeploy: a process has probes from when it joins the cgroup until it leaves" {
	service_sh '
		start snapshot -G "$group" --trigger stuck:1s:serve --control fd:3,4
		stepping peek seen tell "$group/cgroup.procs" tell joined await inside peek seen \
			tell /sys/fs/cgroup/tests/cgroup.procs tell left await outside peek seen &
		await test -e joined
		order ping ping
		: >inside
		await test -e left
		order ping ping
		: >outside
		wait $!
		finish'
	[ "$(xargs <seen)" = 'clean probed clean' ]
}

# bats test_tags=slow
@test "redeploy: the probes of a build that has been removed go, and no file stays open" {
	build one 16
	service_sh '
		program=$(mktemp -d)/program
		cp one "$program"
		start snapshot -G "$group" --trigger "slow:1s:serve@$program"
		events() { readlink /proc/$reader/fd/* | grep -c perf_event; }
		has_fewer() { (($(events) < before)); }
		before=$(events)
		readlink /proc/$reader/fd/* >open
		rm "$program"
		await has_fewer
		finish'
	run -1 grep /program open
}
