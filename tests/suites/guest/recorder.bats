#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
# A recorder goes on through freezes, restarts and CPUs that come and go, and tells what it missed.
# shellcheck disable=SC2016,SC2154 # the guest expands the scripts; bats sets $stderr
load service

CPU1=/sys/devices/system/cpu/cpu1/online

teardown() {
	guest_sh "echo 1 >$CPU1"
}

# The processes take turns to begin a call, so that some do between the probes' start and the trace's.
@test "recorder: a call or a span that began before the trace does not use up the snapshot" {
	local trigger

	cat >sleepers <<-'END'
		sub nap { select undef, undef, undef, shift }
		for (1 .. 30) { fork or do { nap 0.5 while 1 }; nap 0.015 }
		open READY, ">ready";
		wait;
	END
	for trigger in slow:100ms:select span:100ms:select..select; do
		guest_sh 'rm -f ready
			setsid perl sleepers &
			await test -e ready
			ptcap snapshot -N --trigger '$trigger' -p $!
			kill -- -$!'
		info perf.data '.snapshots[0].complete'
	done
}

# Only the first command runs on CPU 0, and all of it before the reader can thaw.
# bats test_tags=kernels
@test "recorder: what ran in a freeze is a gap, though its CPU has no trace afterwards" {
	service_sh '
		taskset -p 2 $BASHPID >/dev/null
		start snapshot --strict --max-snapshots 2 --trigger "call:hit@$(which stepping)" -- sh -c "
			stepping await go
			taskset -c 0 stepping hit 1 outside 1000 tell ran
			stepping tell ended await thawed inside 3 hit 1"
		kill -STOP $reader
		: >go
		await test -e ended
		kill -CONT $reader
		await logged 1 "snapshot 1"
		: >thawed
		wait $reader'
	info perf.data '.snapshots[0].time as $hit | any(.gaps[]; .cpu == 0) and
		all(.gaps[]; .cause == "frozen" and .time == $hit and .duration_ns > 0)'
	[ "$(decoded_counts perf.data)" = 'counted_inside 3' ]
}

# bats test_tags=kernels
@test "recorder: slow: and crash fire on a CPU that has come back, each in its own interval" {
	service_sh '
		taskset -c 0 sh -c "stepping await go
			exec taskset -c 1 stepping serve 750 await seen serve 750 raise 11" &
		start snapshot -q --strict -p $! --switch-output --max-snapshots 0 --min-interval 1h \
			--trigger crash --trigger "slow:700ms:serve@$(which stepping)" --on-snapshot ": >seen"
		echo 0 >'$CPU1'
		echo 1 >'$CPU1'
		await logged 1 "CPU 1 has come online"
		: >go
		wait $reader'
	files=(perf.data.*)
	[ "${#files[@]}" = 2 ]
	[ "$(snapshots '"\(.cpu) \(.complete)"' "${files[0]}")" = '1 true' ]
	[ "$(snapshots '"\(.trigger) \(.cpu) \(.passed_over)"' "${files[1]}")" = 'crash 1 1' ]
}

# bats test_tags=kernels
@test "recorder: a window goes on on a CPU that has come back, and what it missed is a gap" {
	service_sh '
		taskset -p 1 $BASHPID >/dev/null
		sh -c "stepping await go; taskset -c 1 stepping serve 1 outside 5 serve 1 tell served
			stepping await again; taskset -c 1 stepping serve 1 tell missed; stepping await end" &
		start record -p $! --window "serve@$(which stepping)" --control fd:3,4
		for online in 0 1; do
			echo $online >'$CPU1'
			order ping ping
		done
		: >go
		await test -e served
		kill -STOP $reader
		echo 0 >'$CPU1'
		echo 1 >'$CPU1'
		: >again
		await test -e missed
		kill -CONT $reader
		: >end
		wait $reader'
	[ "$(decoded_counts perf.data)" = 'counted_inside 4' ]
	info perf.data '[.gaps[] | [.cause, .cpu, .duration_ns > 0]] | unique ==
		[["cpu-hotplug", -1, true], ["cpu-hotplug", 1, true]]'
}

