# SPDX-License-Identifier: MIT
#
# Filters roff. A line "@help PROGRAM [COMMAND]" gives way to what that prints
# for --help, so that no page can differ from an option table. The programs lie
# in the folder "bin".

function roff(text) {
	gsub(/\\/, "\\\\e", text)
	gsub(/-/, "\\\\-", text)
	gsub(/'/, "\\\\(aq", text)
	return "\\&" text
}

# Flags and literal words in bold, placeholders in italics.
function synopsis(text) {
	text = roff(text)
	gsub(/[A-Z][A-Z_]*/, "\\\\fI&\\\\fB", text)
	return "\\fB" text "\\fR"
}

function enter(block) {
	if (block == state)
		return
	if (state == "table")
		print ".fi"
	if (block == "table")
		print ".PP\n.nf"
	else if (block == "prose")
		print ".PP"
	state = block
}

function convert(line,    gap) {
	if (line == "" || line == "Options:") {
		enter("")
	} else if (sub(/^Usage: /, "", line)) {
		print ".PP\n" synopsis(line)
	} else if (line ~ /^ +(-., )?--[a-z]/ && state != "table") {
		enter("option")
		sub(/^ +/, "", line)
		gap = index(line "  ", "  ")
		print ".TP\n" synopsis(substr(line, 1, gap - 1))
		line = substr(line, gap)
		if (sub(/^ +/, "", line))
			print roff(line)
	} else if (state == "option" && sub(/^ +/, "", line)) {
		print roff(line)
	} else {
		enter(line ~ /^ / ? "table" : "prose")
		print roff(line)
	}
}

$1 != "@help" {
	print
	next
}

{
	gsub(/\\/, "")
	command = bin "/" $2 " " $3 " --help"
	while ((command | getline line) > 0)
		convert(line)
	enter("")
	if (close(command)) {
		print "cannot run " command >"/dev/stderr"
		exit 1
	}
}
