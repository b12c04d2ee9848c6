# SPDX-License-Identifier: MIT
"""Shows the rows of runs.combine() as text, as Markdown and as a plot."""

import math
import re
import textwrap
from html import escape

from runs import Json, meets

Table = list[list[str]]

ENOUGH_RUNS = 5


def number(value: float | None) -> str:
    if value is None:
        return "unknown"
    if abs(value) >= 100:
        return f"{round(value, 2 - int(math.log10(abs(value)))):,.0f}"
    return f"{value:.4g}" if 0.95 < value < 1.05 else f"{value:.3g}"


def bounds(figure: Json) -> str:
    if figure["low"] is None:
        return ""
    return f"{number(figure['low'])} to {number(figure['high'])}"


def outcome(target: Json) -> str:
    if target["ratio"] is None:
        return "UNPROVEN"
    words, runs = [], target["runs"]
    if target["bound"]:
        words.append("met" if target["met"] else "missed")
        if meets(target, target["low"]) != meets(target, target["high"]):
            words.append("within the noise" if runs == 1
                         else "but not in every run")
    if target["measured"] < runs:
        words.append(f"measured in {target['measured']} of {runs} runs")
    if target["disturbed"]:
        words.append("on a busy machine" + (runs > 1) *
                     f" in {target['disturbed']} of {runs} runs")
    return ", ".join(words)


def target_heads(runs: int) -> list[str]:
    figures = ["Median", "Range"] if runs > 1 else ["Result", "95% interval"]
    return ["Measure", *figures, "Target", "Outcome"]


def target_cells(target: Json) -> list[str]:
    goal = ""
    if target["bound"]:
        goal = f"{target['bound'].replace('_', ' ')} {target['target']:,.10g}"
    return [target["name"], number(target["ratio"]), bounds(target), goal,
            outcome(target)]


def target_table(row: Json) -> Table:
    return [target_heads(row["runs"]), *map(target_cells, row["targets"])]


def with_range(figure: Json) -> str:
    if figure["low"] == figure["high"]:
        return number(figure["ratio"])
    return f"{number(figure['ratio'])} ({bounds(figure)})"


def arm_table(row: Json) -> Table:
    table = [["Arm", *row["show"]]]
    for arm, figures in row["arms"].items():
        cells = [with_range(figures[key]) if key in figures else ""
                 for key in row["show"]]
        if arm in row["unproven"]:
            when = " in some runs" if figures else ""
            cells[0] = f"{cells[0]} UNPROVEN{when}: {row['unproven'][arm]}"
        table.append([arm, *map(str.strip, cells)])
    return table


def aligned(table: Table) -> str:
    widths = [max(map(len, column)) for column in zip(*table)]
    return "".join(
        "  " + "  ".join(map(str.ljust, line, widths)).rstrip() + "\n"
        for line in table)


def row_text(row: Json) -> str:
    return (f"{row['title']} ({row['name']}, {row['seconds']:.0f} s)\n"
            f"{aligned(arm_table(row))}\n{aligned(target_table(row))}")


def tally(rows: list[Json]) -> str:
    targets = [t for row in rows for t in row["targets"] if t["bound"]]
    text = f"{sum(t['met'] for t in targets)} of {len(targets)} targets met."
    unproven = [row["name"] for row in rows if not row["proven"]]
    busy = [row["name"] for row in rows if row["disturbed"]]
    if busy:
        text += f" Other work disturbed: {', '.join(busy)}."
    return text + (f" UNPROVEN: {', '.join(unproven)}." if unproven else "")


def markdown_table(table: Table) -> str:
    lines = ["| " + " | ".join(" ".join(cell.replace("|", r"\|").split())
                               for cell in line) + " |\n" for line in table]
    lines.insert(1, "|" + "---|" * len(table[0]) + "\n")
    return "".join(lines)


def paragraph(text: str) -> str:
    return textwrap.fill(text, 80, break_on_hyphens=False) + "\n"


