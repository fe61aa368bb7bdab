#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
# A flight recorder that is left running uses bounded disk, memory and descriptors.
# shellcheck disable=SC2016 # the guest expands the scripts
load service

IDLE='-- stepping inside 1 await never'

@test "rotation: the newest files stay, with those that the hook has, and those that are not ours" {
	: >"it's \$(a) b.2020010100000000"
	run -143 service_sh '
		start snapshot -o "it'\''s \$(a) b" --switch-output --switch-max-files 2 --control fd:3,4 \
			--on-snapshot '\''mkdir first && stepping await go
				test -s "$PTCAP_FILE" && echo "$PTCAP_FILE" >>ran; exit 3'\'' '"$IDLE"'
		order snapshot
		await test -d first
		order snapshot
		await logged 1 "status 3"
		echo mine >mine
		mv mine "$(<ran)"
		order snapshot snapshot snapshot
		await logged 4 "status 3"
		order ping
		ls -d it* >during
		: >go
		finish'
	mapfile -t written < <(sed -n 's/^ptcap: snapshot .*, to //p' log)
	diff <(printf '%s\n' "${written[@]}") <(sort ran)
	diff <(printf '%s\n' "it's \$(a) b.2020010100000000" "${written[@]::2}" "${written[@]:3}") during
	diff <(sed 2d during) <(ls -d it*)
}

# bats test_tags=slow
@test "rotation: --max-size bounds the files together" {
	run -143 service_sh '
		start snapshot --switch-output --max-size 100K --control fd:3,4 -- sleep infinity
		order snapshot
		first=$(echo perf.data.*)
		while [ -e "$first" ]; do
			cat perf.data.* | wc -c >before
			order snapshot
		done
		finish'
	files=(perf.data.*)
	(($(cat "${files[@]}" | wc -c) <= 102400))
	(($(<before) <= 102400 && $(<before) + $(stat -c %s "${files[-1]}") > 102400))
}

# bats test_tags=slow
@test "hooks: they do not pile up, and the reader waits for them at its end" {
	run -143 service_sh '
		start snapshot --control fd:3,4 \
			--on-snapshot "echo >>/dev/shm/started; exec stepping await go" '"$IDLE"'
		for _ in {1..18}; do order snapshot; done
		pgrep -cf "^(sh -c.*)?stepping await go" >running
		kill $reader
		await logged 1 "in 18 snapshots"
		: >go
		wait $reader || status=$?
		mv /dev/shm/started .
		exit $status'
	[ "$(<running) $(wc -l <started) $(grep -c 'is not run for' log)" = '4 16 2' ]
}

# bats test_tags=kernels
@test "interval: hits that come too soon freeze nothing and are counted, and a crash has its own" {
	run -139 service_sh '
		start snapshot --trigger call:hit --trigger crash --min-interval 1h --max-snapshots 0 \
			--control fd:3,4 -- stepping hit 1 await go hit 99 inside 5 order snapshot raise 11
		await logged 1 snapshot
		: >go
		wait $reader'
	[ "$(snapshots '"\(.trigger) \(.passed_over)"' | xargs)" = 'call:hit 0 control 99 crash 0' ]
	info perf.data '.snapshots[0].time as $first | all(.gaps[]; .time == $first)'
	[ "$(decoded_counts perf.data perf '^(hit|counted_.*)$' | xargs)" = 'counted_inside 5 hit 100' ]
}

@test "a full disk costs one snapshot, and the next is whole" {
	service_sh '
		disk=$(mktemp -d)
		mount -t tmpfs -o size=1M none "$disk"
		start snapshot -o "$disk/perf.data" --switch-output --trigger call:hit --max-snapshots 0 \
			-- stepping await full outside 9 hit 1 await room inside 6 hit 1
		cat /dev/zero >"$disk/filler" || : >full
		await logged 1 "call:hit is lost.*No space"
		rm "$disk/filler"
		: >room
		wait $reader
		ls -A -I .debug "$disk" >files
		cp "$disk"/perf.data.* perf.data
		umount "$disk"'
	[ "$(wc -l <files)" = 1 ]
	grep 'in 1 snapshot, 1 snapshot lost' log
	assert_calls 6
}

# bats test_tags=slow
@test "cache: copies that no kept snapshot needs make way at --max-cache" {
	for build in 1 2 3 4; do
		gcc -O2 -D_GNU_SOURCE -DPADDING=$((10000000 + build)) -o "program$build" \
			"$BATS_TEST_DIRNAME/../../programs/workloads/stepping.c"
	done
	service_sh '
		export PERF_BUILDID_DIR=$PWD/cache
		start snapshot -G "$group" --switch-output --switch-max-files 1 --max-cache 36M \
			--trigger tracepoint:sched:sched_process_exit --max-snapshots 0 --control fd:3,4
		for build in 1 2 3 4; do
			in_group ./program$build inside $build
			await logged $build "snapshot.*tracepoint"
			order snapshot
		done
		finish'
	run -1 grep max-cache log
	(($(du -sb cache | cut -f 1) <= 36 << 20))
	[ ! -e "cache/ptcap/$(build_id program1)" ]
	[ -d "cache/ptcap/$(build_id program4)" ]
}

# bats test_tags=slow
@test "cache: with --rotate-earlier, --max-cache bounds the copies of all runs" {
	for build in 1 2 3 4; do
		gcc -O2 -D_GNU_SOURCE -DPADDING=$((10000000 + build)) -o "program$build" \
			"$BATS_TEST_DIRNAME/../../programs/workloads/stepping.c"
	done
	guest_sh 'export PERF_BUILDID_DIR=$PWD/.debug
		for build in 1 2 3 4; do
			ptcap snapshot --switch-output --rotate-earlier --switch-max-files 2 --max-cache 45M \
				-- ./program$build inside $build 2>>log
			rm program$build
		done'
	run -1 grep max-cache log
	(($(du -sb .debug | cut -f 1) <= 45 << 20))
	files=(perf.data.*)
	[ "${#files[@]}" = 2 ]
	decode_with_binaries_in .debug
	assert_calls 3 "${files[0]}"
	assert_calls 4 "${files[1]}"
}

# bats test_tags=slow
@test "1,000 snapshots and 10,000 processes leave memory, descriptors and disk flat" {
	GUEST_TIMEOUT=7200 service_sh '
		disk=$(mktemp -d)
		export PERF_BUILDID_DIR=$disk/cache
		start snapshot -G "$group" -o "$disk/perf.data" --switch-output --switch-max-files 5 \
			--buffer 64K --max-snapshots 0 --control fd:3,4 --trigger "call:hit@$(which stepping)"
		for round in {1..10}; do
			in_group stepping $(for _ in {1..100}; do echo spawn 10 hit 1 order ping; done)
			order ping
			echo $(awk "/^RssAnon/ { print \$2 }" /proc/$reader/status) \
				$(ls /proc/$reader/fd | wc -l) $(du -sk "$disk" | cut -f 1) >>usage
			((round % 2)) || restart
		done
		finish' 2>/dev/null
	cat usage
	[ "$(grep -c '^ptcap: snapshot [0-9]*: call:hit' log)" = 1000 ]
	run -1 grep 'lost\|passed over' log
	# Memory, in KiB, and disk may differ a little from the second round's. Descriptors may not.
	awk 'NR == 2 { memory = $1; files = $2; disk = $3 }
		NR > 2 && ($1 > memory + 512 || $2 != files || $3 > 1.1 * disk) { grew = 1 }
		END { exit grew || NR != 10 }' usage
}
