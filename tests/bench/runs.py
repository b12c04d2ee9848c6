# SPDX-License-Identifier: MIT
"""Keeps whole runs of the benchmarks, and takes their medians and ranges."""

import hashlib
import json
import statistics
from pathlib import Path
from typing import Any

Json = dict[str, Any]

# Runs are of the same code if these files are the same.
MEASURED = ("bpf/**/*", "kmod/**/*", "lib/**/*", "uapi/**/*",
            "tools/adapters/**/*", "tools/load/**/*", "tools/profring/**/*",
            "tools/sample/**/*", "tests/bench/**/*")
NOT_MEASURED = ("*.md", "*.pyc", "tests/bench/runs/*", "tests/bench/runs.py",
                "tests/bench/render.py", "tests/bench/publish.py")


def fingerprint(top: Path) -> str:
    digest = hashlib.sha256()
    for path in sorted(p for pattern in MEASURED for p in top.glob(pattern)):
        if path.is_file() and not any(map(path.match, NOT_MEASURED)):
            digest.update(bytes(path.relative_to(top)) + b"\0")
            digest.update(hashlib.sha256(path.read_bytes()).digest())
    return digest.hexdigest()[:12]


def condense_row(row: Json) -> Json:
    """A row of summary.json, without its single repeats."""
    result = row["result"] or {"arms": [], "repeats": 0}
    arms, unproven = {}, {}
    for arm in result["arms"]:
        found = {}
        if arm["status"] == "PROVEN":
            found = arm["evidence"] | arm["metrics"]
        else:
            unproven[arm["name"]] = arm["reason"]
        arms[arm["name"]] = {k: found[k] for k in row["show"] if k in found}
    return ({key: value for key, value in row.items() if key != "result"}
            | {"repeats": result["repeats"], "arms": arms,
               "unproven": unproven})


def condense(summary: Json) -> Json:
    machine = None
    for row in summary["rows"]:
        if row["result"] and not row["guest"]:
            seen = row["result"]["machine"]
            machine = {"cpus": len(seen["pinned_to"]),
                       "architecture": seen["architecture"],
                       "processor": seen["processor"],
                       "kernel": seen["kernel"].split("-")[0]}
    return {"code": summary["code"], "started": summary["started"],
            "machine": machine, "skipped": summary["skipped"],
            "rows": [condense_row(row) for row in summary["rows"]]}


def file_name(run: Json) -> str:
    return f"{run['started']}.json".replace(":", "")


def save(run: Json, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / file_name(run)).write_text(json.dumps(run, indent=1) + "\n")


def comparable(*folders: Path) -> list[Json]:
    """Every run that has the newest one's code and machine, oldest first."""
    found = [json.loads(path.read_text())
             for folder in folders for path in folder.glob("*.json")]
    runs = [run for _, run in sorted({r["started"]: r for r in found}.items())]
    return [run for run in runs
            if all(run[key] == runs[-1][key] for key in ("code", "machine"))]


def spread(values: list[float | None]) -> Json:
    known = [value for value in values if value is not None]
    several = len(known) > 1
    return {"ratio": statistics.median(known) if known else None,
            "low": min(known) if several else None,
            "high": max(known) if several else None,
            "measured": len(known)}


def meets(target: Json, value: float | None) -> bool | None:
    if not target["bound"]:
        return None
    if value is None:
        return False
    margin = value - target["target"]
    return bool(margin >= 0 if target["bound"] == "at_least" else margin <= 0)


def combine_target(each: list[Json], runs: int) -> Json:
    """With one run, "low" and "high" stay its 95% interval."""
    target = each[0] | spread([t["ratio"] for t in each])
    if runs == 1:
        target.update(low=each[0]["low"], high=each[0]["high"])
    return target | {"met": meets(target, target["ratio"]), "runs": runs,
                     "disturbed": sum(t["disturbed"] for t in each)}


def combine_row(each: list[Json], runs: int) -> Json:
    arms: Json = {}
    for row in each:
        for arm, figures in row["arms"].items():
            arms.setdefault(arm, {})
            for key, value in figures.items():
                arms[arm].setdefault(key, []).append(value)
    return each[0] | {
        "runs": runs,
        "repeats": max(row["repeats"] for row in each),
        "proven": all(row["proven"] for row in each),
        "disturbed": any(row["disturbed"] for row in each),
        "unproven": {arm: reason for row in each
                     for arm, reason in row["unproven"].items()},
        "arms": {arm: {key: spread(values) for key, values in figures.items()}
                 for arm, figures in arms.items()},
        "targets": [combine_target(list(targets), runs)
                    for targets in zip(*(row["targets"] for row in each))],
    }


def combine(runs: list[Json]) -> list[Json]:
    """The rows of comparable runs, each as one."""
    rows: dict[str, list[Json]] = {}
    for run in runs:
        for row in run["rows"]:
            rows.setdefault(row["name"], []).append(row)
    return [combine_row(each, len(runs)) for each in rows.values()]
