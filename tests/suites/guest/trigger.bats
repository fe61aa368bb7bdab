#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
# ptcap snapshot --trigger. The workload prints the ID of the thread that must fire.
# shellcheck disable=SC2016,SC2154 # the guest expands the scripts; bats sets $stderr
load guest
load counts
load triggers

# bats test_tags=kernels
@test "slow: holds all of the one slow call among 2,000, and nothing after its return" {
	tid=$(guest ptcap snapshot --trigger slow:700ms:work --max-snapshots 0 -- provoking slow)
	assert_fired slow:700ms:work "$tid"
	[ "$(snapshots '.duration_ns >= 750e6 and .complete')" = true ]
	[ "$(decoded_counts perf.data)" = 'counted_inside 1000' ]
	# The probe has displaced the return, and the trace ends just before it.
	perf script -i perf.data --itrace=b -F tid,event,ip,sym,insn --tid "$tid" >branches
	[[ $(grep branches branches | tail -n 1) == *' work insn: c3'* ]]
}

@test "slow: times each call by itself, under recursion and after longjmp" {
	tid=$(guest ptcap snapshot --trigger slow:700ms:descend --max-snapshots 0 -- \
		provoking recursion)
	assert_fired slow:700ms:descend "$tid"
	# It was the last call to return.
	[ "$(decoded_counts perf.data perf '^descend$')" = 'descend 214' ]
	[ "$(snapshots '.duration_ns >= 750e6')" = true ]
}

# bats test_tags=kernels
@test "crash ends at the faulting instruction, and passes over handled signals and SIGPIPE" {
	run -139 --separate-stderr guest ptcap snapshot --trigger crash --max-snapshots 0 -- \
		provoking crash
	assert_fired crash "$output"
	[ "$(snapshots '"\(.signal_name) \(.fault_address)"')" = 'SIGSEGV 0x1234' ]
	# The last branch is the exception, which names the instruction that did not complete.
	perf script -i perf.data --itrace=b -F tid,event,ip,sym,symoff --tid "$output" >branches
	[[ $(grep branches branches | tail -n 1) == *' faulting_instruction+0x0'* ]]
}

@test "signal: fires before the handler runs" {
	tid=$(guest ptcap snapshot --trigger signal:SEGV -- provoking signal)
	assert_fired signal:SEGV "$tid"
	[ "$(decoded_counts perf.data perf '^(fault|handler)$')" = 'fault 1' ]
}

@test "signal: fires on a signal that kills a child" {
	tid=$(guest ptcap snapshot --trigger signal:pipe --max-snapshots 0 -- provoking signal)
	[ "$(snapshots ".signal_name, .tid > $tid")" = $'SIGPIPE\ntrue' ]
}

