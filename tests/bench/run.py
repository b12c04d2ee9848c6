# SPDX-License-Identifier: MIT
"""Runs each row of rows/ through profring ab, and writes summary.json.

A whole run, which has every row and its own repeats, is also kept for publish.py.
"""

import argparse
import json
import os
import shlex
import subprocess
import sys
import time
from pathlib import Path

import render
import runs
from runs import Json

HERE = Path(__file__).resolve().parent
TOP = HERE.parent.parent
ROW_LIMIT_S = 600


def ab_command(row: Json, repeats: int | None) -> list[str]:
    command = ["profring", "ab", "--json", "--settle", "2s", "--timeout", "2m"]
    # A look at the threads takes a CPU from the arm, so looks are rare.
    command += ["--interval", row.get("interval", "2s" if "guest" in row
                                      else "200ms")]
    command += ["--repeats", str(repeats or row.get("repeats", 7))]
    command += ["--warmup", str(row.get("warmup", 1))]
    for name, arm in row["arms"].items():
        command += ["--arm", f"{name}={arm['command']}"]
        for role in ("peer", "control"):
            if arm.get(role):
                command += [f"--{role}", name]
        claims = arm.get("expect", [])
        if not arm.get("peer") and not arm.get("control"):
            claims = claims + ["lost=0"]
        for claim in claims:
            command += ["--expect", f"{name}:{claim}"]
    pairs = {f"{t['arm']}/{t['over']}" for t in row["targets"] if "over" in t}
    for pair in sorted(pairs):
        command += ["--compare", pair]
    return command


def cpu_times() -> tuple[float, float]:
    """Seconds that the CPUs have had in all, and that other work has taken."""
    ticks = [int(n) for n in Path("/proc/stat").read_text().split()[1:9]]
    hz, ours = os.sysconf("SC_CLK_TCK"), sum(os.times()[:4])
    return sum(ticks) / hz, (sum(ticks) - ticks[3] - ticks[4]) / hz - ours


def measure(row: Json, build: Path, repeats: int | None) -> Json:
    command = ab_command(row, repeats)
    path = [build / "bin", build / "bench", HERE, os.environ["PATH"]]
    env = dict(os.environ, PATH=":".join(map(str, path)))
    if "make" in row:
        subprocess.run(["make", *row["make"]], cwd=TOP, check=True,
                       stdout=sys.stderr, close_fds=False)
    if guest := row.get("guest"):
        env["VM_KERNEL"] = guest.get("kernel", "6.12")
        env["VM_FILES"] = shlex.join(guest.get("files", []))
        env["VM_RESULTS"] = str(build / "bench" / "vm")
        env["VM_CMD"] = (f"{{ {guest.get('setup', ':')}; }} >&2 && "
                         f"PATH=/in:$PATH {shlex.join(command)}")
        command = [str(TOP / "tools/vm/run.sh")]
    before = cpu_times()
    done = subprocess.run(["timeout", str(ROW_LIMIT_S), *command], cwd=TOP,
                          env=env, stdout=subprocess.PIPE, check=False)
    if done.returncode not in (0, 3):
        raise subprocess.CalledProcessError(done.returncode, command[0])
    result: Json = json.loads(done.stdout)
    if guest:  # which cannot see what else its host was doing
        total, others = (b - a for a, b in zip(before, cpu_times()))
        result["machine"]["others_share"] = max(others / total, 0)
    return result


def judge(target: Json, result: Json | None) -> Json:
    """A ratio of two arms, or with no "over" one arm's own figure."""
    verdict = {"name": target["name"], "ratio": None, "low": None,
               "high": None, "target": None, "bound": None, "met": None}
    for bound in ("at_least", "at_most"):
        if bound in target:
            verdict.update(target=target[bound], bound=bound, met=False)
    if result is None:
        return verdict

    metric = target["metric"]
    if "over" in target:
        wanted = (target["arm"], target["over"], metric)
        for c in result["comparisons"]:
            if (c["arm"], c["over"], c["metric"]) == wanted:
                verdict.update(ratio=c["ratio"], low=c["low"], high=c["high"])
    else:
        arm = next(a for a in result["arms"] if a["name"] == target["arm"])
        verdict["ratio"] = arm.get("metrics", {}).get(metric)
    return verdict | {"met": runs.meets(verdict, verdict["ratio"])}


