#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
# How suites are counted, and what a build of the lab's root leaves when it does not end well.
load traces

TESTS=$BATS_TEST_DIRNAME/../..

# usage: counted STATUS LINE...
# Prints how many passed, failed and were skipped.
counted() {
	rm -f counts
	printf '%s\n' "${@:2}" | awk -f "$TESTS/judge.awk" -v status="$1" -v counts=counts >&2
	cat counts
}

# usage: fake_mmdebstrap SCRIPT
fake_mmdebstrap() {
	mkdir bin
	printf '#!/bin/sh\n%s\n' "$1" >bin/mmdebstrap
	chmod +x bin/mmdebstrap
	export PATH=$PWD/bin:$PATH PTCAP_LAB_CACHE=$PWD/cache
}

@test "a skip is not a pass, and a suite that crashes, stops early or is silent fails" {
	[ "$(counted 0 1..2 'ok 1 a' 'ok 2 b # skip why')" = '1 0 1' ]
	[ "$(counted 1 1..2 'ok 1 a' 'not ok 2 b')" = '1 1 0' ]
	[ "$(counted 139 'ok 1 a')" = '1 1 0' ]
	[ "$(counted 0 1..3 'ok 1 a')" = '1 1 0' ]
	[ "$(counted 0 1..0)" = '0 1 0' ]
	[ "$(counted 124 'not ok 1 a')" = '0 2 0' ]
}

@test "a failed build of the root says why, and leaves no root" {
	fake_mmdebstrap 'echo "E: no space left" >&2; exit 1'
	run -125 "$TESTS/lab/run" -- true
	[[ $output == *'will build'*'GB on disk'*'building the root failed'*'no space left'* ]]
	[ "$(cd cache && echo *)" = 'lock root.log' ]
}

@test "an interrupted build of the root leaves no root" {
	mkfifo started
	fake_mmdebstrap "echo >$PWD/started; exec sleep 600"
	timeout 600 "$TESTS/lab/run" -- true 3>&- &
	timeout 60 cat started
	[ -d cache/unfinished ]
	# timeout passes the signal to all of its process group, as a terminal would.
	kill $!
	wait $! || true
	flock -w 60 cache/lock true
	[ "$(cd cache && echo *)" = 'lock root.log' ]
}

@test "the layer check refuses an include from a later directory, and a directory that it does not know" {
	local check=$TESTS/layers

	cd "$BATS_TEST_TMPDIR"
	mkdir -p module/{core,task} userspace/{record/events,cli}
	echo '#include "core/context.h"' >module/task/hold.c
	echo '#include "record/events/attrs.h"' >userspace/record/session.c
	"$check" .

	echo '#include "task/hold.h"' >module/core/output.c
	echo '#include "record/session.h"' >userspace/record/events/attrs.c
	mkdir userspace/misc && echo >userspace/misc/all.h
	run -1 "$check" .
	[ "${lines[0]}" = 'module/core/output.c:1: core may not include task/hold.h' ]
	[ "${lines[1]}" = 'userspace/misc/all.h:1: its directory is no layer' ]
	[ "${lines[2]}" = 'userspace/record/events/attrs.c:1: record/events may not include record/session.h' ]
}
