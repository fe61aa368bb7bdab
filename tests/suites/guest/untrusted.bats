#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
# Files that a target names or controls can neither hang the reader nor lead it astray.
# shellcheck disable=SC2016 # the guest expands its scripts
load capture

# bats test_tags=kernels
@test "cache: a target's name for its file is no part of the path of the copy" {
	mkdir -p above/cache
	guest_sh 'PERF_BUILDID_DIR=$PWD/above/cache ptcap record -- setpriv --reuid 65534 \
		from-memory x/../../outside /bin/sleep 1'
	[ "$(ls -A above)" = cache ]
	cmp /bin/sleep "above/cache/ptcap/$(build_id /bin/sleep)/elf"
}

# usage: build_prisoner NAME BUILD_ID DEBUG_LINK
# A stripped program that runs generated code at 0x10000000 for ever, and its NAME.debug.
build_prisoner() {
	gcc -g -static -Wl,--build-id="0x$2" -o "$1" -x c - <<-'END'
		#include <sys/mman.h>
		#include <unistd.h>
		void patrol(void)
		{
			char *code = mmap((void *)0x10000000, 1, 7, MAP_PRIVATE | MAP_ANON, -1, 0);

			for (*code = 0xc3; write(1, "x", 1); usleep(200000))
				((void (*)(void))code)();
		}
		int main(void) { patrol(); }
	END
	objcopy --only-keep-debug "$1" "$1.debug"
	printf '%s\0\0\0\0\0\0\0\0' "$3" >debuglink
	objcopy --strip-all --add-section .gnu_debuglink=debuglink "$1"
}

# bats test_tags=kernels
@test "door: no way in follows a link out of the root, or takes a FIFO, a directory or a huge file" {
	local id=1111111111111111

	build_prisoner prog $id prog.debug
	build_prisoner climber $id ../prog.debug
	build_prisoner honest 2222222222222222 prog.debug
	cp "$BATS_TEST_DIRNAME/plant-traps" .
	guest ./plant-traps $id

	[[ $(<by-name) == *'is stripped'* ]]
	diff by-path - <<-'END'
		link cannot open /trap: No such file or directory
		dots cannot open /trap: No such file or directory
		fifo /trap is not a regular file
		directory /trap is not a regular file
		sparse /trap is larger than 16 GiB, or is large and nearly all holes
	END
	[ "$(grep -c 'gets no names' log)" = 5 ]
	[ "$(ls cache/ptcap/$id)" = elf ]
	run -1 grep -rl name_outside cache
	# The same files are found where they belong.
	cmp honest.debug cache/ptcap/2222222222222222/debug
	grep -rl name_inside cache
}

@test "cache: builds with one build ID, or with none, each decode to their own functions" {
	for name in first second third; do
		gcc -O1 -DNAME=counted_$name -DSTEP=${#name}-\'${name:0:1}\' -o $name -x c - \
			-Wl,--build-id="$([ $name = third ] && echo none || echo 0x3333333333333333)" <<-'END'
			volatile int sum;
			__attribute__((noinline)) void NAME(void) { sum += STEP; }
			int main(void) { for (int i = 0; i < 10; i++) NAME(); }
		END
		echo "counted_$name 10"
	done >counts
	guest ptcap record -- busybox sh -c './first; ./second; ./third; busybox usleep 500000'
	cp first third
	rm first second
	assert_exact_counts perf.data counts
	assert_exact_counts perf.data counts perf-6.1
}

@test "report and timeline give up root's capabilities, and so does their perf" {
	guest ptcap snapshot -- busybox true
	printf '#!/bin/sh\ngrep -h CapPrm /proc/$PPID/status /proc/$$/status >>/dev/shm/kept\n' >spy
	chmod +x spy
	guest_sh 'export PTCAP_PERF=$PWD/spy
		theirs=$(mktemp -d -p /dev/shm)
		chown 65534 "$theirs"
		rm -f /dev/shm/kept
		ptcap report || :
		ptcap timeline -o /dev/shm/own.json
		ptcap timeline -o "$theirs/out.json"
		[ -s "$theirs/out.json" ]
		cut -f 2 /dev/shm/kept >kept'
	# CAP_SYSLOG and CAP_DAC_READ_SEARCH; to write elsewhere, CAP_DAC_OVERRIDE and CAP_FOWNER too
	diff <(printf '00000004000000%s\n' 04 04 04 04 0e 04) kept
}
