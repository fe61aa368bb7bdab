#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
# What ties snapshots to requests: histograms, percentiles, saved values, the time of day, groups.
# shellcheck disable=SC2016,SC2154 # the guest expands its scripts; run sets stderr
load service

# usage: assert_percentile KEY RANK
# The snapshot's figure is the workload's duration of that rank, to within the width of a bucket.
assert_percentile() {
	local inside outside

	inside=$(cut -d ' ' -f 1 durations | sort -n | sed -n "$2p")
	outside=$(cut -d ' ' -f 2 durations | sort -n | sed -n "$2p")
	info perf.data ".snapshots[0].timed.$1 | . >= $inside * 0.98 and . <= $outside * 1.02"
}

@test "a snapshot's percentiles are the workload's own, and a function that is not called shows" {
	guest_sh 'ptcap snapshot --trigger slow:800ms:rest --trigger slow:p99:neglected -- \
		requesting spread 1 >durations 2>log'
	cat log
	info perf.data '.snapshots[0] | .values == {} and .timed.calls == 200 and .timed.as_slow == 1'
	assert_percentile p50_ns 100
	assert_percentile p99_ns 198
	assert_percentile max_ns 200
	grep -E '^ptcap: snapshot 1: .* times the usual' log
	grep '^ptcap: slow:800ms:rest: 200 calls, p50 ' log
	[ "$(awk '/#$/ { sum += $(NF - 1) } END { print sum }' log)" = 200 ]
	grep -x 'ptcap: slow:p99:neglected: the function was never called' log
	ptcap report | grep '^At .*, the slowest of 200 calls so far: p50 '
}

# bats test_tags=kernels
@test "--save keeps what a call and a USDT span began with, and each snapshot has its time of day" {
	guest_sh 'export TZ=NPT-5:45
		date +%s >dates
		ptcap snapshot --max-snapshots 2 --trigger slow:800ms:serve \
			--trigger span:800ms:usdt:requesting:begin..usdt:requesting:end \
			--save arg1 --save "ARG2 /s" --save arg3/x,arg4/s,arg5/s,ret -- requesting values 2>log
		date +%s >>dates'
	cat log
	info perf.data '.snapshots[0] | .timed.calls == 4 and .values == {
			arg1: -100000, arg2: "/\"-1\"\n\u001b[2J\\xff", arg3: "0xfedcba9876543210",
			arg4: null, arg5: ("b" * 1024), ret: -99999 } and
		.value_remarks == { arg4: "unreadable at 0x8", arg5: "cut at 1024 bytes" }'
	info perf.data '.snapshots[1] | .timed.calls == 4 and
		.values == { arg1: -1, arg2: "select -1", arg3: "0x7", arg4: null, arg5: null }'
	for text in "$(<log)" "$(ptcap info perf.data)" "$(ptcap report --snapshot 1)"; do
		[[ $text == *'arg1=-100000, arg2="/\"-1\"\n\x1b[2J\xff", arg3=0xfedcba9876543210'* ]]
	done

	wall=$(snapshots .wall_time | head -n 1)
	[[ $wall == *.??????+05:45 && $(<log) == *"$wall"* ]]
	seconds=$(date -d "$wall" +%s.%N)
	((${seconds%.*} >= $(head -n 1 dates) && ${seconds%.*} <= $(tail -n 1 dates)))
	for perf in perf perf-6.1; do
		tod=$(TZ=UTC "$perf" script -f --no-itrace -F tod | head -n 1)
		jq -ne "$(date -ud "$tod" +%s.%N) - $seconds | fabs < 0.1"
	done
}

