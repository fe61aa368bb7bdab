#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# usage: probe.sh COMPILER...
# Prints a header that says which interfaces the target kernel has. The kernel's
# version cannot tell, since distributions backport them.
probes=$(dirname "$0")/probes.c

# The file must compile with no probe chosen, or broken headers would pass for an old kernel.
"$@" -w -fsyntax-only "$probes" || exit

features=$(sed -n 's/^#ifdef PROBE_//p' "$probes")
for feature in $features; do
	if "$@" -Werror=implicit-function-declaration -Werror=incompatible-pointer-types \
		-fsyntax-only "-DPROBE_$feature" "$probes" 2>/dev/null; then
		echo "#define HAVE_$feature 1"
	fi
done
