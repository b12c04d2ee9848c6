# SPDX-License-Identifier: MIT
"""Writes the figures of docs/performance.md and README.md from whole runs.

The runs that it publishes are kept in tests/bench/runs, in place of any that are
of other code or of another machine.
"""

import argparse
import re
import sys
from pathlib import Path

import render
import runs
from runs import Json

TOP = Path(__file__).resolve().parent.parent.parent
KEPT = TOP / "tests/bench/runs"
BEGIN = "<!-- make bench-docs writes from here -->\n"
END = "<!-- to here -->\n"


def filled(page: Path, *blocks: str) -> str:
    parts = re.split(f"{BEGIN}.*?{END}", page.read_text(), flags=re.DOTALL)
    if len(parts) != len(blocks) + 1:
        raise ValueError(f"{page.name} has {len(parts) - 1} places for figures, "
                         f"not {len(blocks)}: each begins with {BEGIN.strip()}")
    return parts[0] + "".join(f"{BEGIN}\n{block}\n{END}{part}"
                              for block, part in zip(blocks, parts[1:]))


def pages(chosen: list[Json]) -> dict[Path, str]:
    rows = runs.combine(chosen)
    page, readme = TOP / "docs/performance.md", TOP / "README.md"
    template = (TOP / "tests/bench/headlines.md").read_text()
    return {
        page: filled(page, render.overview(chosen, rows), render.details(rows)),
        page.with_suffix(".svg"): render.plot(render.leading(rows)),
        readme: filled(readme, render.headlines(template, rows)),
    }


def publish(chosen: list[Json]) -> None:
    for path, text in pages(chosen).items():
        path.write_text(text)
    for run in chosen:
        runs.save(run, KEPT)
    for path in set(KEPT.glob("*.json")) - {KEPT / runs.file_name(run)
                                            for run in chosen}:
        path.unlink()
    print(render.describe_count(len(chosen)), render.tally(runs.combine(chosen)))
    if chosen[0]["code"] != runs.fingerprint(TOP):
        print("bench: the code has changed since these runs", file=sys.stderr)


def check(chosen: list[Json]) -> None:
    stale = [path.name for path, text in pages(chosen).items()
             if path.read_text() != text]
    if stale:
        raise ValueError(f"the kept runs give other figures than those of "
                         f"{', '.join(stale)}: run 'make bench-docs'")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="*", help="of new runs")
    parser.add_argument("--check", action="store_true",
                        help="write nothing, and fail if a page would change")
    args = parser.parse_args()
    try:
        chosen = runs.comparable(KEPT, *args.folders)
        if not chosen:
            raise ValueError("there is no whole run: run 'make bench' first, "
                             "with no ROWS, REPEATS or KEEP")
        (check if args.check else publish)(chosen)
    except (OSError, ValueError) as error:
        sys.exit(f"bench: {error}")


if __name__ == "__main__":
    main()
