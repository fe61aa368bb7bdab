#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
# What differs between kernels: exports, prototypes, options, age and real time.
# shellcheck disable=SC2016,SC2154 # the guest expands the scripts; bats sets $stderr
load capture

CHECKOUT=$BATS_TEST_DIRNAME/../../..

# These are the exports that any module may use, with the symbols that some of the macros stand for.
upstream_exports() {
	sed -nE 's/^EXPORT_(PER_CPU_)?SYMBOL(_GPL)?\((.*)\)/\3/p
		s/^EXPORT_STATIC_CALL(_TRAMP)?(_GPL)?\((.*)\)/__SCT__\3/p
		s/^EXPORT_TRACEPOINT_SYMBOL(_GPL)?\((.*)\)/__tracepoint_\2/p' /opt/lab/upstream/exports
	printf '__x86_indirect_thunk_%s\n' r{ax,bx,cx,dx,si,di,bp} r{8..15}
}

@test "kernels: upstream Linux exports each symbol that the module imports" {
	flock /run/lab/build make -s -C "$CHECKOUT" O=/run/lab/build stage KERNEL=newest
	nm -uj /opt/lab/stage/modules/newest/ptcap.ko >imports
	upstream_exports >exports
	grep -x perf_aux_output_begin imports
	run -1 grep -x task_work_add exports
	run -1 grep -vxFf exports imports
}

@test "kernels: a probe that does not fit its tracepoint fails the build" {
	cp -r "$CHECKOUT"/{Kbuild,dkms.conf,module} .
	sed -i 's/\(pt_on_exec(.*\)pid_t old_pid/\1long old_pid/' module/task/hooks.c
	run -2 make -s -C /opt/lab/kernels/newest/build M="$PWD" module/task/hooks.o
	[[ $output == *'error: '*check_trace_callback_type_sched_process_exec*incompatible* ]]
}

# A call of a helper is the opcode 0x85, and its number. The last of 5.15 is bpf_task_pt_regs().
@test "kernels: the BPF programs call no helper that is newer than Linux 5.15" {
	cat /run/lab/build/userspace/probes/bpf/*.bpf.o | od -An -v -tx8 -w8 |
		sed -nE 's/^ 000000(..)00000085$/\1/p' | sort -u >helpers
	((16#$(tail -n 1 helpers) == 175))
}

# Each spare file of the hold has a reference to the module.
# bats test_tags=kernels,oldest,rt
@test "kernels: holds leave no file behind, and pin the module no longer than their capture" {
	guest_sh 'held() { grep -qs pt_hold "/proc/$(pgrep -x counting)/stack"; }
		ptcap record --lossless --buffer 16K -- pacing threads 4 25000 >counts
		ptcap record --lossless --hold-timeout 1h --buffer 64K -o killed -- \
			sh -c "kill -STOP \$PPID; counting indirect 100000 >/dev/null; exec sleep 1000" &
		await held
		(($(</sys/module/ptcap/refcnt) > 0))
		kill -KILL $!
		await grep -qx 0 /sys/module/ptcap/refcnt
		await pgrep -x sleep
		rmmod ptcap'
	info perf.data '.held_ns > 0 and .gaps == []'
}

# The threads spin until all are held: one with a fixed amount of work could end before the buffer fills.
# bats test_tags=kernels,oldest,rt
@test "kernels: more threads are held at once than a capture has spare files" {
	guest_sh 'ptcap record --lossless --hold-timeout 1h --buffer 64K -- \
			perl -e "fork or goto RUN for 1..80; kill STOP => getppid; 1 while wait > 0; exit;
				RUN: select undef, undef, undef, 1 until -e q(go); 1 until -e q(end)" &
		all_held() { (($(pgrep -x perl | sed "s|.*|/proc/&/stack|" | xargs grep -ls pt_hold | wc -l) >= 80)); }
		await grep -q "^State:.T" /proc/$!/status
		: >go
		await all_held
		: >end
		kill -CONT $!
		wait $!'
	info perf.data '.gaps == []'
}

# bats test_tags=kernels,rt
@test "kernels: a real-time thread is held, and so are those that it starts" {
	guest ptcap record --lossless --strict --buffer 64K -- \
		chrt -f 50 pacing threads 8 10000 >counts 2>log
	assert_exact_counts perf.data counts
	run -1 grep 'no memory' log
}

# bats test_tags=slow
@test "kernels: one without tracepoints, KVM or BPF records, and check says what else it lacks" {
	lab_run --kernel bare -- sh -ec 'ptcap record -- counting recursion >counts
		ptcap check >findings
		! ptcap record --lossless -o other -- true 2>refusal' </dev/null
	decode_with_binaries_in .debug
	assert_exact_counts perf.data counts
	cat findings refusal
	[[ $(<findings) == *lossless*'without CONFIG_TRACEPOINTS'*triggers*CONFIG_BPF_SYSCALL* ]]
	[[ $(<findings) == *call-stacks*'without CONFIG_TRACEPOINTS'* ]]
	grep 'without CONFIG_TRACEPOINTS' refusal
}

# bats test_tags=slow
@test "kernels: before Linux 5.15, check and snapshot say that triggers need it" {
	run -125 lab_run --kernel 5.10 -- sh -c 'ptcap check >findings
		ptcap snapshot --trigger slow:1ms:counted_loop -- counting loop 7' </dev/null
	[[ $output == *'Linux 5.15'* && $(<findings) == *triggers*'Linux 5.15'* ]]
}

# bats test_tags=kernels,oldest,slow
@test "kernels: the table of calls is preallocated only where a probe must not allocate" {
	guest_sh 'strace -o calls -e trace=bpf \
		ptcap snapshot --trigger slow:1ms:counted_loop -- counting loop 7 || true'
	run -0 grep 'BPF_MAP_CREATE.*"states"' calls
	if [ "$LAB_KERNEL" = 5.10 ]; then
		[[ $output == *map_flags=0,* ]]
	else
		[[ $output == *map_flags=BPF_F_NO_PREALLOC,* ]]
	fi
}
