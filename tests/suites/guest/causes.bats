#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
# The first three lines of a report name the cause that was planted.
# shellcheck disable=SC2016,SC2154 # the guest expands its scripts; run sets stderr
load capture
load timelines

# usage: line_of FILE WHAT
# The place of the comment "the line of WHAT" in one of tests/programs/languages
line_of() {
	echo "$1:$(grep -n "the line of $2" "$BATS_TEST_DIRNAME/../../programs/languages/$1" | cut -d : -f 1)"
}

# usage: named REGEX
# Prints the number of the snapshot whose answer matches, from the file "said".
named() {
	grep -m 1 -E "$1" said | cut -d ' ' -f 1 | grep . || { echo "no answer has: $1" && cat said; false; } >&2
}

@test "causes: in C++, an inlined function and a wait under many callers" {
	local number

	capture_series --trigger slow:300ms:shop::handle -- stalling-cc inline levels
	answers >said
	number=$(named "ran in checksum, inlined \($(line_of stalling.cc checksum)\)")
	report ".lines[0] | .function == \"checksum\" and (.source | endswith(\"$(line_of stalling.cc checksum)\"))" \
		--snapshot "$number"
	report '.tree[1] | .name == "checksum" and .inlined and (.source | test("stalling.cc:"))' \
		--snapshot "$number"
	ptcap timeline --snapshot "$number" -o out.json
	jq -e '.traceEvents | any(.name == "checksum" and .args.inlined)' out.json
	ptcap timeline --snapshot "$number" -o out.svg
	grep -E ', inlined, stalling.cc:[0-9]+</title>' out.svg

	number=$(named 'slept in usleep, from nap .* > wait_for_row_lock > ')
	grep -E '  wait_for_row_lock  stalling.cc' "report.$number"
	(($(ptcap report --full --snapshot "$number" | grep -cE '%.* level<[0-9]+>') >= 20))
}

# bats test_tags=slow
@test "causes: where none is planted, none is named" {
	capture_series --trigger slow:300ms:shop::handle -- stalling-cc spread
	report '.cause | test("no cause stands out")'
}

# bats test_tags=slow
@test "causes: a hash table that grows, in C++ and in Rust" {
	capture_series --trigger slow:40ms:shop::handle -- stalling-cc rehash
	answers >said
	named '_M_rehash'
	capture_series --trigger slow:40ms:stalling::handle -- stalling-rs rehash
	answers >said
	named 'reserve_rehash'
}

# bats test_tags=slow
@test "causes: in Rust, a chain of iterators" {
	capture_series --trigger slow:300ms:stalling::handle -- stalling-rs iter
	answers >said
	named "ran in .*\($(line_of stalling.rs 'the iterator')\)"
}

# bats test_tags=slow
@test "causes: in Go, the goroutine that was waited for, and the collector" {
	capture_series --buffer 16M --trigger slow:300ms:main.handle -- stalling-go chan lock gc
	answers >said
	named 'waited in runtime.chanrecv1 .* the goroutine .* suspended in main.askDatabase .*time.Sleep'
	named "waited in .*Mutex.*\($(line_of stalling.go 'the lock')\).* the goroutine .* in main.reload "
	named 'gcAssistAlloc|gcStart|gcDrain'
}

# bats test_tags=slow
@test "causes: a slow function in Debian's Python" {
	cat >app.py <<-END
		import os, re, socket, time
		def validate_email(text):
		    start = time.time()
		    while re.match(r'(a+)+$', text) is None and time.time() - start < 0.4: pass
		near, far = socket.socketpair()
		os.write(far.fileno(), b'x')
		near.recv(1); validate_email('a' * 12 + '!'); near.send(b'y')
		input()
	END
	capture_series --jit --buffer 32M --trigger span:300ms:recv..send -- python3 -X perf app.py
	answers >said
	named '^[0-9]+ [^:]*: ran in py::validate_email'
}

