#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
# Runs the commands of docs/recipes.md, straight from the page.
# shellcheck disable=SC2016 # the guest expands its scripts
load guest

CHECKOUT=$BATS_TEST_DIRNAME/../../..

# usage: code LANGUAGE HEADING
code() {
	awk -v fence='```'"$1" -v heading="$2" '
		/^```$/ { on = 0 }
		on { print }
		!on && /^#+ / { sub(/^#+ /, ""); here = $0 == heading }
		here && $0 == fence { on = 1 }' "$CHECKOUT/docs/recipes.md" | grep ''
}

# Only the capture needs the guest.
ptcap() {
	case $1 in
	record | snapshot) guest ptcap "$@" ;;
	*) command ptcap "$@" ;;
	esac
}

# usage: follow HEADING
follow() {
	code sh "$1" >recipe
	export -f ptcap guest guest_sh
	bash -e recipe 3>&-
}

# usage: follow_in_guest HEADING [SCRIPT]
# For a recipe that needs other programs beside the capture. SCRIPT runs in the guest, and starts
# the file "capture", which is the recipe without its report. The report is made here afterwards.
follow_in_guest() {
	code sh "$1" >recipe
	grep -v '^ptcap report' recipe >capture
	guest_sh "${2-. ./capture}" >&2 && grep '^ptcap report' recipe | bash -e 3>&-
}

# usage: line_of TEXT
line_of() {
	echo "server.c:$(grep -nF "$1" server.c | cut -d : -f 1)"
}

setup() {
	guest_setup
	code c "The example program" >server.c
	follow "The example program"
}

@test "recipes: each has a test here" {
	diff <(sed -n 's/^## //p' "$CHECKOUT/docs/recipes.md" | sort) \
		<(sed -nE 's/.*\sfollow(_in_guest)? "([A-Z][^"]*)".*/\2/p' "$BATS_TEST_FILENAME" | sort)
}

@test "recipes: a slow call" {
	run -0 follow "A slow call"
	[[ $output == *'slow:1s:handle_request, took '*'all of it in the trace'* ]]
	[[ $output == *'wait_for_disk from handle_request, 1 time; they never did'* ]]
	grep -x '.*<title>store' slow.svg
	[[ $output != *'not all of it'* ]]
}

# bats test_tags=slow
@test "recipes: a slow query" {
	code sql "A slow query" >query.sql
	run -0 --separate-stderr follow_in_guest "A slow query" '
		PATH=$(echo /usr/lib/postgresql/*/bin):$PATH
		export PGDATA=$(echo /etc/postgresql/*/main)
		chown -R postgres: /var/lib/postgresql /etc/postgresql
		install -d -o postgres /run/postgresql
		as postgres pg_ctl -w -t 120 -o "-c ssl=off -c listen_addresses=" -l /dev/shm/query.log start
		ptcap() { command ptcap "$@" --ready-fd 3; }
		. ./capture 3>/dev/shm/query.ready & reader=$!
		await test -s /dev/shm/query.ready
		as postgres psql <query.sql
		wait $reader
		as postgres pg_ctl -w -t 120 stop'
	[[ ${lines[0]} == *': waited in epoll_wait'* && ${lines[1]} == *' pg_sleep > '* ]]
	[[ $output == *"arg1=\"$(<query.sql)\""* ]]
}

@test "recipes: a contended lock" {
	run -0 --separate-stderr follow "A contended lock"
	[[ ${lines[0]} == *': waited in pthread_mutex_lock, from take_lock '*' for thread '*' (flusher)' ]]
	[[ ${lines[1]} == "which was asleep in wait_for_disk ($(line_of 'sleep(2)'))"* ]]
}

@test "recipes: page faults" {
	run -0 --separate-stderr follow "Page faults"
	[[ ${lines[0]} == *": 8192 page faults in fill_reply ($(line_of 'reply[i] = 1'))" ]]
}

# bats test_tags=slow
@test "recipes: a noisy neighbour" {
	run -0 --separate-stderr follow_in_guest "A noisy neighbour"
	[[ ${lines[0]} == *': preempted by thread '*' (sha256sum)'* ]]
}

# bats test_tags=slow
@test "recipes: Python" {
	code python Python >app.py
	run -0 --separate-stderr follow "Python"
	[[ ${lines[0]} == *': slept in '*py::look_up_user* ]]
}

@test "recipes: a hang" {
	run -0 follow "A hang"
	[[ $output == *'status 124'*'still running'*take_lock*pthread_mutex_lock*'[sleeping]'* ]]
	[[ $output == *'Thread '*pthread_mutex_lock*take_lock*handle_request*main* ]]
}

@test "recipes: a crash" {
	run -0 follow "A crash"
	[[ $output == *'status 139'*'(Segmentation fault) at address 0x0'* ]]
	[[ $output == *'#0  store'*'#1  handle_request'*'Last calls'*parse*store* ]]
}

@test "recipes: memory corruption" {
	run -0 --separate-stderr follow "Memory corruption"
	[ "${lines[0]}" = 'status 139' ]
	[ "${lines[1]}" = "SIGSEGV: greet called 0x424242424242 ($(line_of 'user.print('))" ]
	[[ $output == *'#0  greet'*'#1  handle_request'*'Last calls'*set_name*greet* ]]
}

@test "recipes: a night's snapshots" {
	run -0 --separate-stderr follow_in_guest "A night's snapshots" '
		log=$(mktemp -p /dev/shm)
		for requests in slow slow "flush lock"; do
			echo "$requests"
			await grep -q "snapshot $((++taken)):" $log
		done | . ./capture 2>$log
		cat $log'
	[[ $output == *wait_for_disk*'arg1="slow"'*take_lock*'arg1="lock"'*'ptcap report night/perf.data.'* ]]
	ptcap report --json night | jq -e '.groups | map(.count) == [2, 1] and
		(.[0].cause | test("slept in .*wait_for_disk")) and
		(.[1].cause | test("waited in pthread_mutex_lock, from take_lock"))'
}

@test "recipes: a window" {
	run -0 follow "A window"
	# isdigit() asks for its table once for each character.
	grep -E '^ *9 __ctype_b_loc@plt$' <<<"$output"
	[[ $output != *store* ]]
}

@test "recipes: a fuzzer's loop" {
	run -0 follow "A fuzzer's loop"
	[ "$(sed -n 's/^new coverage: //p' <<<"$output" | paste -s -d ' ')" = "'' 'abc' '123'" ]
}

@test "recipes: tracing without PT hardware" {
	ln -s "$CHECKOUT" ptcap
	HOME=$PWD run -0 follow "Tracing without PT hardware"
	[ "$(grep -cw handle_request <<<"$output")" -ge 2 ]
	[[ $output != *'trace error'* ]]
}
