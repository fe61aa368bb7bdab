#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
# Captures whose threads the module follows, through tests/suites/driver.
load guest

# bats test_tags=kernels,oldest,rt
@test "following: a process with all that it starts, or one thread, and nothing else" {
	guest_sh 'driver follow_descendants; driver follow_one_thread; driver follow_misses_no_thread'
}

# bats test_tags=kernels,oldest,rt
@test "following: a cgroup by its name, from before it exists and through restarts" {
	guest_sh 'driver follow_cgroup; driver own_event_wins_in_a_cgroup'
}

# bats test_tags=kernels,profiles,oldest,rt
@test "following: captures share a CPU, but no thread" {
	guest_sh 'driver followers_share_a_cpu; driver a_thread_has_one_capture
		driver following_is_checked'
}

@test "following: NMIs and late PMIs do not mix up the rings of captures" {
	guest_sh 'trap "labctl misbehave none" EXIT
		labctl misbehave skid+late-pmi+nmi:6
		driver followers_share_a_cpu'
}

# bats test_tags=kernels,oldest,rt
@test "following: a member's new code wakes the reader, and its switches and faults do not" {
	guest driver new_code_wakes_the_reader
}

# bats test_tags=kernels,oldest,rt
@test "following: the log tells why a thread left and who woke it, and what it had to drop" {
	guest_sh 'driver log_tells_why; driver full_log_says_so; driver mark_keeps_the_log'
}

# bats test_tags=kernels,oldest,rt
@test "following: a CPU that comes back is news, and its ring goes on with a new event" {
	guest driver follow_through_hotplug
}

# bats test_tags=kernels
@test "following: a switch out and back takes two RTIT writes and one read" {
	guest driver followed_switch_cost
}
