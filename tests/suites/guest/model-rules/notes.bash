# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034
# What the scripts of both profiles share. They run in a guest.

# The debug kernel has it built in.
modprobe -q msr allow_writes=on
taskset -p 1 $$ >/dev/null

# RTIT_CTL: TraceEn, User, ToPA and BranchEn
ON=0x2109
# A table with one region and an END that leads back to it
RING=(entry0=region entry1=table+1 base=table mask=0 status=0)

# usage: note NAME COMMAND...
note() {
	"${@:2}" >"$1.out"
	labctl violations >"$1.broken"
}

# usage: try NAME STEP...
try() {
	note "$1" rawpt "${RING[@]}" "${@:2}" ctl=0
}

# usage: start_with NAME STEP...
# Traces for long enough to fill a region, and notes the status.
start_with() {
	try "$@" ctl=$ON run=3000 ctl=0 status
}
