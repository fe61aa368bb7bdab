#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
# Triggers on Debian's own programs, stripped as they come. report.bats has Redis's slow DEL.
# shellcheck disable=SC2016 # the guest expands the scripts
# bats file_tags=slow
load guest
load counts
load triggers

@test "programs: the crash of Redis is its fault, and not the report that its handler writes" {
	guest_sh '
		redis-server --port 0 --unixsocket /dev/shm/redis --enable-debug-command yes >log &
		await redis-cli -s /dev/shm/redis ping
		mkfifo /dev/shm/ready
		ptcap snapshot --trigger crash --buffer 64K -p $! --ready-fd 3 3>/dev/shm/ready &
		read -r </dev/shm/ready
		rm /dev/shm/ready
		exits 1 redis-cli -s /dev/shm/redis debug segfault
		wait $!'
	[ "$(snapshots .signal_name)" = SIGSEGV ]
	grep -x ".*Accessing address: $(snapshots .fault_address)" log
	perf script -f -i perf.data --itrace=b -F event,ip,sym >branches
	# The snapshot's sample stands among the branches at the time of the fault.
	grep -B 1 ptcap:crash branches | grep -cw debugCommand | grep -x 2
}

@test "programs: a slow call in C++, in apt's library" {
	guest apt-cache policy bash >expected
	guest ptcap snapshot --trigger slow:1ms:pkgCacheFile::BuildCaches -- apt-cache policy bash >output
	diff expected output
	[ "$(snapshots .trigger)" = slow:1ms:pkgCacheFile::BuildCaches ]
	diff /dev/null <(decode_errors perf.data)
}

@test "programs: a slow call in Go, in gofmt" {
	{ echo package main && seq -f 'var v%g = 1' 2000; } >large.go
	guest ptcap snapshot --trigger slow:20ms:main.processFile -- gofmt large.go >output
	diff <(gofmt large.go) output
	[ "$(snapshots .trigger)" = slow:20ms:main.processFile ]
}
