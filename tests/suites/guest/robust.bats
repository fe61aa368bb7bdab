#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
# record and snapshot when things go wrong.
# shellcheck disable=SC2016,SC2154 # the guest expands the scripts; bats sets $stderr
load capture

# usage: refused PATTERN SCRIPT
# It fails as the reader's own failures do, runs no command, and touches no file.
refused() {
	run -125 guest_sh "$2"
	# shellcheck disable=SC2053 # it is a pattern
	[[ $output == *$1* ]]
	[ "$(<perf.data)" = old ]
	[ "$(ls -A)" = perf.data ]
}

# bats test_tags=kernels
@test "robust: a failure names its cause and remedy, and leaves the old file alone" {
	echo old >perf.data
	chmod 666 perf.data
	refused 'perf_event_paranoid*sysctl' 'echo 2 >/proc/sys/kernel/perf_event_paranoid
		as user1 ptcap record -a touch ran'
	refused "no term 'fast'*psb_period" 'ptcap record -e ptcap/fast/u touch ran'
	refused 'cannot write nowhere/x*-o' 'ptcap snapshot -o nowhere/x touch ran'
	refused 'cannot write perf.data: Permission denied' 'chmod 644 perf.data
		as user1 ptcap record touch ran'
	refused 'module is not installed*ptcap-dkms' 'rmmod ptcap; ptcap record touch ran'
}

@test "robust: what is over a limit is refused before anything runs" {
	echo old >perf.data
	chmod 666 perf.data
	refused 'CPU 9 is not online' 'ptcap record -C 9 touch ran'
	refused 'needs 64 KiB' 'ptcap snapshot --buffer 32K touch ran'
	refused 'lock*--buffer' 'echo 2 >/proc/sys/kernel/perf_event_paranoid; ulimit -l 64
		as user1 ptcap record --buffer 64M touch ran'
	refused 'no psb_period=9' 'ptcap record -e ptcap/psb_period=9/u touch ran'
}

@test "robust: the default buffer is what the user may lock" {
	guest_sh 'echo 2 >/proc/sys/kernel/perf_event_paranoid; ulimit -l 0
		as user1 ptcap record -- counting loop >counts'
	decode_with_binaries_of user1
	assert_exact_counts perf.data counts
	perf evlist -f -v -i perf.data | grep 'aux_watermark: 65536'
}

@test "robust: the reader names the process that holds PT, through either driver" {
	run -0 guest_sh 'ptcap record -o held -e intel_pt//u -a -- sh -c "echo \$PPID; ! ptcap record true"
		ptcap record -o held -a -- sh -c "echo \$PPID; ! ptcap record -e intel_pt//u true"'
	[[ $output == *"ptcap (PID ${lines[0]})"*"ptcap (PID ${lines[1]})"* ]]
	[ ! -e perf.data ]
}

@test "robust: after SIGINT or SIGTERM the file is whole, and private" {
	guest_sh 'umask 0
		for signal in INT TERM; do
			WORKLOAD_READY=$signal ptcap record -o $signal.data counting forever 9 >$signal.counts &
			await test -e $signal
			kill -$signal $!; wait $!
		done
		rm -f /dev/shm/live
		ptcap record -a -o all.data --ready-fd 3 3>/dev/shm/live &
		await test -s /dev/shm/live
		kill -INT $!; wait $!'
	assert_exact_counts INT.data INT.counts
	assert_exact_counts TERM.data TERM.counts
	run -0 --separate-stderr ptcap info all.data
	[ -z "$stderr" ]
	[ "$(stat -c %a ./*.data | sort -u)" = 600 ]
}

@test "robust: after SIGKILL the file decodes up to the last flush, and the target runs on" {
	guest_sh 'ptcap record -- sh -c "counting mix 50 >counts; : >ran
			until [ -e go ]; do sleep 0.2; done
			: >ran-on" &
		await test -e ran
		data_size() { od -An -j48 -N8 -tu8 perf.data; }
		for flush in 1 2 3; do
			before=$(data_size)
			grown() { (($(data_size) > before)); }
			await grown
		done
		kill -KILL $!; : >go
		await test -e ran-on'
	run -0 ptcap info perf.data
	[[ $output == *unfinished* ]]
	for perf in perf perf-6.1; do
		[ "$(decoded_counts perf.data $perf)" = "$(<counts)" ]
	done
}

@test "robust: a file on the lab's 9p share stays whole while it is looked at" {
	guest_sh 'ptcap record -- counting paced 150 >counts &
		while kill -0 $! 2>/dev/null; do [ -s perf.data ] || :; done
		wait $!'
	assert_exact_counts perf.data counts
}

@test "robust: after a full disk the file is valid, and the command runs to its end" {
	mkdir small
	run -125 --separate-stderr guest_sh 'mount -t tmpfs -o size=200k none small
		taskset 2 ptcap record --lossless --buffer 64K -o small/perf.data -- \
			counting indirect 100000 >counts || status=$?
		cp small/perf.data .; umount small; exit $status'
	[[ $stderr == *'No space left on device; make room'* ]]
	[ "$(total_calls counts)" = 100000 ]
	info perf.data '.bytes > 140000'
	for perf in perf perf-6.1; do
		run -0 stretches perf.data 100000 $perf
		[[ $output =~ ^0\ [0-9]{5}$ ]]
	done
}

@test "robust: -p takes 1,000 threads under the usual limit on open files" {
	guest_sh 'echo 2 >/proc/sys/kernel/perf_event_paranoid
		ulimit -Hn 524288; ulimit -Sn 1024
		as user1 sh -c "echo \$\$ >pid; exec pacing waiting 1000 3" >counts &
		await test -e ready
		(ulimit -Hn 1024; ! as user1 ptcap record -p "$(<pid)" 2>refusal)
		as user1 ptcap record -p "$(<pid)" --ready-fd 3 3> >(read -r && : >go)'
	grep '1001 threads .*ulimit -Hn' refusal
	decode_with_binaries_of user1
	assert_exact_counts perf.data counts
}

@test "robust: odd bytes in names stay text, and the decode command still works" {
	local name=$'a\e[2J\n\xff"b'

	cp "$(command -v counting)" "$name"
	run -0 --separate-stderr guest ptcap snapshot -o "$name.data" -- "./$name" loop 5
	[[ $stderr != *$'\e'* ]]
	iconv -f UTF-8 -t UTF-8 <<<"$stderr"
	bash -c "${stderr##*see it with: } --json" | grep -a counted_loop
	info "$name.data" '.bytes > 0'
	run -127 guest ptcap record "$name"
	[[ $output == *'a\x1b[2J\x0a\xff"b'* ]]
}

@test "robust: a kernel trace replaces a file and a directory, but no directory of other things" {
	mkdir other perf.data.old perf.data.old/kcore_dir
	touch perf.data perf.data.old/{data,kcore_dir/kcore}
	run -125 guest ptcap record -o other true
	[[ $output == *'other is a directory'* ]]
	guest ptcap snapshot -e ptcap//k -- counting syscall 20
	[ -f perf.data.old ]
	[ ! -s perf.data.old ]
	[ "$(decode_calls perf.data | count_getppid)" = 20 ]
	guest ptcap record true
	[ -f perf.data ]
	[ -d perf.data.old/kcore_dir ]
}
