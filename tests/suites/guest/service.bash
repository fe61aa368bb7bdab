# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# What the tests of a long-running capture share.
load capture
load triggers

# The agent empties the cgroups below its own between tests, so a leftover does no harm.
# shellcheck disable=SC2016 # the guest expands it
SERVICE_FUNCTIONS='
	group=$(mktemp -d /sys/fs/cgroup/tests/XXXXXX)/service
	mkdir "$group"
	# usage: start ARGUMENT...
	# Sets $reader, and returns when it is tracing. Its messages go to the file "log".
	start() {
		local ready=$(mktemp -u -p /dev/shm)

		mkfifo "$ready"
		ptcap "$1" --ready-fd 9 "${@:2}" 9>"$ready" 2>log &
		reader=$!
		read -r <"$ready" || { cat log >&2 && return 1; }
	}
	finish() {
		kill "$reader"
		wait "$reader"
	}
	in_group() (
		echo 0 >"$group/cgroup.procs"
		exec "$@"
	)
	restart() {
		await rmdir "$group"
		mkdir "$group"
	}
	fifos=$(mktemp -d -p /dev/shm)
	mkfifo "$fifos/control" "$fifos/ack"
	exec 3<>"$fifos/control" 4<>"$fifos/ack"
	order() {
		local command

		for command; do
			stepping order "$command"
		done
	}
	logged() {
		(($(grep -c "$2" log) >= $1))
	}'

# As guest_sh, with the functions above. Descriptors 3 and 4 are for "--control fd:3,4".
service_sh() {
	local status=0

	guest_sh "$SERVICE_FUNCTIONS"$'\n'"$1" || status=$?
	[ ! -e log ] || cat log >&2
	return "$status"
}

# usage: assert_calls INSIDE [FILE]
# So many calls of counted_inside(), none of counted_outside(), and no decoder error.
assert_calls() {
	echo "counted_inside $1" >expected-calls
	assert_exact_counts "${2-perf.data}" expected-calls
}
