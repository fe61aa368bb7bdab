#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# usage: probe.sh MODULE_SYMVERS COMPILER...
# Prints a header that says what the target kernel has. Its version cannot:
# distributions backport interfaces and add exports.
probes=$(dirname "$0")/probes.c
symvers=$1
shift

# Or broken headers would pass for an old kernel.
"$@" -w -fsyntax-only "$probes" || exit

features=$(sed -n 's/^#ifdef PROBE_//p' "$probes")
for feature in $features; do
	if "$@" -Werror=implicit-function-declaration -fsyntax-only "-DPROBE_$feature" \
		"$probes" 2>/dev/null; then
		echo "#define HAVE_$feature 1"
	fi
done

# The fifth column is a namespace, which would keep the symbol from us.
awk '$2 == "task_work_add" && $5 == "" { print "#define HAVE_TASK_WORK_ADD 1" }' "$symvers"
