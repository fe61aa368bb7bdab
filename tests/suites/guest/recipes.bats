#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
# Runs the commands of docs/recipes.md, straight from the page.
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

setup() {
	guest_setup
	code c Recipes >server.c
	follow Recipes
}

@test "recipes: each has a test here" {
	diff <(sed -n 's/^## //p' "$CHECKOUT/docs/recipes.md") \
		<(sed -n "s/.* follow \"\(.*\)\"$/\1/p" "$BATS_TEST_FILENAME")
}

@test "recipes: a slow call" {
	run -0 follow "A slow call"
	[[ $output == *'slow:1s:handle_request, took '*'all of it in the trace'* ]]
	[[ $output == *'wait_for_disk from handle_request, 1 time; they never did'* ]]
	grep -x '.*<title>store' slow.svg
	[[ $output != *'not all of it'* ]]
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
