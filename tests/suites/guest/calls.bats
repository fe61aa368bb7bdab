#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
# slow:, stuck: and --window follow a call to its end, however it ends, and change no program.
# shellcheck disable=SC2016,SC2154 # the guest expands the scripts; bats sets $stderr
load guest
load counts
load triggers

# bats test_tags=kernels
@test "calls: C++ exceptions pass through, and end the calls that they leave" {
	assert_followed shop::serve throwing
	grep -x '25 served, 5 refused' counts
}

# bats test_tags=slow
@test "calls: so they do with LLVM's unwinder" {
	clang++ -O2 -stdlib=libc++ -o throwing "$BATS_TEST_DIRNAME/../../programs/languages/throwing.cc"
	ldd throwing | grep libunwind
	assert_followed shop::serve ./throwing
}

# bats test_tags=kernels
@test "calls: so do Rust's panics" {
	assert_followed shop::serve panicking
	grep -x '25 served, 5 refused' counts
}

# bats test_tags=kernels
@test "calls: in stripped Go they follow the goroutine through growing stacks, panics and faults" {
	objcopy --strip-all "$(which serving)" stripped
	guest ptcap snapshot --trigger slow:1900ms:main.Serve --trigger crash --max-snapshots 0 -- \
		./stripped >output
	[ "$(xargs <output)" = '15 refused 118 inside' ]
	[ "$(snapshots '"\(.trigger) \(.duration_ns >= 2e9)"')" = 'slow:1900ms:main.Serve true' ]
}

# bats test_tags=slow
@test "calls: a window in Go moves with the goroutine, and only the slow call is stuck" {
	guest ptcap record --lossless --strict --window main.Serve -- serving >output
	[ "$(xargs <output)" = '15 refused 118 inside' ]
	[ "$(decoded_counts perf.data perf '^main.counted')" = 'main.countedInside 118' ]
	diff /dev/null <(decode_errors perf.data)

	guest ptcap snapshot --trigger stuck:1500ms:main.Serve --max-snapshots 0 -- serving
	[ "$(snapshots .trigger)" = stuck:1500ms:main.Serve ]
}

# bats test_tags=slow,kernels
@test "calls: a window in Go closes while its coroutine is suspended" {
	cp "$(which pulling)" .
	[ "$(guest ptcap record --lossless --strict --window main.Produce -- ./pulling)" = '20 20' ]
	[ "$(decoded_counts perf.data perf '^main.counted')" = 'main.countedInside 20' ]
}

# bats test_tags=kernels
@test "calls: fibers return to their own callers, in any order and in another thread" {
	assert_followed serve leaving fibers
}

# bats test_tags=slow
@test "calls: a signal stack above the thread's own does not confuse them" {
	assert_followed serve leaving signals
}

# bats test_tags=slow
@test "calls: they end with their thread" {
	assert_followed serve leaving thread
}

# bats test_tags=slow
@test "calls: the slow one can be 1,000 deep" {
	assert_followed serve leaving deep
}

@test "calls: a chain of tail calls is timed in full" {
	assert_followed serve_by_chain leaving chain
}

# bats test_tags=kernels,rt
@test "calls: one that ends in an indirect jump is followed from its first time on" {
	assert_followed serve_by_pointer leaving pointer
}

# bats test_tags=slow
@test "calls: so is one that ends in a library" {
	assert_followed serve_by_library leaving library
}

@test "calls: one can end in its cold part, in a stripped file too" {
	nm "$(which leaving)" | grep -w serve_coldly.cold
	objcopy --strip-all --keep-symbol={serve_coldly,counted_inside,counted_outside} \
		"$(which leaving)" stripped
	assert_followed serve_coldly ./stripped cold
}

# bats test_tags=slow
@test "calls: data among a function's instructions is not probed" {
	assert_followed serve_with_data leaving data
}

# A capture of all CPUs loads the programs for every language, in case of a redeploy.
# bats test_tags=slow,kernels
@test "calls: the verifier takes every built-in program" {
	guest ptcap snapshot -a --call-stack --window serve@leaving --window vfs_statx@kernel \
		--trigger stuck:1h:serve@leaving --trigger span:1h:main@leaving..serve@leaving \
		--trigger slow:1h:vfs_statx@kernel --trigger call:main@leaving --trigger crash \
		--trigger tracepoint:sched:sched_process_wait -- true
}

@test "calls: a probe that is hit too often is warned of, and no other" {
	run -0 --separate-stderr guest ptcap snapshot --trigger slow:1s:serve \
		--trigger slow:3600s:main -- leaving hot
	[[ $stderr == *"the probes of 'slow:1s:serve' are hit"*distorts* ]]
	[[ $stderr != *"the probes of 'slow:3600s"* ]]
}

# bats test_tags=slow
@test "names: one instance of a template or a generic, or all of them" {
	for pair in 'throwing,total<double>' 'panicking,shop::total::<f64>'; do
		guest ptcap snapshot --trigger "call:${pair#*,}" --trigger 'slow:0:shop::total*' \
			--max-snapshots 1 -- "${pair%,*}"
		# The other instance runs first, so that only the wildcard can fire.
		[ "$(snapshots .trigger)" = 'slow:0:shop::total*' ]
		guest ptcap snapshot --trigger "call:${pair#*,}" -- "${pair%,*}"
		[ "$(snapshots .trigger)" = "call:${pair#*,}" ]
	done
	run -125 guest ptcap snapshot --trigger call:shop::total -- panicking
	[[ $output == *"adding '*'"* && $output == *'shop::total<u32>'* ]]
}

# bats test_tags=slow,kernels
@test "names: an IFUNC fires in the variant that the program runs" {
	for name in strlen memset; do
		guest ptcap snapshot --trigger "slow:0:$name" -- perl -e 'print length "x" x 99' >output
		[ "$(<output) $(snapshots .trigger)" = "99 slow:0:$name" ]
	done
}
