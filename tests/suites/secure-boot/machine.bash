# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# A machine with Secure Boot. Its firmware remembers from one boot to the next, but its disk does
# not, so each boot gets what DKMS has installed here. Tests reach it through ../guest/guest.bash.
load ../guest/guest
load ../guest/counts
load ../guest/triggers

RELEASE=$(<"/opt/lab/kernels/$LAB_KERNEL/release")
SCREEN=$LAB_WORK/.firmware/screen

# usage: power_on [LAB OPTION...]
power_on() {
	rm -f "$LAB_WORK"/{ready,ended} "$SCREEN"
	(
		cd "$LAB_WORK" || exit
		result=0
		lab_run --secure-boot --timeout 1500 "$@" -- ./agent || result=$?
		echo "$result" >ended
	) <>/tmp/lab-requests &>"$LAB_WORK/log" 3>&- &
}

# usage: while_on_await COMMAND...
# The lab's time-out ends a machine that hangs.
while_on_await() {
	until "$@"; do
		if [ -s "$LAB_WORK/ended" ]; then
			"$@" && return
			echo "the machine stopped before: $*" >&2
			cat -v "$LAB_WORK/log" >&2
			return 1
		fi
		sleep 0.1
	done
}

# usage: boot [LAB OPTION...]
boot() {
	power_on "$@"
	while_on_await test -e "$LAB_WORK/ready"
	cd "$LAB_WORK" && guest true
}

# A kernel warning or a broken hardware rule, in any test, fails here.
shut_down() {
	[ -e "$LAB_WORK/ended" ] || echo quit 1<>/tmp/lab-requests
	while_on_await test -s "$LAB_WORK/ended"
	cat -v "$LAB_WORK/log"
	[ "$(<"$LAB_WORK/ended")" = 0 ]
}

dkms_install() {
	make -s -C "$BATS_TEST_DIRNAME/../../.." install-module KERNELS="$RELEASE"
}

# Gives the guest the module, and the key's public half if there is one.
copy_installation() {
	tar -cf installed.tar --ignore-failed-read /var/lib/dkms/mok.pub \
		/usr/lib/modules/"$RELEASE"/{modules.{dep,softdep}*,updates} 2>/dev/null
	guest tar -xf installed.tar -C /
}

# usage: assert_lockdown MODE
assert_lockdown() {
	[[ $(guest cat /sys/kernel/security/lockdown) == *"[$1]"* ]]
}

# usage: assert_captures [RECORD OPTION...]
assert_captures() {
	guest ptcap record "$@" -- counting recursion >counts
	assert_exact_counts perf.data counts
}

assert_takes_call_stack() {
	# shellcheck disable=SC2016 # the guest expands it
	guest_sh 'ptcap snapshot --call-stack -- provoking waiting & reader=$!
		await test -e waiting
		kill -USR2 $reader
		await test -e perf.data
		: >go
		wait $reader'
	[ "$(snapshots 'any(.threads[].call_stack[]; . == "run_waiting")')" = true ]
}

# usage: assert_self_test FEATURES STAGES
# It passes. Just these features and stages are lost, and each names lockdown.
assert_self_test() {
	guest ptcap check --self-test --json >check.json || { cat check.json && return 1; }
	[ "$(jq -r '.features | map_values(select(.available | not)) | keys | join(" ")' check.json)" = "$1" ]
	[ "$(jq -r '.self_test | map_values(select(.result != "passed")) | keys | join(" ")' check.json)" = "$2" ]
	jq -e 'all(.features[], .self_test[] | select(.cause);
		(.cause | contains("lockdown=confidentiality")) and (.remedy | contains("integrity")))' check.json
}

# Each kind is refused before the command runs, and lockdown is named.
# shellcheck disable=SC2154 # run sets $status and $output
assert_refuses_probes() {
	local option

	compile_bpf "$BATS_TEST_DIRNAME/../../../userspace/examples/failed_call.bpf.c" failed_call.o
	for option in --window=hit --trigger={call:hit,call:vfs_read@kernel,{slow,stuck}:1s:hit} \
		--trigger={span:1s:hit..work,usdt:provoking:reached,tracepoint:syscalls:sys_enter_getppid} \
		--trigger={crash,signal:SEGV,bpf:failed_call.o}; do
		run guest ptcap snapshot "$option" -- provoking hit
		echo "$option: $status $output"
		[[ $status == 125 && $output == 'ptcap: '*lockdown=confidentiality*integrity* ]]
		[[ ! $output =~ $'\n'[0-9]+$ && ! -e perf.data ]]
	done
}
