# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# How a test reaches the guest. Each test starts in an empty directory that both sides share.
bats_require_minimum_version 1.8.0

# shellcheck disable=SC2034 # for the tests
PMU=/sys/bus/event_source/devices/ptcap

# A file with a setup() of its own calls this first.
guest_setup() {
	echo reset 1<>/tmp/lab-requests
	cd "$(mktemp -d "$LAB_WORK/test.XXXXXX")" || return
	chmod 777 .
}

setup() {
	guest_setup
}

# Runs a bash script in the guest, under "set -eo pipefail". The script can call
# "as USER COMMAND..." and "await COMMAND...", which retries until COMMAND succeeds.
# "exits STATUS COMMAND..." is for a command that must fail, since "set -e" ignores one after "!".
# What it leaves running is killed before the next test.
guest_sh() {
	local job

	job=$(mktemp "$LAB_WORK/jobs/XXXXXX")
	printf 'cd %q\n%s\n' "$PWD" "$1" >"$job.sh"
	echo "$job" 3<>/tmp/lab-requests >&3
	if ! timeout "${GUEST_TIMEOUT-600}" sh -c \
		"until [ -s $job.status ] || [ -e $LAB_WORK/ended ]; do sleep 0.03; done" ||
		[ ! -s "$job.status" ]; then
		echo "the guest did not finish: $1" >&2
		cat "$job.out" "$job.err" "$LAB_WORK/log" >&2
		return 124
	fi
	cat "$job.out"
	cat "$job.err" >&2
	return "$(<"$job.status")"
}

guest() {
	guest_sh "$(printf '%q ' "$@")"
}

# Boots a guest of the test's own; later options override the run's kernel and CPU.
lab_run() {
	"$BATS_TEST_DIRNAME/../../lab/run" --kernel "$LAB_KERNEL" --cpu "$LAB_CPU" --timeout 600 "$@" 3>&-
}

# usage: cpu_has CAP
# Whether the built-in driver has found this capability.
cpu_has() {
	[ "$(guest cat "$PMU/../intel_pt/caps/$1")" != 0 ]
}

kinds_of_core() {
	grep -c "^$LAB_CPU"$'\t' "$BATS_TEST_DIRNAME/../../lab/cpu/cpus.tsv"
}

cpu_has_arch_lbr() {
	guest grep -qw arch_lbr /proc/cpuinfo
}

# Level 3 of perf_event_paranoid is Debian's patch. An upstream kernel treats it as level 2.
kernel_has_paranoid_3() {
	[[ $(guest uname -v) == *Debian* ]]
}
