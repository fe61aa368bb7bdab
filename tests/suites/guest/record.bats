#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
# ptcap record, judged by what stock perf decodes.
# shellcheck disable=SC2016,SC2154 # the guest expands the scripts; bats sets $stderr
# shellcheck disable=SC2030,SC2031,SC2317 # tests call the helpers, and counts.bash calls perf()
load capture

# bats test_tags=kernels,profiles,misbehave,oldest
@test "record: recursion, threads, exec, signals, longjmp and the vDSO decode exactly" {
	guest ptcap record -- counting mix >counts
	assert_exact_or_gaps perf.data counts
	assert_exact_or_gaps perf.data counts perf-6.1
}

@test "record: the last line gives bytes, gaps and a command that works as printed" {
	run -0 --separate-stderr guest ptcap record -o "it's here" -- counting loop 7
	[ "$output" = 'counted_loop 7' ]
	[[ $stderr =~ ^ptcap:\ ([0-9]+)\ bytes.*,\ 0\ gaps\;\ decode\ with:\ (perf\ .*)$ ]]
	local bytes=${BASH_REMATCH[1]} command=${BASH_REMATCH[2]}
	info "it's here" ".bytes == $bytes and .bytes == ([.streams[].bytes] | add)"
	HOME=/nowhere bash -c "$command" >calls 2>complaints
	(($(grep -c counted_loop calls) >= 7))
	diff complaints /dev/null
}

# On its target's CPU and with priority, the reader keeps up however loaded the host is. The target
# is real-time too, since the kernel lets an ordinary task that has been starved outrank the reader.
# On PREEMPT_RT the reader is woken by the irq_work thread, which must outrank the target as well.
# bats test_tags=kernels,profiles,misbehave
@test "record: a trace 20 times its buffer is whole, with the NMI watchdog on and off" {
	guest_sh 'was=$(</proc/sys/kernel/nmi_watchdog)
		if waker=$(pgrep -x irq_work/1); then
			trap "chrt -f -p 1 $waker" EXIT
			chrt -f -p 2 "$waker"
		fi
		# Held open, or the word to go is lost if it comes before the target listens.
		mkfifo /dev/shm/go
		exec 3<>/dev/shm/go
		rm /dev/shm/go
		for watchdog in 0 1; do
			echo $watchdog >/proc/sys/kernel/nmi_watchdog
			taskset 2 chrt -f 1 sh -c "read x <&3; exec counting paced 80" &
			taskset 2 chrt -f 2 ptcap record -o /dev/shm/paced --buffer 16K -p $! --ready-fd 3
			mv /dev/shm/paced $watchdog.data
		done
		echo "$was" >/proc/sys/kernel/nmi_watchdog
		! dmesg | grep -i "NMI received for unknown"'
	for run in 0 1; do
		run -0 stretches $run.data 80000
		if [ -z "$LAB_MISBEHAVE" ]; then
			[ "$output" = '0 80000' ]
			info $run.data '.gaps == [] and .bytes > 20 * 16384'
		else
			info $run.data "(.gaps | length) >= ${#lines[@]} - 1 and ${#lines[@]} > 1"
		fi
	done
}

