#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
# "0 gaps" means that nothing is missing: each way of losing something is closed, or reported.
# shellcheck disable=SC2016,SC2154 # the guest expands the scripts; bats sets $stderr
load capture

teardown() {
	guest_sh 'labctl misbehave none; echo 1 >/sys/devices/system/cpu/cpu1/online'
}

# usage: with_stopped_reader "PTCAP_ARGUMENTS" "SIDEBAND_ARGUMENTS" [WRAPPER]
# The reader sleeps until the workload is held or has ended. Its status goes to "status".
with_stopped_reader() {
	guest_sh "rm -f /dev/shm/{pid,counts}
		taskset -c 0 ${3-} ptcap $1 -- sh -c 'echo \$\$ >/dev/shm/pid; kill -STOP \$PPID
			exec churning $2 >/dev/shm/counts' 2>log &"'
		await test -s /dev/shm/pid
		pid=$(</dev/shm/pid)
		stuck() { grep -qs "pt_hold\|^State:.Z" /proc/$pid/task/*/stack /proc/$pid/status; }
		await stuck
		kill -CONT $!
		wait $! && echo 0 >status || echo $? >status
		cp /dev/shm/counts .'
}

assert_exact_threads() {
	perf script -i perf.data --itrace=ce -F tid,ip,addr,sym |
		awk '/instruction trace error/ { print } $NF ~ /^counted_/ && /=>/ { n[$1 " " $NF]++ }
			END { for (key in n) print key, n[key] }' | sort | diff - <(sort counts)
}

# usage: assert_agreement LOG [FILE]
# The last line has the count of each cause that info has.
assert_agreement() {
	local said listed

	said=$(sed -n '$s/.* gaps\? (\([^)]*\)).*/\1/p' "$1" | sed 's/, /\n/g' | sort)
	listed=$(ptcap info --json "${2-perf.data}" |
		jq -r '.gaps | group_by(.cause)[] | "\(length) \(.[0].cause)"' | sort)
	echo "said: $said; listed: $listed"
	[ "$said" = "$listed" ]
}

# bats test_tags=kernels,oldest,rt
@test "gaps: --lossless keeps each call in its thread while the reader is stopped" {
	local wrapper

	for wrapper in '' without-perfmon; do
		with_stopped_reader 'record --lossless --strict --hold-timeout 1h --buffer 2M' \
			'switches 8000' "$wrapper"
		grep '0 gaps, threads held' log
		[ "$(<status)" = 0 ]
		assert_exact_threads
	done
}

# bats test_tags=kernels,slow
@test "gaps: --lossless holds a thread before its mappings, forks or exits are lost" {
	with_stopped_reader 'record --lossless --strict --hold-timeout 1h' 'maps 6000'
	[ "$(<status)" = 0 ]
	(($(perf script -i perf.data --no-itrace --show-mmap-events | grep -c '/churning$') == 6001))
	assert_exact_threads
	with_stopped_reader 'record --lossless --strict --hold-timeout 1h' 'threads 3000'
	[ "$(<status)" = 0 ]
	assert_exact_threads
}

@test "gaps: a hold for sideband times out into a gap" {
	guest_sh 'taskset -c 0 ptcap record --lossless --hold-timeout 100ms --buffer 1M -- sh -c \
		"kill -STOP \$PPID; churning maps 6000; kill -CONT \$PPID" 2>log'
	grep 'for sideband-lost, raise --hold-timeout' log
	assert_agreement log
}

# bats test_tags=kernels,oldest
@test "gaps: lost sideband is a gap, though no later record tells of it" {
	local way

	for way in 'record:switches 4000' 'record:maps 2000' 'snapshot:switches 4000'; do
		with_stopped_reader "${way%:*} --strict" "${way#*:}" without-perfmon
		[ "$(<status)" = 125 ]
		info perf.data 'any(.gaps[]; .cause == "sideband-lost" and .cpu == 0 and .time > 0)'
		assert_agreement log
	done
}

# Mappings are found anew in /proc, and a switch-in tells who runs. So neither gap lasts.
@test "gaps: so it is when the module follows the target, but the gap ends" {
	with_stopped_reader 'record --strict --buffer 1M' 'switches 10000'
	[ "$(<status)" = 125 ]
	info perf.data 'any(.gaps[]; .cause == "sideband-lost" and .cpu == 0 and .time > 0)'
	with_stopped_reader 'record --strict --buffer 1M' 'maps 6000'
	[ "$(<status)" = 125 ]
	info perf.data 'any(.gaps[]; .cause == "sideband-lost" and .duration_ns > 0)'
	assert_agreement log
}

# bats test_tags=kernels
@test "gaps: the last line, info and --strict count the overflows that the CPU made" {
	guest_sh 'labctl misbehave overflow:1; labctl stats >before
		ptcap record --lossless -- counting indirect 150000 2>log
		labctl stats >after
		exits 125 ptcap record --strict -o strict.data -- counting indirect 50000 2>strict'
	local made=$(($(jq .overflows after) - $(jq .overflows before)))

	((made > 3))
	grep "$made gaps ($made hardware-overflow).*for hardware-overflow, trace less" log
	assert_agreement log
	grep -e '--strict: the trace has a hardware-overflow gap' strict
	assert_agreement strict strict.data
	# perf puts each at the time of a packet next to it.
	info perf.data "[$(perf script -i perf.data --itrace=e --ns |
		awk '/Overflow/ { sub(/\./, "", $7); print $7 }' | paste -sd,)] as \$times |
		[.gaps, \$times] | transpose |
		all(.[0].time - 2000 <= .[1] and .[1] <= .[0].time + .[0].duration_ns + 2000)"
}

