#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
# Captures of different threads at once, and what following spares a large target.
# shellcheck disable=SC2016 # the guest expands the scripts
load service

# bats test_tags=kernels
@test "sharing: a cgroup, a process and a user's command are traced at once, each alone" {
	service_sh '
		echo 2 >/proc/sys/kernel/perf_event_paranoid
		taskset -p 2 $BASHPID >/dev/null
		cp "$(which stepping)" /tmp/stranger
		stepping tell waiting await go inside 20 hit 1 inside 1000 &
		process=$!
		await test -e waiting
		start snapshot -o process.data -p $process --trigger call:hit
		frozen=$reader
		start record -o group.data -G "$group" --strict --lossless
		! ptcap record -o refused.data -p $process 2>refusal
		echo $frozen >holder

		kill -STOP $frozen
		: >go
		as user1 ptcap record -o user.data -- stepping inside 3000 &
		in_group stepping inside 100 hit 1
		/tmp/stranger outside 7
		wait $! $process
		kill -CONT $frozen
		wait $frozen
		in_group stepping inside 200
		finish'
	grep "is held by ptcap (PID $(<holder))" refusal
	assert_calls 20 process.data
	assert_calls 300 group.data
	perf script -i group.data --no-itrace --show-mmap-events --show-task-events >sideband
	grep stepping sideband
	run -1 grep 'stranger\|ptcap' sideband
	decode_with_binaries_of user1
	assert_calls 3000 user.data
}

# bats test_tags=kernels
@test "sharing: a followed thread is traced on a CPU that was offline at the start" {
	service_sh '
		trap "echo 1 >/sys/devices/system/cpu/cpu1/online" EXIT
		echo 0 >/sys/devices/system/cpu/cpu1/online
		start record -G "$group" --lossless --strict --control fd:3,4
		echo 1 >/sys/devices/system/cpu/cpu1/online
		order ping ping
		in_group taskset -c 1 stepping inside 9
		finish'
	assert_calls 9
}

# bats test_tags=slow
@test "sharing: -p takes 5,000 threads under a limit of 1,024 descriptors" {
	guest_sh 'pacing waiting 5000 2 >counts &
		await test -e ready
		ulimit -n 1024
		setpriv --bounding-set -sys_resource \
			ptcap record --lossless --strict -p $! --ready-fd 3 3> >(read -r && : >go)'
	assert_exact_counts perf.data counts
}

# Locked memory takes no faults, and a plug-in that replaces one of its size leaves as much code.
# bats test_tags=kernels
@test "sharing: the reader opens each new binary, though no record of a mapping wakes it" {
	cc -shared -nostdlib -o a.so -x c - <<<'int f(void) { return 1; }'
	cc -shared -nostdlib -o b.so -x c - <<<'int f(void) { return 2; }'
	cc -o loader -x c - <<-END
		#include <dlfcn.h>
		#include <stdio.h>
		#include <sys/mman.h>
		int main(void) {
			void *first;
			if (mlockall(MCL_CURRENT | MCL_FUTURE) || getchar() < 0)
				return 1;
			first = dlopen("/tmp/a.so", RTLD_NOW);
			if (getchar() < 0 || munlockall() || dlclose(first))
				return 1;
			((int (*)(void))dlsym(dlopen("/tmp/b.so", RTLD_NOW), "f"))();
			return getchar() < 0;
		}
	END
	service_sh '
		has_open() { ls -l /proc/$reader/fd | grep -q "/tmp/$1"; }
		cp a.so b.so /tmp
		./loader <&3 &
		loader=$!
		start snapshot -p $loader
		for plugin in a.so b.so; do
			echo >&3
			await has_open $plugin
		done
		echo >&3
		wait $reader'
}
