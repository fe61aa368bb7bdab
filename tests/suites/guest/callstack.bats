#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
# ptcap snapshot --call-stack. The workload prints each thread's ID and chain, innermost first.
# shellcheck disable=SC2016,SC2154 # the guest expands the scripts; bats sets $stderr
load guest
load triggers

# usage: stacks FRAMES FILE...
# Each different "TID FUNCTION...", without its outermost FRAMES, which are the C library's.
stacks() {
	for file in "${@:2}"; do
		snapshots "[.tid] + .call_stack[:-$1] | join(\" \")" "$file"
	done | sort -u
}

# A thread begins in clone and start_thread; a program in _start and two functions that call main.
THREAD_FRAMES=2
MAIN_FRAMES=3

check_eight_chains() {
	guest_sh '
		stats='"$PMU"'/stats
		before=$(<$stats/bytes)
		ptcap snapshot '"$*"' -N --call-stack --buffer 64K --switch-output --max-snapshots 0 \
			--trigger "call:arrive@$(which nesting)" -- nesting threads >chains
		echo $(($(<$stats/bytes) - before)) >bytes
		await grep -qx 0 $stats/task_objects'
	[ "$(wc -l <chains)" = 8 ]
	diff <(sort chains) <(stacks $THREAD_FRAMES perf.data.[0-9]*)
	# Both rings have lapped since the chains were entered.
	(($(<bytes) > 4 * 65536))
}

# bats test_tags=kernels,hybrid
@test "call stack: each of eight threads has its own chain after a thousand migrations" {
	check_eight_chains
}

# perf leaves FREEZE_LBRS_ON_PMI set, and a frozen LBR misses calls until the PMI has arrived.
@test "call stack: the PMIs of a trace cost it no frame after perf has used the LBR" {
	guest_sh 'perf record -q --no-bpf-event -N -a -b -e cycles:u -o /dev/null true
		trap "labctl misbehave ${LAB_MISBEHAVE:-none}" EXIT
		labctl misbehave skid:1
		ptcap snapshot -N --call-stack --buffer 64K --trigger call:arrive -- nesting busy >chain'
	diff chain <(stacks $MAIN_FRAMES perf.data)
}

# bats test_tags=kernels,rt
@test "call stack: so it has with -a" {
	check_eight_chains -a
}

@test "call stack: exec clears it, a forked child has its parent's, and perf shows it as a call chain" {
	guest ptcap snapshot --call-stack --trigger call:arrive -- nesting exec >chain
	diff chain <(stacks $MAIN_FRAMES perf.data)
	[[ $(ptcap info perf.data) == *arrive*in_child*forking*run_fork*main* ]]
	for perf in perf perf-6.1; do
		"$perf" script -i perf.data --no-itrace -F ip,sym | awk 'NF { print $2 }' >frames
		[ "$(head -n 5 frames | xargs)" = 'arrive in_child forking run_fork main' ]
	done
}

# bats test_tags=kernels
@test "call stack: the probes of slow: cost it no frame, and nor do return probes" {
	guest ptcap snapshot --call-stack --trigger slow:700ms:arrive -- nesting slow >chain
	diff chain <(stacks $MAIN_FRAMES perf.data)

	printf '%s\n' '#include <ptcap.bpf.h>' 'char LICENSE[] SEC("license") = "GPL";' \
		'SEC("uretprobe/arrive") int on_return(void *context) { return 0; }' >returns.c
	compile_bpf returns.c returns.o
	guest ptcap snapshot --call-stack --trigger bpf:returns.o --trigger slow:700ms:arrive -- \
		nesting slow >chain
	diff chain <(stacks $MAIN_FRAMES perf.data)
}

@test "call stack: of a deeper one, the innermost 32 callers are kept" {
	guest ptcap snapshot --call-stack --trigger call:arrive -- nesting deep
	[ "$(snapshots '.call_stack == ["arrive"] + [range(32) | "deep"]')" = true ]
}

@test "call stack: perf's own LBR users and ours keep each other out" {
	run -125 guest_sh '
		nesting lbr-user >first & await test -e using-lbr
		ptcap snapshot --call-stack -- true || status=$?
		: >go
		wait
		exit $status'
	[[ $output == *LBR* ]]
	[ "$(<first)" = ran ]

	guest ptcap snapshot --call-stack --trigger "call:arrive@nesting" -- \
		sh -c 'nesting lbr-user >second; exec nesting fork' >chain
	[ "$(<second)" = 'never ran' ]
	diff chain <(stacks $MAIN_FRAMES perf.data)
}

# bats test_tags=profiles
@test "call stack: it is refused, with the reason, exactly where there is no Arch LBR" {
	run guest ptcap snapshot --call-stack -- true
	if cpu_has_arch_lbr; then
		[ "$status" = 0 ]
	else
		[[ $status == 125 && $output == *'Arch'*'LBR'* ]]
	fi
}