stalled_reader() {
	guest taskset 2 ptcap record -e "$1" --buffer 64K -- pacing stall perf.data >counts
	info perf.data 'any(.gaps[]; .cause == "buffer-full" and .cpu == 1 and .time > 0)'
	run -0 --separate-stderr decode_errors perf.data
	[[ $output == *'Lost trace data'* ]]
	for perf in perf perf-6.1; do
		run -0 stretches perf.data "$(total_calls counts)" $perf
		((${#lines[@]} >= 2))
		info perf.data "(.gaps | length) >= ${#lines[@]} - 1"
		[ -n "$LAB_MISBEHAVE" ] || [[ ${lines[0]} =~ ^0\ [0-9]{4,5}$ ]]
		[ -n "$LAB_MISBEHAVE" ] || [[ ${lines[-1]} == *" $(total_calls counts)" ]]
	done
}

# bats test_tags=kernels,profiles,misbehave,oldest
@test "record: a stalled reader loses no byte that was there, and the gap is reported" {
	stalled_reader ptcap//u
}

# bats test_tags=kernels
@test "record: a kernel trace decodes through a system call" {
	guest ptcap record -e ptcap//uk -- counting syscall 50 >counts
	[ "$(stat -c %a perf.data perf.data/data perf.data/kcore_dir/kcore | xargs)" = '700 600 600' ]
	info perf.data '.gaps == [] and .bytes > 0'
	for perf in perf perf-6.1; do
		assert_exact_counts perf.data counts $perf
		[ "$(decode_calls perf.data $perf | count_getppid)" = 50 ]
	done
}

@test "record: intel_pt gives the same counts, and the same report of a gap" {
	guest ptcap record -e intel_pt//u -- counting mix >counts
	assert_exact_counts perf.data counts
	rm perf.data
	stalled_reader intel_pt//u
}

# bats test_tags=kernels
@test "record: -p traces threads and children that were there before, until they end" {
	guest_sh 'sh -c "pacing waiting 3 500 >counts; true" &
		await test -e ready
		ptcap record -p $! --ready-fd 3 3> >(read -r && : >go)'
	assert_exact_counts perf.data counts
	[ "$(perf script -i perf.data --itrace=c -F comm | tr -d " " | sort -u | xargs)" = 'pacing sh' ]
}

# bats test_tags=kernels
@test "record: -a and -C trace CPUs, and the command sets the duration" {
	guest_sh '{ pacing waiting 2 500 >all.counts; : >ended; } &
		await test -e ready
		ptcap record -a -o all.data -- sh -c ": >go; until [ -e ended ]; do sleep 0.1; done"
		ptcap record -C 1 -o one.data -- taskset 1 sh -c \
			"counting recursion; taskset 2 counting loop 300" >one.counts'
	assert_exact_counts all.data all.counts
	info one.data '[.streams[].cpu] == [1]'
	[ "$(decoded_counts one.data)" = 'counted_loop 300' ]
}

# bats test_tags=kernels
@test "record: a target in other mount and PID namespaces decodes after they are gone" {
	mkdir inside
	guest_sh 'export PERF_BUILDID_DIR=$PWD/cache
		unshare --mount --pid --fork sh -c "mount -t tmpfs none inside
			cp $(command -v pacing) inside/app; cp $(command -v counting) inside/late
			truncate -s 64M inside/app
			inside/app waiting 2 300; inside/late paced 30 >/dev/null; inside/late loop 9" >counts &
		await test -e ready
		ptcap record -p $! & reader=$!
		# The brief program comes and goes while the large one is being copied.
		copying() { [ -n "$(find cache -name "elf*" -size +4M)" ]; }
		await copying 2>/dev/null
		: >go
		wait $reader'
	[ -z "$(ls inside)" ]
	decode_with_binaries_in cache
	run -0 decode_errors perf.data
	[ -z "$output" ]
	decoded_counts perf.data >decoded
	[ "$(total_calls decoded)" = 30600 ]
	grep -x 'counted_loop 9' decoded
}

@test "record: a redeploy does not spoil the trace, and -N copies nothing" {
	guest_sh 'cp "$(command -v pacing)" app
		PERF_BUILDID_DIR=$PWD/none ptcap record -N -o other.data -- ./app threads 1 5
		PERF_BUILDID_DIR=$PWD/cache ptcap record -- ./app threads 1 50 >counts
		cp /bin/true app'
	[ ! -e none ]
	decode_with_binaries_in cache
	assert_exact_counts perf.data counts
	run -0 perf buildid-list -i perf.data
	[[ $output == *"$PWD/app"* && $output == *'[vdso]'* ]]
}

# bats test_tags=profiles
@test "record: --filter keeps one function, where the CPU has filters" {
	local filter='filter counted_odd @ /opt/lab/stage/bin/counting'

	if [ "$LAB_CPU" = broadwell ]; then
		run -125 guest ptcap record --filter "$filter" -- counting indirect
		[[ $output == *'no address filters'* ]]
		return
	fi
	guest ptcap record --filter "$filter" -- counting indirect >counts
	run -0 --separate-stderr perf script -i perf.data --itrace=i1ie -F ip,sym
	[ "$(awk '{ print $NF }' <<<"$output" | sort -u)" = counted_odd ]
	[ "$(grep -c "^${lines[0]}" <<<"$output")" = "$(awk '/odd/ { print $2 }' counts)" ]
}

@test "record: terms reach the CPU, and sizes are taken as people type them" {
	guest_sh 'ptcap record -e " PTCAP/ptw, cyc=1,psb_period=0x0/U" -m,16 -- counting ptwrite 3 >counts
		for size in --buffer={64k,65536,"0.0625 MiB",40K} -m,64K; do
			ptcap record -o /dev/null "$size" -- sh -c "grep perf_event /proc/\$PPID/maps"
		done >maps'
	assert_exact_counts perf.data counts
	[ "$(perf script -i perf.data --itrace=w | grep -c ptwrite:)" = 6 ]
	perf evlist -v -i perf.data | grep 'aux_watermark: 16384'
	while read -r range _ offset _; do
		((16#$offset == 0)) || echo $((16#${range#*-} - 16#${range%-*}))
	done <maps | sort | uniq -c | grep -Ex ' *10 65536'
}

@test "record: the exit status is the command's, as for timeout" {
	run -3 guest ptcap record sh -c 'exit 3'
	run -139 guest ptcap record sh -c 'kill -SEGV $$'
	[ -s perf.data.old ]
	cp perf.data kept
	run -127 guest ptcap record no-such-program
	[[ $output == *"cannot run 'no-such-program'"* ]]
	run -126 guest ptcap record ./kept
	[[ $output == *'Permission denied'* ]]
	cmp perf.data kept
}

@test "record: --max-size leaves no hole in a thread that changes CPUs, and the command runs on" {
	run -125 --separate-stderr guest_sh 'ptcap record --strict --max-size 200K -o /dev/shm/perf.data \
		-- pacing wander 150 || status=$?
		mv /dev/shm/perf.data .; exit $status'
	[[ $stderr == *'--strict: the file reached --max-size'* ]]
	[ "$(total_calls <(echo "$output"))" = 150000 ]
	(($(stat -c %s perf.data) >= 200 * 1024 && $(stat -c %s perf.data) < 400 * 1024))
	run -0 stretches perf.data 150000
	[[ $output =~ ^0\ [0-9]{5}$ ]]
}

@test "record: --strict passes a whole trace, and fails on a hardware overflow or an empty one" {
	guest ptcap record --strict -- counting loop
	run -125 guest_sh 'labctl misbehave overflow:1
		ptcap record --strict -- counting indirect 50000 || status=$?
		labctl misbehave none; exit $status'
	[[ $output == *'has a hardware-overflow gap'* ]]
	info perf.data 'any(.gaps[]; .cause == "hardware-overflow")'
	run -125 guest_sh 'sleep 1000 &>/dev/null &
		await grep -q nanosleep /proc/$!/wchan
		ptcap record --strict -p $! -- true'
	[[ $output == *'--strict: the trace is empty'* ]]
}

@test "record: -o - writes the pipe form, and the command's output stays out of it" {
	guest_sh 'ptcap record -o - -- counting mix 50 2>counts | cat >piped'
	assert_exact_counts piped counts
	assert_exact_counts - counts perf-6.1 < <(cat piped)
	info piped '.bytes > 0 and .gaps == []'
}

@test "record: a terminal shows size and rate, and the last line replaces them" {
	guest_sh 'script -qec "ptcap record -- sh -c \"until grep -q B/s, screen; do sleep 0.1; done\"" \
		-f screen'
	grep -E $'\r\e\\[Kptcap: [0-9.]+ [KM]?i?B, [0-9.]+ [KM]?i?B/s, 0 gaps\r' screen
	grep -E $'\r\e\\[Kptcap: [0-9]+ bytes' screen
}
