# SPDX-License-Identifier: MIT
"""Shows summary.json as text, as Markdown and as a plot.

usage: render.py SUMMARY DOCS, to rewrite the figures in DOCS/performance.md
"""

import json
import math
import sys
import textwrap
from html import escape
from pathlib import Path
from typing import Any

Json = dict[str, Any]
Table = list[list[str]]

BEGIN = "<!-- make bench-docs writes from here -->\n"
END = "<!-- to here -->\n"


def number(value: float | None) -> str:
    if value is None:
        return "unknown"
    if abs(value) >= 100:
        return f"{round(value, 2 - int(math.log10(abs(value)))):,.0f}"
    return f"{value:.4g}" if 0.95 < value < 1.05 else f"{value:.3g}"


def outcome(target: Json) -> str:
    if target["ratio"] is None:
        return "UNPROVEN"
    if not target["bound"]:
        return ""
    word = "met" if target["met"] else "missed"
    if (target["low"] is not None
            and target["low"] <= target["target"] <= target["high"]):
        word += ", within the noise"
    return word + (", on a busy machine" if target["disturbed"] else "")


def target_table(row: Json) -> Table:
    table = [["Measure", "Result", "95% interval", "Target", "Outcome"]]
    for t in row["targets"]:
        interval = goal = ""
        if t["low"] is not None:
            interval = f"{number(t['low'])} to {number(t['high'])}"
        if t["bound"]:
            goal = f"{t['bound'].replace('_', ' ')} {t['target']:,g}"
        table.append([t["name"], number(t["ratio"]), interval, goal,
                      outcome(t)])
    return table


def arm_table(row: Json) -> Table:
    table = [["Arm", *row["show"]]]
    for arm in row["result"]["arms"] if row["result"] else []:
        if arm["status"] != "PROVEN":
            cells = [""] * len(row["show"])
            cells[0] = f"UNPROVEN: {arm['reason']}"
        else:
            found = arm["evidence"] | arm["metrics"]
            cells = [number(found[key]) if key in found else ""
                     for key in row["show"]]
        table.append([arm["name"], *cells])
    return table


def aligned(table: Table) -> str:
    widths = [max(map(len, column)) for column in zip(*table)]
    return "".join(
        "  " + "  ".join(map(str.ljust, line, widths)).rstrip() + "\n"
        for line in table)


def row_text(row: Json) -> str:
    return (f"{row['title']} ({row['name']}, {row['seconds']:.0f} s)\n"
            f"{aligned(arm_table(row))}\n{aligned(target_table(row))}")


def tally(summary: Json) -> str:
    targets = [t for t in summary["targets"] if t["bound"]]
    text = f"{sum(t['met'] for t in targets)} of {len(targets)} targets met."
    unproven = [row["name"] for row in summary["rows"] if not row["proven"]]
    busy = [row["name"] for row in summary["rows"] if row["disturbed"]]
    if busy:
        text += f" Other work disturbed: {', '.join(busy)}."
    return text + (f" UNPROVEN: {', '.join(unproven)}." if unproven else "")


def markdown_table(table: Table) -> str:
    lines = ["| " + " | ".join(line) + " |\n" for line in table]
    lines.insert(1, "|" + "---|" * len(table[0]) + "\n")
    return "".join(lines)


def paragraph(text: str) -> str:
    return textwrap.fill(text, 80, break_on_hyphens=False) + "\n"


def describe_machine(summary: Json) -> str:
    rows = [r for r in summary["rows"] if r["result"] and not r["guest"]]
    machine = rows[0]["result"]["machine"]
    text = (f"Measured on {len(machine['pinned_to'])} CPUs of an "
            f"{machine['architecture']} machine ({machine['processor']}) under "
            f"Linux {machine['kernel'].split('-')[0]}, in "
            f"{sum(r['seconds'] for r in summary['rows']) / 60:.0f} minutes. ")
    return text + tally(summary)


def markdown(summary: Json) -> str:
    parts = [paragraph(describe_machine(summary)),
             "![Each result against its target](performance.svg)\n"]
    for row in summary["rows"]:
        repeats = row["result"]["repeats"] if row["result"] else 0
        parts += [f"### {row['title']}\n",
                  paragraph(f"{row['method']} `make bench ROWS={row['name']}`,"
                            f" {repeats} repeat{'s' * (repeats != 1)}."),
                  markdown_table(arm_table(row)),
                  markdown_table(target_table(row))]
    return "\n".join(parts)


def plot(summary: Json) -> str:
    """One line a target: by what factor the result beats or misses it."""
    left, width, step, top, span = 400, 480, 18, 48, math.log(32)
    titles = {row["name"]: row["title"] for row in summary["rows"]}
    targets = [t for t in summary["targets"]
               if t["bound"] and t["ratio"] is not None]

    def place(factor: float) -> float:
        shift = max(-span, min(span, math.log(factor)))
        return round(left + width * (1 + shift / span) / 2, 1)

    def margin(target: Json, value: float) -> float:
        factor = max(value, 1e-9) / max(target["target"], 1e-9)
        return place(factor if target["bound"] == "at_least" else 1 / factor)

    def text(x: float, y: float, anchor: str, words: str,
             weight: str = "normal") -> str:
        return (f'<text x="{x}" y="{y}" text-anchor="{anchor}" '
                f'font-weight="{weight}">{escape(words)}</text>')

    marks, y, last_row = [], top, None
    for t in targets:
        if t["row"] != last_row:
            last_row, y = t["row"], y + step
            marks.append(text(10, y, "start", titles[last_row], "bold"))
        y += step
        colour = "#0a6ebd" if t["met"] else "#d1495b"
        marks.append(text(24, y, "start", t["name"]))
        if t["low"] is not None:
            marks.append(f'<path d="M{margin(t, t["low"])} {y - 4}H'
                         f'{margin(t, t["high"])}" stroke="{colour}" '
                         'stroke-width="2"/>')
        marks.append(f'<circle cx="{margin(t, t["ratio"])}" cy="{y - 4}" r="4" '
                     f'fill="{colour}"/>')
    grid = [text(place(1 / 6), 18, "middle", "misses the target by"),
            text(place(6), 18, "middle", "beats the target by")]
    for power in range(-5, 6):
        x = place(2.0 ** power)
        grid.append(f'<path d="M{x} {top - 4}V{y + 8}" '
                    f'stroke="{"#e2e2e2" if power else "#222"}"/>')
        grid.append(text(x, top - 10, "middle", f"{2 ** abs(power)}x"))
    return "\n".join([
        '<svg xmlns="http://www.w3.org/2000/svg" font-family="sans-serif" '
        f'font-size="12" viewBox="0 0 {left + width + 24} {y + 18}">',
        '<rect width="100%" height="100%" fill="#fff"/>',
        *grid, *marks, "</svg>\n"])


def main(summary_path: str, docs: str) -> None:
    summary = json.loads(Path(summary_path).read_text())
    page = Path(docs) / "performance.md"
    head, rest = page.read_text().split(BEGIN)
    page.write_text(f"{head}{BEGIN}\n{markdown(summary)}\n{END}"
                    f"{rest.split(END)[1]}")
    page.with_suffix(".svg").write_text(plot(summary))


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(*sys.argv[1:])
