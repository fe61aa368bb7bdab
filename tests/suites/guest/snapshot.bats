#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
# ptcap snapshot, by signal and at the end.
# shellcheck disable=SC2016,SC2154 # the guest expands the scripts; bats sets $stderr
load capture

# The end of the last piece of a file's trace, which is the position of its CPU
position() {
	perf script -D -i "$1" | awk '/PERF_RECORD_AUXTRACE size/ {
		for (i = 1; i < NF; i++) value[$i] = $(i + 1) }
		END { print value["offset:"], "+", value["size:"] }'
}

# bats test_tags=kernels,profiles,oldest
@test "snapshot: 50 that overlap decode with every call once, and hold only new bytes" {
	guest_sh 'ptcap snapshot --buffer 256K -- taskset 2 pacing snapshots /dev/shm/log 50 \
		>counts 2>/dev/shm/log'
	info perf.data '.gaps == [] and .bytes > 2 * 262144'
	info perf.data '[.snapshots[].trigger] == [range(50) | "sigusr2"]'
	info perf.data "$(stat -c %s perf.data) < 1.25 * .bytes"
	for perf in perf perf-6.1; do
		[ "$(stretches perf.data "$(total_calls counts)" $perf)" = "0 $(total_calls counts)" ]
	done
	[ "$(perf script -i perf.data --no-itrace | grep -c ptcap:sigusr2)" = 50 ]
}

@test "snapshot: with intel_pt they are trimmed by content" {
	guest_sh 'ptcap snapshot -e intel_pt//u --buffer 128K -- \
		taskset 2 pacing snapshots /dev/shm/log 20 \
		>counts 2>/dev/shm/log'
	info perf.data '.gaps == [] and .bytes > 131072 and (.snapshots | length) == 20'
	assert_exact_counts perf.data counts
}

# bats test_tags=kernels,profiles,misbehave,oldest
@test "snapshot: a ring that laps leaves an overwritten gap, and goes on at a PSB" {
	guest_sh 'taskset 2 ptcap snapshot --buffer 64K -- pacing laps /dev/shm/log 3 \
		>counts 2>/dev/shm/log'
	info perf.data '[.gaps[] | select(.cause == "overwritten") | .cpu] == [1, 1]'
	for perf in perf perf-6.1; do
		run -0 stretches perf.data 150000 $perf
		info perf.data "(.gaps | length) >= ${#lines[@]} - 1 and ${#lines[@]} >= 3"
		[ -n "$LAB_MISBEHAVE" ] || [ "$(cut -d' ' -f2 <<<"$output" | xargs)" = '50000 100000 150000' ]
	done
}

# bats test_tags=kernels,oldest
@test "snapshot: after many laps the position equals the bytes that the CPU wrote" {
	guest_sh 'labctl stats >before
		taskset 2 ptcap snapshot --buffer 64K -- counting indirect 300000
		labctl stats >after'
	local written=$(($(jq .bytes after) - $(jq .bytes before)))
	local padding=$(($(position perf.data) - written))

	((written > 16 * 65536 && padding >= 0 && padding < 8))
	run -0 stretches perf.data 300000
	[[ $output =~ ^2[89][0-9]{4}\ 300000$ ]]
}

@test "snapshot: the one at exit says that no trigger fired, unless it is turned off" {
	run -0 --separate-stderr guest ptcap snapshot -- counting mix
	[[ $stderr == *'no trigger fired'* ]]
	assert_exact_counts perf.data <(echo "$output")
	info perf.data '[.snapshots[].trigger] == ["exit"]'
	cp perf.data kept
	run -4 guest ptcap snapshot --no-exit-snapshot -- sh -c 'exit 4'
	[[ $output == *'nothing was written'* ]]
	cmp perf.data kept
	[ ! -e perf.data.old ]
}