# bats test_tags=slow
@test "causes: a stripped program has its names and lines from debuginfod, .gnu_debugdata or Go's table" {
	local id spin='.functions[] | select(.name == "run_spin")'

	objcopy --only-keep-debug "$(command -v misleading)" debug
	strip -o stripped "$(command -v misleading)"
	objcopy -S --keep-symbol=run_spin debug mini && xz mini
	objcopy --add-section .gnu_debugdata=mini.xz stripped with-mini
	strip -o go-stripped "$(command -v stalling-go)"
	guest_sh 'ptcap record -N --lossless -o stripped.data -- ./stripped spin
		ptcap record -N --lossless -o mini.data -- ./with-mini spin
		ptcap record --lossless -o go.data -- ./go-stripped chan </dev/null'

	report '.functions[] | select(.name == "main.askDatabase").source | test("stalling.go:[0-9]+$")' go.data
	# The cache has the whole program, under the same build ID.
	export PERF_BUILDID_DIR=$PWD/empty
	report "[$spin] == []" stripped.data
	PTCAP_PERF=perf-6.1 report "$spin | .calls == 1" mini.data
	id=$(readelf -n stripped | awk '/Build ID/ { print $3 }')
	mkdir -p "server/buildid/$id" && mv debug "server/buildid/$id/debuginfo"
	DEBUGINFOD_URLS=file://$PWD/server DEBUGINFOD_CACHE_PATH=$PWD/fetched \
		report "$spin | .source | test(\"misleading.c:\")" stripped.data
}

@test "causes: in C++, the thread that was waited for, the system call and the neighbour" {
	local number

	capture_series --trigger slow:200ms:shop::handle -- stalling-cc lock chain syscall noisy
	answers >said
	number=$(named "waited in pthread_mutex_lock \($(line_of stalling.cc 'the lock')\) for thread [0-9]+ \(flusher\) \
which was asleep in write_to_slow_disk \(stalling.cc:[0-9]+\), in clock_nanosleep")
	report '.waits[0] | .state == "sleeping" and .syscall == "futex" and .by.name == "flusher" and
		(.by.functions | index("write_to_slow_disk")) and (.stack | index("shop::handle"))' \
		--snapshot "$number"
	ptcap timeline --snapshot "$number" -o out.json
	jq -e '.traceEvents | (.[] | select(.name == "write_to_slow_disk" and .dur > 2e5).tid) as $holder |
		(.[] | select(.ph == "s" and .tid == $holder).id) as $arrow | any(.ph == "f" and .id == $arrow)' out.json

	named '\(compactor\) which was asleep in compact_index .* for thread [0-9]+ \(flusher\) .* write_to_slow_disk'
	named 'waited in syscall, from journal \(stalling.cc:[0-9]+\), in flock for thread'
	named 'preempted by thread [0-9]+ \(neighbour\)'
}

# bats test_tags=slow
@test "causes: page faults, apart from interrupts" {
	capture_series --trigger slow:300ms:shop::handle -- stalling-cc fault
	answers >said
	named '[0-9]+ page faults in fill_reply, inlined'
}

# bats test_tags=slow
@test "causes: in Rust, the thread that held a lock" {
	capture_series --trigger slow:300ms:stalling::handle -- stalling-rs lock
	answers >said
	named 'for thread [0-9]+ \(flusher\) which was asleep in stalling::flush '
}

# bats test_tags=slow
@test "causes: a call that slept while the rings lapped, until a timer woke it" {
	capture_series --buffer 64K --trigger slow:600ms:handle -- misleading lapped
	info perf.data '.snapshots[0].reach_ns < .snapshots[0].duration_ns'
	report '.sleeping_ns > 7e8 and .waits[0].by == null and
		(.cause | test("slept in usleep, from wait_for_replica .*until a timer"))' --snapshot 1
}

# bats test_tags=slow
@test "causes: the backend that holds a row's lock, in Debian's PostgreSQL" {
	guest_sh 'export PATH=$PATH:$(echo /usr/lib/postgresql/*/bin) PGHOST=/dev/shm PGDATABASE=postgres
		as user1 initdb -D /dev/shm/pg --no-sync --no-locale >/dev/null
		as user1 pg_ctl -D /dev/shm/pg -w -o "-k /dev/shm -c listen_addresses=" -l /dev/shm/pg.log start
		sql() { as user1 psql -Atq "$@"; }
		sql -c "create table stock (count int); insert into stock values (1)"
		ptcap snapshot -p "$(head -n 1 /dev/shm/pg/postmaster.pid)" --trigger slow:1s:heap_update \
			--ready-fd 3 3>/dev/shm/ready & reader=$!
		await test -s /dev/shm/ready
		sql -c begin -c "update stock set count = 2" -c "select pg_backend_pid()" \
			-c "\! until [ -e /dev/shm/waiting ]; do sleep 0.2; done" -c "select pg_sleep(2)" \
			-c commit >/dev/shm/holder &
		await test -s /dev/shm/holder
		sql -c "update stock set count = 3" &
		is_waiting() { [ "$(sql -c "select count(*) from pg_locks where not granted")" = 1 ]; }
		await is_waiting
		touch /dev/shm/waiting
		wait $reader
		head -n 1 /dev/shm/holder >holder'
	answers >said
	named "waited in .* for thread $(<holder) \(postgres\) .*LockAcquire"
}