@test "gaps: an overflow that cuts a CYC packet is counted" {
	guest_sh 'labctl misbehave overflow+cut-cyc:1; labctl stats >before
		ptcap record --lossless -e ptcap/cyc/u -- counting indirect 50000 2>log
		labctl stats >after'
	local made=$(($(jq .overflows after) - $(jq .overflows before)))

	((made > 1))
	grep "$made gaps ($made hardware-overflow)" log
	assert_agreement log
}

# bats test_tags=profiles
@test "gaps: an output that stops in the middle of a region is a gap, and goes on" {
	guest_sh 'taskset -c 1 ptcap record -- sh -c "labctl preset stopped; counting loop >counts"'
	info perf.data '[.gaps[] | .cause, .duration_ns > 0] == ["buffer-full", true]'
	[ "$(decoded_counts perf.data)" = "$(<counts)" ]
}

# The first of so many switches are forgotten, so trace that seems older than those is dropped.
# The calls then fill the ring with PSBs that have a guest's TSC.
@test "gaps: a guest's TSC is no reason to leave trace out of a snapshot" {
	guest_sh 'labctl misbehave guest-tsc
		taskset -c 1 ptcap snapshot --buffer 64K -- \
			sh -c "churning switches 10000; counting indirect 100000"'
	info perf.data '.bytes > 65536 - 20000'
}

@test "gaps: an overflow inside a slow call makes it incomplete" {
	local fault complete=true

	for fault in none overflow:1; do
		guest_sh "labctl misbehave $fault
			ptcap snapshot --trigger slow:1us:main -- pacing wander 40 2>log"
		info perf.data ".snapshots[0].complete == $complete and (.gaps == []) == $complete"
		assert_agreement log
		complete=false
	done
}

# bats test_tags=kernels
@test "gaps: a setuid exec is followed, or else is a detached gap that names the program" {
	local way

	guest_sh 'cp "$(command -v counting)" /tmp/privileged
		chown user1 /tmp/privileged; chmod 4755 /tmp/privileged'
	for way in 'record --lossless --strict --' 'snapshot --strict --' \
		'record --strict -- sh -c "\"\$@\"; :" sh'; do
		run -125 guest_sh "without-perfmon ptcap $way /tmp/privileged loop 2>log"
		grep '1 gap (1 detached).*exec of privileged' log
		info perf.data '[.gaps[] | .cause, .program, .tid > 0] == ["detached", "privileged", true]'
	done
	guest_sh 'ptcap record --strict -- /tmp/privileged loop >counts'
	[ "$(decoded_counts perf.data)" = "$(<counts)" ]
}

