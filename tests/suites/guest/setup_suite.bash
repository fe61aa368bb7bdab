# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Boots the guest that all tests of a run share, and shuts it down after the last.

setup_suite() {
	export LAB_WORK=/tmp/lab PERF_BUILDID_DIR=/tmp/lab/.debug
	mkdir -p "$LAB_WORK/jobs"
	printf '[buildid]\ndir = %s\n' "$PERF_BUILDID_DIR" >~/.perfconfig
	cp "$BATS_CWD/agent" "$LAB_WORK/"
	mkfifo /tmp/lab-requests
	(
		cd "$LAB_WORK" || exit
		status=0
		"$BATS_CWD/../../lab/run" --kernel "$LAB_KERNEL" --cpu "$LAB_CPU" --memory 5G \
			--misbehave "$LAB_MISBEHAVE" --append "$LAB_APPEND" -- ./agent || status=$?
		echo "$status" >"$LAB_WORK/ended"
	) <>/tmp/lab-requests &>"$LAB_WORK/log" 3>&- &
	until [ -e "$LAB_WORK/ready" ] || [ -e "$LAB_WORK/ended" ]; do
		sleep 0.1
	done
	cat "$LAB_WORK/log"
	[ -e "$LAB_WORK/ready" ]
}

# A kernel warning, a broken hardware rule or, on the debug kernel, a leak, in any test, fails here.
teardown_suite() {
	echo quit 1<>/tmp/lab-requests
	timeout 600 sh -c "until [ -s $LAB_WORK/ended ]; do sleep 0.1; done"
	cat "$LAB_WORK/log"
	[ "$(<"$LAB_WORK/ended")" = 0 ]
}
