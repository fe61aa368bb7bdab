# SPDX-License-Identifier: GPL-2.0
# Sums up one suite's TAP, given its name, exit status and seconds, and appends the numbers to the
# file "counts". A suite that fails without saying so, stops early or is silent has one failure more.

/^1\.\.[0-9]+$/ { planned = substr($0, 4) + 0; next }
/^ok / && tolower($0) !~ /# skip/ { passed++; next }
/^ok / { skipped++ }
/^not ok / { failed++ }
{ shown = shown "    " $0 "\n" }

END {
	ran = passed + failed + skipped
	if (status == 124)
		trouble = "it timed out"
	else if (status && !failed)
		trouble = "it exited with status " status
	else if (!ran)
		trouble = "it ran no test"
	else if (ran < planned)
		trouble = "it ran only " ran " of " planned " tests"
	if (trouble) {
		failed++
		shown = shown "    not ok - " trouble "\n"
	}
	printf "%-4s %-44s %4d of %-4d %4d s\n%s", failed ? "FAIL" : "ok", name, passed,
	       passed + failed + skipped, seconds, failed || skipped ? shown : ""
	print passed + 0, failed + 0, skipped + 0 >>counts
}