# bats test_tags=kernels
@test "gaps: per-thread events trace on a CPU that comes online" {
	guest_sh 'echo 0 >/sys/devices/system/cpu/cpu1/online
		without-perfmon ptcap record --lossless --strict -- sh -c "echo 1 >/sys/devices/system/cpu/cpu1/online
			taskset -c 1 counting loop >counts"'
	assert_exact_counts perf.data counts
	info perf.data 'any(.streams[]; .cpu == 1)'
}

# bats test_tags=kernels
@test "gaps: with -a, a CPU that comes online or comes back is a gap" {
	guest_sh 'cpu=/sys/devices/system/cpu/cpu1/online
		exits 125 ptcap record --strict -a -o back -- sh -c "echo 0 >$cpu; echo 1 >$cpu" 2>log
		ptcap record --strict -a -o gone -- sh -c "echo 0 >$cpu"
		ptcap snapshot -a -o brief -- sh -c "echo 1 >$cpu; echo 0 >$cpu"'
	grep 'for cpu-hotplug' log
	for file in back brief; do
		info $file '[.gaps[] | [.cause, .cpu]] | sort == [["cpu-hotplug", -1], ["cpu-hotplug", 1]]'
	done
}

# strace makes the reader slow to get from one CPU's event to the next.
# bats test_tags=slow
@test "gaps: a thread that changes CPUs has no holes where its capture begins and ends" {
	guest_sh 'WORKLOAD_READY=ready counting forever 100 >counts &
		target=$!
		await test -e ready
		while taskset -p 1 $target && taskset -p 2 $target; do :; done &>/dev/null &
		strace -o /dev/null -e trace=ioctl -e inject=ioctl:delay_exit=400ms \
			ptcap record --lossless --strict -p $target -- true
		kill $target; wait $target'
	run -0 stretches perf.data "$(total_calls counts)"
	((${#lines[@]} == 1))
}

@test "gaps: a snapshot whose CPUs reach back unequally far says so" {
	guest_sh 'taskset -c 0 ptcap snapshot --buffer 64K -- \
		sh -c "taskset -pc 1 \$\$; exec counting indirect 100000" 2>log'
	info perf.data 'any(.gaps[]; .cause == "overwritten" and .cpu == 1 and .duration_ns > 0)'
	assert_agreement log
}

@test "gaps: a file that a full disk cut short ends in a gap, also in the last line" {
	mkdir small
	run -125 guest_sh 'mount -t tmpfs -o size=200k none small
		ptcap record -o small/perf.data -- pacing wander 100 2>log || status=$?
		cp small/perf.data .; umount small; exit $status'
	info perf.data '.gaps[-1].cause == "unfinished" or .gaps[0].cause == "unfinished"'
	grep "^ptcap: $(ptcap info --json perf.data | jq .bytes) bytes" log
	assert_agreement log
}

# The last that CPU 1 sees is an exit, which must not keep the gap from starting later.
@test "gaps: after SIGKILL, all that came before the unfinished gap is in the file" {
	guest_sh 'taskset -c 0 ptcap record -- \
			sh -c "pacing wander 20 >counts; taskset -c 1 true; : >ran; exec sleep inf" &
		await test -e ran
		# The log of the kernel is in the clock of perf.
		echo "<7>ran" >/dev/kmsg
		ran=$(busybox dmesg | awk -F"[][.]" "/] ran\$/ { second = \$2 } END { print second + 1 }")
		# Only a file that has grown is flushed.
		flushed() {
			kill -STOP $(pgrep -P $!); kill -CONT $(pgrep -P $!)
			ptcap info --json perf.data | jq -e ".gaps[0].time > ${ran}e9"
		}
		await flushed >/dev/null
		kill -KILL $!'
	assert_exact_counts perf.data counts
	info perf.data "[.gaps[].cause] == [\"unfinished\"] and .gaps[0].time > $(
		perf script -i perf.data --itrace=c --ns -F time,ip,addr,sym |
			awk '$NF ~ /^counted_/ { time = $1 } END { gsub(/[.:]/, "", time); print time }')"
}

# usage: attach_to_relays DIR [WRAPPER]
# "tasks" lists the reader's threads. It starts more of them between attaching and enabling.
attach_to_relays() {
	guest_sh 'cd "$(mktemp -d -p /dev/shm)"
		pacing relays '"$1"' 4 >counts &
		await test -e ready
		'"${2-}"' ptcap record -p $! --ready-fd 3 3> >(read -r && : >go) 2>log &
		ln -s /proc/$!/task tasks
		wait $!
		cp counts log perf.data "$OLDPWD"'
}

@test "gaps: -p traces the threads that are forked while their events are being enabled" {
	for _ in 1 2 3 4; do
		attach_to_relays tasks without-perfmon
		run ! grep warning log
		assert_exact_counts perf.data counts
	done
}

# An ordinary user opens events on each thread, and strace makes that outlast any of these threads.
# bats test_tags=slow
@test "gaps: threads that end faster than -p can attach to them are a not-followed gap" {
	guest_sh 'sysctl -q kernel.perf_event_paranoid=2
		cd "$(as user1 mktemp -d -p /dev/shm)"
		as user1 pacing relays /proc 4 >/dev/null &
		await test -e ready
		exits 125 as user1 strace -o /dev/null -e trace=perf_event_open \
			-e inject=perf_event_open:delay_enter=50ms \
			ptcap record -N --strict -p "$(pgrep -x pacing)" -- true 2>log
		cp log perf.data "$OLDPWD"'
	grep 'some may go untraced' log
	info perf.data 'any(.gaps[]; .cause == "not-followed" and .duration_ns == null)'
	assert_agreement log
}

@test "gaps: -p misses no thread however short its life" {
	attach_to_relays /proc
	info perf.data '.gaps == []'
	assert_exact_counts perf.data counts
}

@test "gaps: intel_pt is restarted, and its gap reported, though the news of its stop was lost" {
	guest_sh 'taskset -c 0 ptcap snapshot -e intel_pt//u --buffer 64K -- taskset -c 1 bash -c "
		kill -STOP \$PPID
		churning switches 4000 >/dev/null
		labctl misbehave nmi:1
		for _ in {1..200}; do read -t 0.001 <>/dev/ptmx; done
		labctl misbehave none
		kill -CONT \$PPID; kill -USR2 \$PPID
		until grep -q snapshot.1 log; do sleep 0.1; done
		exec pacing snapshots log 2 >/dev/null" 2>log'
	info perf.data 'any(.gaps[]; .cause == "buffer-full" and .cpu == 1)'
	decoded_counts perf.data | grep '^counted_even '
}

# A PMI moves that driver's head back, and has its event disabled.
@test "gaps: after a stray PMI, intel_pt's snapshots are cut there, and each has a gap" {
	guest_sh 'log=$(mktemp -p /dev/shm)
		taskset -c 0 ptcap snapshot -e intel_pt/psb_period=0/u --buffer 64K -- \
			taskset -c 1 pacing snapshots $log 60 >counts 2>$log &
		await grep -q "snapshot 2" $log
		# The workload waits for the reader, and one in 32 of its switches is met by a PMI.
		kill -STOP $!
		labctl misbehave nmi:1
		taskset -c 1 chrt -f 1 bash -c "for _ in {1..400}; do read -t 0.005 <>/dev/ptmx; done; :"
		labctl misbehave none
		kill -CONT $!
		wait $!'
	run -0 stretches perf.data "$(total_calls counts)"
	((${#lines[@]} > 1))
	info perf.data '[.gaps[] | select(.cause == "buffer-full" and .cpu == 1)] as $gaps |
		$gaps != [] and all(.snapshots[].time | select(. > $gaps[0].time) as $time |
			any($gaps[]; .time < $time and $time <= .time + .duration_ns); .)'
}