# bats test_tags=kernels
@test "recorder: it waits for its cgroup, and outlasts a CPU that is offline at a restart" {
	service_sh '
		rmdir "$group"
		start snapshot -G "$group" --trigger crash --max-snapshots 0 --control fd:3,4
		mkdir "$group"
		order ping ping
		exits 139 in_group stepping inside 1 raise 11
		await logged 1 "snapshot 1"
		echo 0 >'$CPU1'
		restart
		echo 1 >'$CPU1'
		await logged 1 "CPU 1 has come online"
		exits 134 in_group taskset -c 1 stepping inside 20 raise 6
		await logged 1 "snapshot 2"
		finish'
	grep 'there is no cgroup .* yet' log
	[ "$(snapshots .signal | xargs)" = '11 6' ]
	[ "$(decoded_counts perf.data)" = 'counted_inside 21' ]
}

@test "recorder: crashes during another's freeze get a snapshot each, and make no freeze" {
	service_sh '
		start snapshot -G "$group" --trigger crash --trigger "call:hit@$(which stepping)" \
			--max-snapshots 0 --control fd:3,4
		in_group stepping tell started await go hit 1 &
		await test -e started
		order ping ping
		kill -STOP $reader
		: >go
		wait $!
		for _ in 1 2; do
			in_group stepping thread 3 raise 11 &
			workers+=($!)
		done
		exits 139 wait "${workers[@]}"
		kill -CONT $reader
		await logged 1 "snapshot 3"
		in_group stepping inside 5
		order snapshot
		finish'
	[ "$(snapshots '.trigger[:5]' | xargs)" = 'call: crash crash contr' ]
	info perf.data '.snapshots[0].time as $hit | .gaps != [] and all(.gaps[]; .time == $hit)'
	[ "$(decoded_counts perf.data)" = 'counted_inside 5' ]
}

# The settings are as an editor on Windows and a shell user leave them.
# bats test_tags=kernels
@test "service: its disk is bounded across its restarts, and a storm spares the last crash" {
	printf '\xef\xbb\xbfexport OPTIONS="--trigger crash --trigger tracepoint:sched:%s" # ours\r\n%s\r\n' \
		'sched_process_exec --buffer 64K' 'ON_SNAPSHOT=echo >"$PTCAP_FILE.txt"' >settings
	echo mine | tee perf.data.2020010100000000 >perf.data.2020010100000000.txt
	service_sh '
		export CGROUP=$group MAX_FILES=2 MIN_INTERVAL=1h PERF_BUILDID_DIR=$PWD/.debug
		ready=$(mktemp -u -p /dev/shm)
		mkfifo "$ready"
		sed -i "1s/ --buffer/ --ready-fd 9&/" settings
		for run in 1 2 3; do
			ptcap service settings 9>"$ready" 2>log &
			reader=$!
			read -r <"$ready"
			in_group stepping
			await logged 1 "snapshot 1"
			if ((run == 1)); then
				exits 139 in_group stepping raise 11
				await logged 1 "snapshot 2: crash"
				in_group stepping
				await logged 1 "1 hit passed over since"
			fi
			finish
		done'
	files=(perf.data.*[0-9])
	[ "${#files[@]}" = 3 ]
	diff <(printf '%s\n' "${files[@]/%/.txt}") <(printf '%s\n' perf.data.*.txt)
	[ "$(snapshots .trigger "${files[1]}")" = crash ]
	grep -F "${files[2]}" log
}

@test "recorder: a user's BPF program has an interval of its own, which the kernel keeps" {
	printf '%s\n' '#include <ptcap.bpf.h>' 'char LICENSE[] SEC("license") = "GPL";' \
		'SEC("uprobe/hit") int on_hit(void *context) { ptcap_freeze(); return 0; }' >own.bpf.c
	compile_bpf own.bpf.c own.bpf.o
	run -134 service_sh '
		start snapshot --trigger crash --trigger bpf:own.bpf.o --min-interval 1h --max-snapshots 0 \
			-- stepping hit 1 await go hit 20 raise 6
		await logged 1 "snapshot 1"
		: >go
		wait $reader'
	[ "$(snapshots '"\(.trigger) \(.passed_over)"' | xargs)" = 'bpf:own.bpf.o 0 crash 20' ]
	info perf.data '.snapshots[0].time as $first | all(.gaps[]; .time == $first)'
}
