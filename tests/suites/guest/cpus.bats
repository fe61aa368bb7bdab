#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
# What differs between real CPUs: kinds of core, errata, timing packets and mitigations.
# shellcheck disable=SC2016,SC2154 # the guest expands the scripts; bats sets $stderr
load guest
load counts

teardown() {
	guest labctl misbehave "${LAB_MISBEHAVE:-none}"
}

# usage: on_cpu MODEL [LAB OPTION...] <SCRIPT
# Runs the script in a guest of its own. "try NAME COMMAND..." leaves its output and status in NAME.
on_cpu() {
	{
		echo 'try() { "${@:2}" &>"$1"; echo "status $?" >>"$1"; }'
		cat
	} >script
	lab_run --cpu "$@" -- bash -e script </dev/null
}

# bats test_tags=hybrid,models
@test "cpus: the kernel has a PMU for each kind of core in the table" {
	local kinds pmus=(cpu 'cpu_atom cpu_core' 'cpu_atom cpu_core cpu_lowpower')

	kinds=$(kinds_of_core)
	# Linux drives both cores of Lakefield as Atoms.
	[ "$LAB_CPU" != 138 ] || kinds=1
	[ "$(guest_sh "cd $PMU/..; echo cpu*")" = "${pmus[kinds - 1]}" ]
}

# The first recording only puts the guest's vDSO into the cache.
# bats test_tags=hybrid,models
@test "cpus: the built-in driver and perf give exact counts on every core" {
	guest_sh 'ptcap record -e intel_pt//u true
		perf record -q --no-bpf-event -N --no-buildid-mmap -o /dev/shm/perf.data -e intel_pt//u \
			-m,1024 -- sh -c "for n in \$(seq 0 $(($(nproc) - 1))); do
				taskset -c \$n counting mix 50; done"
		mv /dev/shm/perf.data .' >each
	awk '{ sum[$1] += $2 } END { for (name in sum) print name, sum[name] }' each >counts
	assert_exact_counts perf.data counts
}

# bats test_tags=hybrid
@test "cpus: each core tells linear or effective IPs, as its CPUID says" {
	local lip cpus targets=(0x100 0x10000100)

	guest cat "$PMU/cpu_caps/payloads_lip" >kinds
	(($(wc -l <kinds) == ($(kinds_of_core) > 1 ? 2 : 1)))
	while read -r lip cpus; do
		guest taskset -c "$cpus" ptcap record -N -e intel_pt//u far-jumping
		# The packet after the one that tells of 32-bit code has the address.
		perf script -f -D | grep -A 1 'MODE.Exec.* 32' | grep -m 1 -oE 'TIP(\.PGE)? 0x[0-9a-f]+' >tip
		[ "$(cut -d ' ' -f 2 tip)" = "${targets[lip]}" ]
	done <kinds
}

# Between them, these have each erratum that follows an overflow. libipt does not know the last.
# bats test_tags=slow
@test "cpus: the self-test allows for the errata of a CPU that overflows" {
	for model in 94 92 215; do
		lab_run --cpu $model --misbehave overflow:1 -- sh -c '
			echo 1 >/proc/sys/kernel/perf_event_paranoid
			setpriv --reuid user1 ptcap check --self-test' </dev/null >log || { cat log && false; }
		grep 'streaming .* overflows [1-9]' log
	done
}

