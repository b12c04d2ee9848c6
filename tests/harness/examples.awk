# SPDX-License-Identifier: MIT
#
# Writes each example in Markdown files to "dir", as PAGE_line_N.c or .cpp.

suffix && /^```/ {
	if (code ~ /\n#include /) {
		page = FILENAME
		gsub(/^.*\/|\.md$/, "", page)
		gsub(/[^A-Za-z0-9]/, "_", page)
		file = dir "/" page "_line_" first "." suffix
		printf "#line %d \"%s\"%s\n", first, FILENAME, code >file
		close(file)
	}
	suffix = ""
	next
}

suffix { code = code "\n" $0 }

/^```(c|cpp)$/ && previous != "<!-- fragment -->" {
	suffix = substr($0, 4)
	first = FNR + 1
	code = ""
}

{ previous = $0 }
