#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
# Traces that run through generated code.
# shellcheck disable=SC2016,SC2154 # the guest expands its scripts; run sets stderr
load capture
load timelines

@test "jit: stock perf decodes through what --jit saved, with the names of the perf map" {
	guest ptcap snapshot --jit --trigger call:checkpoint -- generating named
	for perf in perf perf-6.1; do
		diff /dev/null <(decode_errors perf.data "$perf")
		(($(decode_calls perf.data "$perf" | grep -c ' script::first => .* tick$') == 100))
	done
	[ "$(callers_of script::far)" = '100 script::jumps' ]
	# Of the gigabyte that is reserved, two pages ran.
	(($(perf script -f --no-itrace --show-mmap-events | grep -o '/ptcap-jit/.*' | sort -u | wc -l) == 2))

	# The third name is of odd bytes.
	ptcap timeline -o out.json
	jq -e '[.traceEvents[] | select(.name == "</title>&\"a;b\"\\\u001b\\xff]]>")] | length == 100' out.json
	ptcap timeline -o out.svg
	(($(grep -cF '<title>&lt;/title&gt;&amp;"a;b"\\x1b\xff]]&gt;' out.svg) == 100))
	ptcap timeline -o out.folded
	grep -F ';</title>&"a:b"\\x1b\xff]]>;tick ' out.folded
}

# bats test_tags=slow
@test "jit: each snapshot has the code of its own time" {
	guest_sh 'ptcap snapshot --jit --max-snapshots 2 --trigger call:checkpoint -- generating twice \
			2>/dev/shm/log & reader=$!
		await grep -q "snapshot 1:" /dev/shm/log; touch first
		await grep -q "snapshot 2:" /dev/shm/log; touch second
		wait $reader'
	[ "$(callers_of tick | xargs)" = '100 script::new 100 script::old' ]
}

@test "jit: code that is not saved is reported, with the remedy" {
	run -0 --separate-stderr guest ptcap snapshot --trigger call:checkpoint -- generating named
	[[ $stderr == *'the trace enters generated code'*--jit* ]]
	run -0 --separate-stderr ptcap report
	[[ $stderr == *'ptcap snapshot --jit'* && $output == *'[gap: generated code]'* ]]

	run -0 --separate-stderr guest ptcap snapshot --jit -- generating briefly
	[[ $stderr == *'had ended or unmapped its generated code'* ]]
	run -125 guest ptcap snapshot --jit -N -- true
	[[ $output == *'leave out -N'* ]]
}

@test "jit: perf inject --jit works on a recording" {
	guest ptcap record --lossless -- generating dumped
	for perf in perf perf-6.1; do
		"$perf" inject -f --jit -i perf.data -o "$perf.injected"
		(($(decode_calls "$perf.injected" "$perf" | grep -c ' dumped => .* tick$') == 100))
	done
	[ "$(callers_of tick perf.injected)" = '100 dumped' ]
}

# bats test_tags=slow
@test "jit: LuaJIT's compiled loop" {
	cat >loop.lua <<-'END'
		local ffi = require("ffi")
		ffi.cdef("int getppid(void); int getpgrp(void); int usleep(int);")
		for i = 1, 2000 do ffi.C.getppid() end
		jit.off()
		ffi.C.getpgrp()
		while not io.open("perf.data") do ffi.C.usleep(10000) end
	END
	guest ptcap snapshot --jit --trigger call:getpgrp@libc.so.6 -- luajit loop.lua
	diff /dev/null <(decode_errors perf.data)
	report '.functions[] | select(.name | endswith("getppid")) | .calls == 2000'
	(($(decode_calls perf.data | grep -c 'getppid$') == 2000))
	perf script -f --itrace=c -F ip,addr,sym,dso | grep -m 1 '/ptcap-jit/.*=>.*getppid'
}