def describe_count(runs: int) -> str:
    """What a figure is, for any page that shows one."""
    text = (f"Each figure is the median of {runs} whole runs of the benchmarks"
            if runs > 1 else
            "Each figure is from a single whole run of the benchmarks")
    if runs < ENOUGH_RUNS:
        text += f", and it takes {ENOUGH_RUNS} to show that a figure repeats"
    return text + "."


def describe_runs(runs: list[Json]) -> str:
    first, last = (run["started"][:16].replace("T", " at ")
                   for run in (runs[0], runs[-1]))
    machine = runs[0]["machine"]
    seconds = sum(row["seconds"] for run in runs for row in run["rows"])
    began = (f"The first began on {first} UTC and the last on {last} UTC. A run"
             if len(runs) > 1 else f"The run began on {first} UTC. It")
    text = (f"{describe_count(len(runs))} {began} took "
            f"{seconds / len(runs) / 60:.0f} minutes, on {machine['cpus']} "
            f"CPUs of an {machine['architecture']} machine "
            f"({machine['processor']}) under Linux {machine['kernel']}.")
    for name, reason in runs[-1]["skipped"].items():
        text += f" The row `{name}` was skipped: {reason}."
    return text


def leading(rows: list[Json]) -> list[tuple[Json, Json]]:
    """Each row's first target, and every other one that is not met."""
    chosen = []
    for row in rows:
        targets = [t for t in row["targets"] if t["bound"]]
        chosen += [(row, t) for t in targets if t is targets[0] or not t["met"]]
    return chosen


def overview(runs: list[Json], rows: list[Json]) -> str:
    table, last = [["Benchmark", *target_heads(len(runs))]], None
    for row, target in leading(rows):
        anchor = re.sub(r"[^\w-]", "", row["title"].lower().replace(" ", "-"))
        table.append([f"[{row['title']}](#{anchor})" * (row is not last),
                      *target_cells(target)])
        last = row
    return "\n".join([
        paragraph(describe_runs(runs)),
        paragraph(f"{tally(rows)} The table has each benchmark's first target, "
                  "and every target that is missed. A measure that says "
                  '"over" is a ratio.'),
        markdown_table(table),
        "![Each result against its target](performance.svg)\n"])


def details(rows: list[Json]) -> str:
    parts = []
    for row in rows:
        times = "once" if row["repeats"] == 1 else f"{row['repeats']} times"
        parts += [f"### {row['title']}\n",
                  paragraph(f"{row['method']} `make bench ROWS={row['name']}` "
                            f"runs each arm {times}."),
                  markdown_table(arm_table(row)),
                  markdown_table(target_table(row))]
    return "\n".join(parts)


def headlines(template: str, rows: list[Json]) -> str:
    """Fills in {ROW: measure}, {ROW/ARM: metric} and {runs}."""
    known = {"runs": describe_count(rows[0]["runs"])}
    for row in rows:
        for target in row["targets"]:
            # One run's interval is not the range of several.
            known[f"{row['name']}: {target['name']}"] = (
                with_range(target) if row["runs"] > 1
                else number(target["ratio"]))
        for arm, figures in row["arms"].items():
            for key in row["show"]:
                known[f"{row['name']}/{arm}: {key}"] = (
                    with_range(figures[key]) if key in figures else "unknown")

    def fill(match: re.Match[str]) -> str:
        if match[1] not in known:
            row = re.split("[:/]", match[1])[0]
            near = [k for k in known if re.split("[:/]", k)[0] == row]
            raise ValueError(f"the runs have no figure {match[0]}; that row has"
                             + ("".join(f"\n  {{{k}}}" for k in near) or " none"))
        return known[match[1]]

    return re.sub(r"{([^{}]*)}", fill, template)


def plot(chosen: list[tuple[Json, Json]]) -> str:
    """One line a target: by what factor the result beats or misses it."""
    width, step, top, span = 480, 18, 48, math.log(32)
    chosen = [(row, t) for row, t in chosen
              if t["bound"] and t["ratio"] is not None]
    left = 40 + 7 * max((len(t["name"]) for _, t in chosen), default=0)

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
    for row, t in chosen:
        if row is not last_row:
            last_row, y = row, y + step
            marks.append(text(10, y, "start", row["title"], "bold"))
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