def disturbed(result: Json | None) -> bool:
    """Other work ruins a spinning peer first, and so flatters profring."""
    if result is None:
        return False
    share = result["machine"]["others_share"]
    return bool(not result["machine"]["quiet"] if share is None else share > 0.1)


def lacking(row: Json) -> str | None:
    """Why the row cannot be measured on this machine, if it cannot."""
    needs = row.get("needs")
    if needs and subprocess.run(needs["command"], shell=True, cwd=TOP,
                                stdout=sys.stderr, check=False).returncode:
        return str(needs["reason"])
    return None


def run_row(name: str, row: Json, build: Path, repeats: int | None) -> Json:
    start = time.monotonic()
    result = None
    try:
        result = measure(row, build, repeats)
    except (subprocess.CalledProcessError, json.JSONDecodeError) as error:
        print(f"bench: {name} did not run: {error}", file=sys.stderr)
    shown = row.get("show", []) + [t["metric"] for t in row["targets"]]
    targets = [dict(judge(target, result), disturbed=disturbed(result))
               for target in row["targets"]]
    return {
        "name": name,
        "title": row["title"],
        "method": row["method"],
        "guest": "guest" in row,
        "show": list(dict.fromkeys(shown)),
        "seconds": round(time.monotonic() - start, 1),
        "proven": bool(result and all(a["status"] == "PROVEN"
                                      for a in result["arms"])
                       and all(t["ratio"] is not None for t in targets)),
        "disturbed": disturbed(result),
        "targets": targets,
        "result": result,
    }


def load_rows() -> dict[str, Json]:
    rows = {p.stem: json.loads(p.read_text()) for p in HERE.glob("rows/*.json")}
    return dict(sorted(rows.items(),
                       key=lambda item: (item[1].get("order", 99), item[0])))


def keep(run: Json, folder: Path) -> None:
    if run["machine"] is None:
        print("bench: the run is not kept: no row ran on this machine",
              file=sys.stderr)
    elif run["code"] != runs.fingerprint(TOP):
        print("bench: the run is not kept: the code changed during it",
              file=sys.stderr)
    else:
        runs.save(run, folder)
        print(f"Kept the run in {os.path.relpath(folder)}.")


def main() -> int:
    rows = load_rows()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("rows", nargs="*")
    parser.add_argument("--repeats", type=int)
    parser.add_argument("--keep", action="store_true",
                        help="keep the last summary's other rows")
    args = parser.parse_args()
    chosen = " ".join(args.rows).replace(",", " ").split() or list(rows)
    for name in chosen:
        if name not in rows:
            parser.error(f"no row '{name}'; there are: {' '.join(rows)}")

    build = args.build.resolve()
    path = build / "bench" / "summary.json"
    done = {}
    if args.keep and path.exists():
        done = {r["name"]: r for r in json.loads(path.read_text())["rows"]}
    path.unlink(missing_ok=True)
    code, skipped = runs.fingerprint(TOP), {}
    started = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    for name in chosen:
        if reason := lacking(rows[name]):
            print(f"bench: {name} is skipped: {reason}", file=sys.stderr)
            skipped[name] = reason
            continue
        done[name] = run_row(name, rows[name], build, args.repeats)
        shown = runs.combine_row([runs.condense_row(done[name])], 1)
        print(render.row_text(shown), flush=True)

    ordered = [done[name] for name in rows if name in done]
    summary = {"targets": [dict(t, row=r["name"])
                           for r in ordered for t in r["targets"]],
               "code": code, "started": started, "skipped": skipped,
               "rows": ordered}
    path.write_text(json.dumps(summary, indent=1) + "\n")
    run = runs.condense(summary)
    combined = runs.combine([run])
    path.with_name("performance.svg").write_text(
        render.plot([(r, t) for r in combined for t in r["targets"]]))
    print(f"{render.tally(combined)} Wrote {os.path.relpath(path)}.")
    if not (args.rows or args.repeats or args.keep):
        keep(run, path.with_name("runs"))
    return 0 if all(r["proven"] for r in ordered) else 3


if __name__ == "__main__":
    sys.exit(main())