# On Alder Lake, CPU 1 has the thresholds up to 12, and CPU 0 those up to 5.
@test "cpus: a term is accepted if every traced core has it, whichever core loaded the module" {
	on_cpu 151 <<-'END'
		set +e
		cd /sys/bus/event_source/devices
		for cpu in 0 1; do
			rmmod ptcap
			taskset -c $cpu modprobe ptcap
			diff -r intel_pt/caps ptcap/caps
		done >"$OLDPWD/differences"
		cd "$OLDPWD"
		cp /sys/bus/event_source/devices/ptcap/cpu_caps/cycle_thresholds .
		try driver driver threshold_verdicts
		try both ptcap record -N -e ptcap/cyc,cyc_thresh=8/u true
		try builtin ptcap record -N -e intel_pt/cyc,cyc_thresh=8/u true
		try atom ptcap record -C 1 -e ptcap/cyc,cyc_thresh=8/u -- taskset -c 1 counting loop
		modprobe -q msr allow_writes=on
		for cpu in 0 1; do
			try raw$cpu taskset -c $cpu rawpt ctl=0x400002 ctl=0
		done
		labctl violations >broken
	END
	tail ./*
	[ ! -s differences ]
	[ "$(xargs <cycle_thresholds)" = '3f 0 1fff 1' ]
	[ "$(xargs <driver)" = 'any CPU: EINVAL CPU 0: EINVAL CPU 1: ok status 0' ]
	[[ $(<both) == *'CPU 0 has no cyc_thresh=8; it has 0, 1, 2, 3, 4, 5'*'status 125' ]]
	[[ $(<builtin) == *'CPU 0 has no cyc_thresh=8'*'status 125' ]]
	[[ $(<atom) == *'status 0' && $(ptcap info --json perf.data | jq .bytes) -gt 0 ]]
	[[ $(xargs <raw0) == 'fault status 0' && $(<raw1) == 'status 0' ]]
	[[ $(<broken) == 'cpu 0: unsupported-setting: CycThresh in RTIT_CTL 0x400002' ]]
}

# bats test_tags=slow
@test "cpus: a lesser core that comes online after the module was loaded is not programmed" {
	on_cpu atomfirst --append maxcpus=1 <<-'END'
		set +e
		try late ptcap record -N -e ptcap/cyc,cyc_thresh=8/u -- sh -c '
			echo 1 >/sys/devices/system/cpu/cpu1/online; taskset -c 1 counting loop'
		dmesg >log
		rmmod ptcap
		modprobe ptcap
		try reloaded ptcap record -N --strict -- taskset -c 1 counting loop
	END
	tail late reloaded
	[[ $(<late) == *'CPU 1 has come online, and has no trace'*cpu-hotplug*'status 0' ]]
	[[ $(<reloaded) == *'status 0' ]]
	grep 'CPU 1 lacks .* reload' log
}

# bats test_tags=slow
@test "cpus: a kernel that keeps the LBR and PT apart is named as the cause" {
	on_cpu 173 --kernel 6.1 <<-'END'
		set +e
		try builtin perf record --no-bpf-event -N -o /dev/null -e intel_pt//u \
			-e cycles/branch_type=any/u true
		try ours ptcap snapshot --call-stack true
	END
	tail builtin ours
	[[ $(<builtin) == *busy* ]]
	[[ $(<ours) == *'kernel does not know this CPU'*'LBR'*'status 125' ]]
	run -1 grep -E 'held|in use|PID' ours
}

# bats test_tags=slow
@test "cpus: a kernel trace decodes through the thunks of the ITS mitigation" {
	on_cpu 140 --append mitigations=auto <<-'END'
		cat /sys/devices/system/cpu/vulnerabilities/indirect_target_selection >mitigation
		ptcap record -e ptcap//uk --buffer 32M -- counting syscall 50 >counts
	END
	cat mitigation
	grep -q 'Aligned branch/return thunks' mitigation
	decode_with_binaries_in .debug
	assert_exact_counts perf.data counts
	[ "$(decode_calls perf.data | count_getppid)" = 50 ]
}

# The guest is slow and its crystal is not, so with every MTC even the start of perl can take minutes.
# How many MTCs one call makes depends on the host's speed, so the calls go on until the hold.
@test "cpus: the MTCs of a long system call do not use up the lossless margin" {
	cat >long-call <<-'END'
		open ZERO, "/dev/zero";
		open GO, "/dev/shm/go";
		sysread GO, $word, 1;
		until (-e "held") { undef $zeros; sysread ZERO, $zeros, 64 << 20 }
	END
	guest_sh 'mkfifo /dev/shm/go
		ptcap record -N --lossless --hold-timeout 1h --buffer 256K -- perl long-call 2>log &
		exec 3>/dev/shm/go
		rm /dev/shm/go
		sleeps_in() { grep -qs "$1" "/proc/$(pgrep -nx perl)/stack"; }
		await sleeps_in pipe_read
		kill -STOP $!
		await grep -q "^State:.T" /proc/$!/status
		labctl misbehave every-mtc
		echo >&3
		await sleeps_in pt_hold
		labctl misbehave none
		: >held
		kill -CONT $!
		wait $!'
	cat log
	ptcap info --json perf.data | jq -e '.gaps == [] and .held_ns > 0'
}

# usage: filtered_snapshot EVENT
# The function runs first, and then a second of code that is outside the filter.
filtered_snapshot() {
	guest_sh "labctl misbehave every-mtc
		taskset 1 ptcap snapshot -e $1 --buffer 128K \\
			--filter \"filter counted_loop @ \$(which counting)\" -- \\
			sh -c 'counting loop; timeout 1 sha256sum /dev/zero || true' 2>log"
	cat log
	reach=$(ptcap info --json perf.data | jq '.snapshots[0].reach_ns')
	branches=$(perf script -f --itrace=b -F ip,sym | grep -c counted_loop || true)
	grep -q 'reaching back [0-9]' log
	ptcap info perf.data | grep 'reaching back [0-9]'
}

@test "cpus: timing packets do not push a filtered function out of a snapshot, which tells its reach" {
	filtered_snapshot ptcap//u
	((branches > 0 && reach > 1000000000))
	filtered_snapshot ptcap/mtc_period=3/u
	((branches == 0 && reach > 0 && reach < 1000000000))
}

# usage: filter_programs COMMAND
# On one CPU a shell often runs between its child's exec and the function.
filter_programs() {
	echo 'for _ in $(seq 15); do counting loop; done' >programs
	guest_sh 'taskset 1 ptcap record --filter "filter counted_loop @ $(which counting)" -- '"$1"
	traced=$(perf script -f --itrace=b -F pid,ip,sym | awk '/counted_loop/ { print $1 }' | sort -u | wc -l)
	causes=$(ptcap info --json perf.data | jq -r '.gaps[].cause')
}

# bats test_tags=kernels
@test "cpus: a file's filter holds in each program that the command starts" {
	filter_programs 'sh programs'
	[[ $traced == 15 && $causes == '' ]]
}

# bats test_tags=kernels
@test "cpus: a file's filter holds in grandchildren, or is a gap before Linux 6.12" {
	filter_programs 'sh -c "sh programs; true"'
	if printf '%s\n' 6.12 "$(guest uname -r)" | sort -VC; then
		[[ $traced == 15 && $causes == '' ]]
	else
		[ "$causes" = not-followed ]
	fi
}

# usage: filter_library PYTHON
# The program has load() for a library of Debian's, and call() for a function of it.
filter_library() {
	cat >app.py <<-END
		import ctypes
		from concurrent.futures import ThreadPoolExecutor
		def load(): return ctypes.CDLL("liblzma.so.5")
		def call(library): library.lzma_version_number()
		pool = ThreadPoolExecutor(1)
		$1
	END
	guest_sh 'ptcap record -N --filter "filter lzma_version_number @ /lib/x86_64-linux-gnu/liblzma.so.5" \
		-- python3 -IS app.py 2>log'
	cat log
	traced=$(perf script -f --itrace=b -F ip,sym | grep -c lzma_version_number || true)
	causes=$(ptcap info --json perf.data | jq -r '.gaps[].cause')
}

# bats test_tags=slow
@test "cpus: a filter on a library holds in later threads, and is a gap for earlier ones" {
	filter_library 'pool.submit(call, load())'
	[[ $traced != 0 && $causes == '' ]]
	filter_library 'pool.submit(int); pool.submit(call, load())'
	[[ $traced == 0 && $causes == not-followed ]]
	grep 'tells only one of its threads' log
}

# perf switches between such threads without stopping the trace, so only times tell them apart.
@test "cpus: under a filter's few MTCs, each branch is still in the right thread" {
	guest_sh 'taskset 1 ptcap record --strict --filter "filter counted_thread @ $(which counting)" -- \
		counting threads 30000'
	perf script -f --itrace=b -F tid,ip,sym,flags | awk '/return.* counted_thread/ { n[$1]++ }
		END { for (tid in n) print n[tid] }' >returns
	[ "$(xargs <returns)" = '30000 30000 30000 30000' ]
}
