#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
# Secure Boot is on, and the firmware does not know DKMS's key yet.
load machine

PASSWORD=lab-secret
DOWN=$'\e[B'
ENTER=$'\r'

setup_file() {
	boot
	tar -cf mokutil.tar -C /opt/lab/firmware usr/bin/mokutil usr/lib/x86_64-linux-gnu
	guest tar -xf mokutil.tar -C /
}

teardown_file() {
	[ -e "$LAB_WORK/ended" ] || shut_down
}

# usage: assert_rejected REMEDY
assert_rejected() {
	run -1 guest modprobe ptcap
	[[ $output == *'Key was rejected by service'* ]]
	run -1 guest ptcap check
	[[ $output == *'cannot record: '*'only signed modules (Secure Boot)'*"$1"* ]]
	run -125 guest ptcap record -- touch ran
	[[ $output == *'only signed modules (Secure Boot)'*"$1"* && ! -e ran ]]
}

shows_since() {
	tail -c "+$1" "$SCREEN" 2>/dev/null | grep -qaF "$2"
}

# usage: answer PROMPT KEYS
# Waits for a prompt that has appeared since the last answer.
answer() {
	while_on_await shows_since "${seen-1}" "$1"
	seen=$(stat -c %s "$SCREEN")
	printf %s "$2" 1<>"$LAB_WORK/.firmware/keyboard"
}

@test "Secure Boot is on, and has locked the kernel down" {
	[ "$(guest mokutil --sb-state)" = 'SecureBoot enabled' ]
	assert_lockdown integrity
}

@test "without openssl DKMS does not sign; the module is rejected, and ptcap says why" {
	chmod -x /usr/bin/openssl
	dkms_install
	chmod +x /usr/bin/openssl
	copy_installation
	run -0 guest modinfo -F signer ptcap
	[ -z "$output" ]
	assert_rejected 'install openssl'
}

@test "reinstalled, it is signed; it is rejected as the key is not enrolled, and ptcap says why" {
	dkms_install
	copy_installation
	[ "$(guest modinfo -F signer ptcap)" = 'DKMS module signing key' ]
	assert_rejected 'mokutil --import /var/lib/dkms/mok.pub'
}

@test "after mokutil --import, the next boot asks to enrol the key" {
	guest_sh "printf '%s\n' $PASSWORD $PASSWORD | mokutil --import /var/lib/dkms/mok.pub
		mokutil --timeout -1"
	run -1 guest modprobe ptcap
	shut_down

	power_on
	answer 'Enroll hash from disk' "$DOWN$ENTER"
	answer 'View key 0' "$DOWN$ENTER"
	answer 'Yes' "$DOWN$ENTER"
	answer 'Password' "$PASSWORD$ENTER"
	answer 'Reboot' "$ENTER"
	# To the lab a reboot is the end.
	while_on_await test -s "$LAB_WORK/ended"
	grep -a 'the guest stopped before the command ended' "$LAB_WORK/log" >/dev/null
}
