# SPDX-License-Identifier: MIT
#
# Reads one test program's TAP, given its exit status in "status". Prints
# "PASSED FAILED SKIPPED", then a line for each failure and skip. A program that
# crashed, timed out or did not keep to its plan has one more failure.

function remark(text) {
	remarks = remarks "\n" text
}

{ sub(/\r$/, "") }

# cmocka prints a plan for each group.
/^1\.\.[0-9]+/ {
	planned += substr($1, 4)
	plans++
	if ($1 == "1..0" && toupper($0) ~ /# SKIP/)
		skipped_whole = $0
}

/^(not )?ok( |$)/ {
	ran++
	if (toupper($0) ~ /# (SKIP|XFAIL)/) {
		skipped++
		# cmocka has no place for a reason, so its tests print one first.
		remark($0 ($4 == "#" && previous ~ /^# / ? ":" substr(previous, 2) : ""))
	} else if ($1 == "ok") {
		passed++
	} else {
		failed++
		remark($0)
	}
}

{ previous = $0 }

END {
	if (skipped_whole && !ran && (status == 0 || status == 4)) {
		skipped++
		remark(skipped_whole)
	} else if (status == 124) {
		problem = "timed out"
	} else if (status > 128) {
		problem = "killed by signal " (status - 128)
	} else if (status != 0 && !failed && !(status == 4 && skipped == ran)) {
		problem = "exit status " status
	} else if (!plans) {
		problem = "no TAP plan"
	} else if (planned != ran || !ran) {
		problem = "planned " planned " tests, ran " (ran + 0)
	}
	if (problem) {
		failed++
		remark("not ok - " problem)
	}
	print passed + 0, failed + 0, skipped + 0 remarks
}