# bats test_tags=kernels
@test "call: covers later children and threads, and no one else's" {
	tid=$(guest_sh '
		provoking bystander &>/dev/null & await test -e standing-by
		provoking waiting & target=$!
		await test -e waiting
		ready=$(mktemp -p /dev/shm)
		ptcap snapshot --trigger call:hit -p $target --ready-fd 3 3>$ready & reader=$!
		await test -s $ready
		: >go
		wait $reader $target')
	assert_fired call:hit "$tid"
	[ "$(decoded_counts perf.data perf '^hit$')" = 'hit 1' ]
}

@test "call: with -a fires in any process" {
	tid=$(guest_sh 'ptcap snapshot -a --trigger "call:hit@$(which provoking)" -- provoking family')
	[ "$(snapshots .tid)" = "$tid" ]
}

@test "call: finds a function in a library, and perf script shows the trigger in place" {
	tid=$(guest ptcap snapshot --trigger call:getppid -- provoking getppid)
	assert_fired call:getppid "$tid"
	for perf in perf perf-6.1; do
		"$perf" script -i perf.data --itrace=c -F tid,event,ip,addr,sym >decoded
		grep -E 'counted_inside$|call:getppid|after_the_event' decoded >events
		[[ $(<events) == *counted_inside$'\n'*"$tid "*call:getppid* ]]
		[ "$(wc -l <events)" = 2 ]
	done
}

@test "call: finds a C++ name in a separate debug file, in a container" {
	mkdir image root
	g++ -O1 -g -x c++ -o image/server - <<-'END'
		#include <fcntl.h>
		#include <unistd.h>
		namespace shop {
		__attribute__((noipa)) int order(int n) { return n; }
		__attribute__((noipa)) int order(long n) { return n; }
		}
		int main()
		{
			creat("waiting", 0644);
			while (access("go", F_OK))
				usleep(10000);
			shop::order(0L);
			return shop::order(0);
		}
	END
	address=$(nm image/server | awk '$3 == "_ZN4shop5orderEi" { print substr($1, 14) }')
	objcopy --only-keep-debug image/server image/server.debug
	objcopy --strip-all --add-gnu-debuglink=image/server.debug image/server
	pid=$(guest_sh '
		unshare --mount --pid --fork sh -ec \
			"mount -t tmpfs none root; cp image/* root; exec root/server" &
		await test -e waiting
		read -r target </proc/$!/task/$!/children || :
		ready=$(mktemp -p /dev/shm)
		ptcap snapshot --trigger "call:shop::order(int)" -p $target --ready-fd 3 3>$ready &
		await test -s $ready
		: >go
		wait $!
		echo $target')
	assert_fired 'call:shop::order(int)' "$pid"
	# The other overload ran first, and did not fire.
	[[ $(decode_calls perf.data | grep '=> *[1-9a-f]' | tail -n 1) == *'=>'*"$address "* ]]
}

# bats test_tags=kernels
@test "slow: works on a kernel function" {
	tid=$(guest ptcap snapshot --trigger slow:700ms:hrtimer_nanosleep@kernel -- provoking sleep)
	assert_fired slow:700ms:hrtimer_nanosleep@kernel "$tid"
	[ "$(decoded_counts perf.data perf '^(counted|after)_')" = 'counted_inside 1' ]
}

@test "call:, tracepoint: and usdt: stop at the event, and only for a traced thread" {
	guest_sh 'provoking bystander &>/dev/null & await test -e standing-by'
	for pair in call:__x64_sys_getppid@kernel,getppid usdt:provoking:reached,usdt \
		tracepoint:syscalls:sys_enter_getppid,getppid; do
		tid=$(guest ptcap snapshot --trigger "${pair%,*}" -- provoking "${pair#*,}")
		assert_fired "${pair%,*}" "$tid"
		[ "$(decoded_counts perf.data perf '^(counted|after)_')" = 'counted_inside 1' ]
	done
}

@test "tracepoint: leaves the event to perf's other users" {
	run -0 --separate-stderr guest ptcap snapshot --max-snapshots 0 \
		--trigger tracepoint:syscalls:sys_enter_getppid -- provoking counting
	[ "$output" = 'perf counted 1' ]
	[ "$(snapshots .trigger)" = tracepoint:syscalls:sys_enter_getppid ]
}

@test "bpf: the example stops at the call that fails" {
	compile_bpf "$BATS_TEST_DIRNAME/../../../userspace/examples/failed_call.bpf.c" failed_call.o
	tid=$(guest ptcap snapshot --trigger bpf:failed_call.o -- provoking requests)
	assert_fired bpf:failed_call.o "$tid"
	[ "$(decoded_counts perf.data)" = 'counted_inside 7' ]
}

@test "bpf: a program keeps its stack when it is preempted" {
	compile_bpf "$BATS_TEST_DIRNAME/preempted.bpf.c" preempted.o
	tid=$(guest taskset -c 0 ptcap snapshot --trigger bpf:preempted.o -- provoking slow)
	assert_fired bpf:preempted.o "$tid"
	[ "$(last_instruction "$tid" | cut -d ' ' -f 1)" = work_in_thread ]
}

# bats test_tags=kernels
@test "bpf: one user's program cannot freeze or pause another's capture" {
	compile_bpf "$BATS_TEST_DIRNAME/stop_all.bpf.c" stop_all.o
	guest_sh '
		echo 2 >/proc/sys/kernel/perf_event_paranoid
		caps=+bpf,+perfmon
		ready=$(mktemp -p /dev/shm)
		as user1 --inh-caps $caps --ambient-caps $caps ptcap snapshot -o first.data \
			--trigger bpf:stop_all.o --ready-fd 3 -- provoking waiting 3>$ready >/dev/null &
		await test -s $ready
		as user2 ptcap snapshot -- counting syscall >counts
		: >go
		wait $!'
	# The program ran in the second user's thread, and acted on the first user's capture.
	[ "$(snapshots .trigger first.data)" = bpf:stop_all.o ]
	[ "$(snapshots .trigger)" = exit ]
	decode_with_binaries_of user2
	perf script -f -i perf.data --itrace=c -F tid | grep -qw "$(snapshots .tid first.data)"
	assert_exact_counts perf.data counts
}

# bats test_tags=kernels
@test "without the privilege for BPF the capability is named, and other snapshots work" {
	guest_sh 'echo 2 >/proc/sys/kernel/perf_event_paranoid'
	run -125 guest as user1 ptcap snapshot --trigger crash -- touch ran
	[[ $output == *CAP_BPF* ]]
	[ ! -e ran ]
	guest as user1 ptcap snapshot -o exit.data -- provoking hit
	[ "$(snapshots .trigger exit.data)" = exit ]
	guest as user1 ptcap snapshot -- sh -c 'kill -USR2 $PPID'
	[ "$(snapshots .trigger)" = sigusr2 ]
}

@test "an unknown name is refused with near ones, before the command runs" {
	run -125 guest ptcap snapshot --trigger call:handle_requst -- provoking hit
	[[ $output == *handle_request* && ! $output =~ $'\n'[0-9]+$ ]]
	[ ! -e perf.data ]
}

@test "no probe definition outlasts its reader" {
	run -0 guest cat /sys/kernel/tracing/{u,k}probe_events
	[ -z "$output" ]
}

@test "probes take no descriptor for each thread, and the target runs on" {
	guest_sh 'pacing waiting 100 3 >counts &
		await test -e ready
		ulimit -n 700
		ptcap snapshot -p $! --trigger=call:{getppid,getpgid,getsid,umask,nice} -- true
		: >go
		wait $!'
	grep '^counted_' counts
}

@test "on a kernel without BTF, a trigger is refused with the remedy" {
	run -125 guest unshare --mount sh -c '
		# libbpf looks for a vmlinux in the other places.
		for place in /sys/kernel/btf /boot /usr/lib/modules; do mount -t tmpfs none $place; done
		ptcap snapshot --trigger crash -- touch ran'
	[[ $output == *'Use a kernel with CONFIG_DEBUG_INFO_BTF'* ]]
	[ ! -e ran ]
}