@test "snapshot: an interruption takes one, and reaches the command" {
	guest_sh 'WORKLOAD_READY=ready ptcap snapshot -- counting forever 10 >counts &
		await test -e ready
		kill -TERM $!; wait $!'
	[ -s counts ]
	info perf.data '[.snapshots[].trigger] == ["interrupt"] and .bytes > 0'
	[ -z "$(decode_errors perf.data)" ]
}

@test "snapshot: the one that reaches --max-size is whole, and the last" {
	run -0 --separate-stderr guest ptcap snapshot --max-size 16K -- pacing wander 10
	[[ $stderr == *'reached --max-size'* ]]
	assert_exact_counts perf.data <(echo "$output")
	guest_sh 'ptcap snapshot --max-size 16K -- sh -c "counting indirect 9999
		for i in 1 2 3; do kill -USR2 \$PPID; sleep 0.2; done"'
	info perf.data '[.snapshots[].trigger] == ["sigusr2"]'
}

@test "snapshot: nothing is written before the first, and one of an idle ring adds no trace" {
	guest_sh 'rm -f /dev/shm/live; mkfifo work idle; mkdir out
		sh -c "read x <work; counting loop 40 >counts; : >done; read x <idle" & target=$!
		PERF_BUILDID_DIR=$PWD/out/cache ptcap snapshot -o out/perf.data -p $target \
			--ready-fd 3 3>/dev/shm/live 2>/dev/shm/log &
		await test -s /dev/shm/live
		echo >work
		await test -e done
		await grep -q "^State:.S" /proc/$target/status
		ls -A out >before
		for n in 1 2; do
			kill -USR2 $!
			await grep -q "snapshot $n" /dev/shm/log
			cp out/perf.data $n.data
		done
		kill -INT $!; wait $!'
	[ ! -s before ]
	info out/perf.data "(.snapshots | length) == 2 and .gaps == [] and
		.bytes == $(ptcap info --json 1.data | jq .bytes)"
	assert_exact_counts 1.data counts
}

@test "snapshot: a binary that could not be cached is copied for the next file, though it is gone" {
	guest_sh 'cp "$(command -v pacing)" /dev/shm/app
		: >cache
		{ /dev/shm/app waiting 1 40 >counts; : >ended; exec sleep inf; } & target=$!
		await test -e ready
		PERF_BUILDID_DIR=$PWD/cache ptcap snapshot --switch-output -p $target \
			--ready-fd 3 3>/dev/shm/attached 2>/dev/shm/log &
		await test -s /dev/shm/attached
		kill -USR2 $!
		await grep -q "snapshot 1" /dev/shm/log
		grep "cannot copy" /dev/shm/log
		rm cache /dev/shm/{app,attached}
		: >go
		await test -e ended
		kill -USR2 $!
		await grep -q "snapshot 2" /dev/shm/log
		kill $target; wait $!'
	local files=(perf.data.*)

	decode_with_binaries_in cache
	assert_exact_counts "${files[-1]}" counts
}

@test "snapshot: --switch-output writes files that each decode alone" {
	guest_sh 'ptcap snapshot --switch-output -- taskset 2 pacing snapshots /dev/shm/log 3 \
		>counts 2>/dev/shm/log'
	local files=(perf.data.*) reached=0 total first end

	total=$(total_calls counts)
	[ "${#files[@]}" = 3 ]
	[ ! -e perf.data ]
	for file in "${files[@]}"; do
		[[ $file =~ ^perf\.data\.[0-9]{16}$ ]]
		info "$file" '(.snapshots | length) == 1 and .gaps == []'
		run -0 stretches "$file" "$total"
		read -r first end <<<"$output"
		((${#lines[@]} == 1 && first <= reached && end > reached && end - first < total))
		reached=$end
	done
	((reached == total))
}

@test "snapshot: SIGUSR2s without end do not keep the reader from ending with its command" {
	guest_sh 'timeout -s KILL 120 ptcap snapshot -N --buffer 64K -- bash -c "
		while kill -USR2 \$PPID; do :; done 2>/dev/null &
		until [ -e perf.data ]; do :; done"'
	info perf.data '.finished and .snapshots[0].trigger == "sigusr2"'
}