@test "a percentile needs no guess, and a copy of the night's directory is grouped by cause" {
	mkdir night
	service_sh '
		cp "$(command -v requesting)" /dev/shm/service
		start snapshot -o night/perf.data --switch-output --max-snapshots 0 --buffer 128K \
			--control fd:3,4 --trigger slow:p98:handle --save arg1 -- /dev/shm/service night
		await logged 1 "slow:p98:handle is armed at .*, after 100 calls"
		: >armed
		wait $reader'
	cp -r night copy
	rm -r night
	head -c 500 "$(printf '%s\n' copy/* | head -n 1)" >copy/perf.data.1
	echo 'what a hook wrote' >copy/perf.data.1.txt

	PERF_BUILDID_DIR=$PWD/none run -0 --separate-stderr ptcap report --json copy
	[[ $stderr == *'copy/perf.data.1 is left out'* && $stderr != *missing* && $stderr != *.txt* ]]
	# The threshold rises as the slow requests come, so how many of them fire is not fixed.
	jq -e --argjson files "$(compgen -G 'copy/perf.data.????????????????' | wc -l)" '
		def requests(name): [.groups[] | select(.cause | contains(name)).snapshots[].values.arg1];
		.skipped == ["copy/perf.data.1"] and ([.groups[].count] | add) == $files and
		(requests("look_up_name") | length > 0 and all(. % 20 == 9)) and
		(requests("rotate_log") | length > 0 and all(. % 40 == 39))' <<<"$output"
	run -0 --separate-stderr ptcap report copy
	[[ $output == *rotate_log*'median 4'*' arg1='*'ptcap report copy/perf.data.'* ]]
}

# bats test_tags=slow
@test "a snapshot's time of day is right after the clock is set" {
	service_sh '
		start snapshot --control fd:3,4 -- sleep 1000
		order snapshot
		trap "date -s \"3 days ago\"" EXIT
		date -s "3 days"
		order snapshot stop
		wait $reader || :'
	mapfile -t seconds < <(snapshots .wall_time | date -f - +%s)
	(((seconds[1] - seconds[0]) / 3600 == 72))
}

# bats test_tags=slow
@test "--save follows the conventions of Go and Rust, with and without DWARF, and of the kernel" {
	cat >main.go <<-'END'
		package main

		import "time"

		//go:noinline
		func Handle(path string, weight float64, count int32) (string, error) {
			time.Sleep(time.Duration(weight * float64(time.Second)))
			return path[:3+count+5], nil
		}

		func main() { Handle("/index.html and more"[:11], 0.9, -5) }
	END
	cat >main.rs <<-'END'
		#[inline(never)]
		pub fn handle(path: &str, weight: f64, count: i32) -> &str {
		    std::thread::sleep(std::time::Duration::from_secs_f64(weight));
		    &path[..(3 + count + 5) as usize]
		}
		fn main() {
		    use std::hint::black_box as hide;
		    let call: fn(&str, f64, i32) -> &str = hide(handle);
		    hide(call(&"/index.html and more"[..11], 0.9, -5));
		}
	END
	GOCACHE=/tmp/go-cache go build -o go-dwarf main.go
	GOCACHE=/tmp/go-cache go build -ldflags='-s -w' -o go-bare main.go
	rustc -O -g -o rust-dwarf main.rs
	rustc -O -Cstrip=debuginfo -o rust-bare main.rs
	# A probe in a file of the share would not reach the process that runs it.
	guest cp {go,rust}-{dwarf,bare} /dev/shm
	for program in {go,rust}-{dwarf,bare}; do
		guest ptcap snapshot --trigger "slow:800ms:$([[ $program == go* ]] && echo main.Handle || echo main::handle)" \
			--save arg1/s,arg2,ret/s -- "/dev/shm/$program"
		info perf.data '.snapshots[0].values == { arg1: "/index.html", arg2: -5, ret: "/in" }'
	done
	guest ptcap snapshot --trigger call:main.Handle --save arg2 -- /dev/shm/go-dwarf
	info perf.data '.snapshots[0].values == { arg2: -5 }'

	guest ptcap snapshot --trigger slow:0:do_sys_openat2@kernel --save arg2/s,ret -- busybox cat /none || :
	info perf.data '.snapshots[0].values | (.arg2 | startswith("/")) and (.ret | type == "number")'
}

# bats test_tags=slow
@test "a call that is stuck has its arguments" {
	guest ptcap snapshot --trigger stuck:300ms:serve --save arg1,ret -- requesting values
	info perf.data '.snapshots[0] | .running and .timed.calls == 4 and .values == { arg1: -100000, ret: null }'
}
