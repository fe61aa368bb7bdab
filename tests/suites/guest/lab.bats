#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
# tests/lab/run, as someone who traces a program of their own meets it.
# shellcheck disable=SC2016,SC2154 # the guest expands the scripts; bats sets $stderr
load guest

# bats test_tags=kernels,oldest
@test "lab: the guest runs the kernel that was asked for" {
	run -0 guest uname -r
	[ "$output" = "$(<"/opt/lab/kernels/$LAB_KERNEL/release")" ]
	[[ $LAB_KERNEL != [0-9]* || $output == "$LAB_KERNEL".* ]]
	[[ $LAB_KERNEL != *rt || $(guest uname -v) == *PREEMPT_RT* ]]
}

@test "lab: arguments, input, output and status pass through, and only one directory is writable" {
	mkdir 'a b,c' ro
	echo kept >ro/file
	cd 'a b,c'
	run -7 --separate-stderr lab_run --ro ../ro --stats stats.json -- sh -c '
		printf "%s|" "$@" "$PWD"; cat; cat ../ro/file; echo problem >/dev/stderr
		mount -o remount,rw ../ro 2>/dev/null
		(echo changed >../ro/file) 2>/dev/null
		echo outside >../outside; echo inside >inside; sleep 1000 & exit 7' sh 'x y' '$z' <<<input
	[ "$output" = "x y|\$z|$PWD|input"$'\nkept' ]
	[ "$stderr" = problem ]
	[ "$(<inside)" = inside ]
	[ "$(<../ro/file)" = kept ]
	[ ! -e ../outside ]
	jq -e '.violations == 0 and .bytes == 0' stats.json
}

@test "lab: a kernel warning fails the run" {
	run -125 lab_run -- sh -c 'echo "<4>WARNING: CPU: 0 PID: 1 at somewhere" >/dev/kmsg'
	[[ $output == *'the kernel reported'*'at somewhere'* ]]
}

@test "lab: a time-out fails the run" {
	run -125 lab_run --timeout 1 -- sleep 1000
	[[ $output == *'timed out after 1 seconds'* ]]
}

@test "lab: a bad option is named before anything boots" {
	run -125 lab_run --kernel 5.4 -- true
	[[ $output == *'--kernel 5.4: choose'* ]]
	run -125 lab_run --ro missing -- true
	[[ $output == *'--ro missing: no such directory'* ]]
}

@test "lab: a terminal stays a terminal, and a trace outlives its program and libraries" {
	echo 'void counted_in_library(void) {}' | cc -shared -fPIC -o libgone.so -x c -
	cc -o program -x c - -L. -lgone <<-'END'
		#include <time.h>
		void counted_in_library(void);
		int main(void) { for (int i = 0; i < 9; i++) counted_in_library(), time(0); }
	END
	cat >session <<-'END'
		test -t 0 && test -t 1 && stty size
		mv program libgone.so /tmp
		LD_LIBRARY_PATH=/tmp ptcap record --lossless -- /tmp/program
		exit 3
	END
	run -3 script -qec "stty rows 33 cols 111; $BATS_TEST_DIRNAME/../../lab/run --timeout 600 \
		--kernel $LAB_KERNEL -- sh session" /dev/null 3>&-
	[[ $output == *$'33 111\r'* ]]
	perf --buildid-dir "$PWD/.debug" script --itrace=ce -F ip,addr,sym >calls
	[ "$(grep -c '=> .* counted_in_library@plt' calls)" = 9 ]
	run ! grep 'trace error' calls
}

@test "lab: a directory that the guest needs is refused" {
	run -125 lab_run --ro /usr/lib -- true
	[[ $output == *'cannot share /usr/lib'* ]]
}
