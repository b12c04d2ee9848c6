#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""layers.py [TOP]: holds includes to one direction, and libraries to returning.

docs/architecture.md gives the order, and the reasons for it.
"""

import graphlib
import re
import sys
from collections.abc import Iterator
from pathlib import Path

# A folder of lib/ may include those before it.
ORDER = ["include", "base", "format", "stamp", "core", "link", "collectors",
         "stream", "sink", "spans", "gpu", "read", "analysis", "output",
         "python"]
# Where a quoted name is looked for, after the including file's own folder.
ROOTS = ["tools/profring", "lib", "tools", "."]
# When a program's own threads have all ended, this file ends it as libc would.
MAY_EXIT = "lib/base/thread.c"

INCLUDE = re.compile(r'^#\s*include "([^"]+)"', re.M)
COMMENT = re.compile(r'/\*.*?\*/|"(?:\\.|[^"\\\n])*"', re.S)
EXIT = re.compile(r"\b(_?exit|_Exit|abort|v?errx?)\s*\(")


def sources(top: Path) -> Iterator[Path]:
    for folder in ("uapi", "kmod", "bpf", "lib", "tools"):
        for path in sorted((top / folder).rglob("*")):
            if path.suffix in (".c", ".h", ".cu", ".cuh"):
                yield path.relative_to(top)


def included(top: Path, source: Path, text: str) -> Iterator[Path]:
    for name in INCLUDE.findall(text):
        for root in (source.parent, *map(Path, ROOTS)):
            if (top / root / name).is_file():
                yield (top / root / name).resolve().relative_to(top)
                break


def fault(source: Path, header: Path) -> str | None:
    """Why one may not include the other, if it may not."""
    ours, theirs = source.parts, header.parts
    if theirs[0] == "lib" and ours[0] != "lib":
        return "only the libraries use their private headers"
    if theirs[0] == "tools" and ours[0] != "tools":
        return "nothing stands on the tools"
    if theirs[0] == "lib" and ORDER.index(theirs[1]) > ORDER.index(ours[1]):
        return f"lib/{theirs[1]} comes after lib/{ours[1]}"
    return None


def faults(top: Path) -> Iterator[str]:
    uses: dict[Path, set[Path]] = {}
    for source in sources(top):
        text = (top / source).read_text()
        if source.parts[0] == "lib" and source.parts[1] not in ORDER:
            yield f"{source}: give its folder a place in {Path(__file__).name}"
            return
        for header in included(top, source, text):
            if why := fault(source, header):
                yield f"{source}: includes {header}, but {why}"
            # A folder and those inside it are one part.
            if not (header.is_relative_to(source.parent)
                    or source.is_relative_to(header.parent)):
                uses.setdefault(source.parent, set()).add(header.parent)
        call = EXIT.search(COMMENT.sub("", text))
        if call and source.parts[0] == "lib" and str(source) != MAY_EXIT:
            yield f"{source}: calls {call[1]}(), but a library returns errors"
    try:
        graphlib.TopologicalSorter(uses).prepare()
    except graphlib.CycleError as error:
        yield "these include each other: " + ", ".join(map(str, error.args[1]))


def main() -> int:
    found = list(faults(Path(sys.argv[1] if sys.argv[1:] else ".").resolve()))
    for line in found:
        print(line)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
