#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""magick_cost.py plain|recorded large|tiny: times all of one ImageMagick command.

Both arms run on libomp, which "profring record --openmp" preloads too.
"""

import csv
import json
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

# Debian 12's ImageMagick gives an image of under 8,191 rows one thread of two.
STEPS = {
    "large": ["-size", "256x8192", "tile:rose:", "-blur", "0x4", "-distort",
              "SRT", "1", "-resize", "125%", "-unsharp", "0x2"],
    "tiny": ["rose:", "-blur", "0x1"],
}
THREADS = {"OMP_NUM_THREADS": "2", "MAGICK_THREAD_LIMIT": "2",
           "KMP_WARNINGS": "false"}


def parallel_ns(capture: Path) -> list[int]:
    """Each thread's time in parallel regions, the most first."""
    subprocess.run(["profring", "report", "--check", "--ledger", capture],
                   stdout=subprocess.DEVNULL, check=True)
    spans = subprocess.check_output(
        ["profring", "export", "--format", "csv", "--kind", "spans", "-o", "-",
         capture], text=True)
    times: Counter[str] = Counter()
    for span in csv.DictReader(spans.splitlines()):
        if span["type"] == "span" and span["name"].startswith("parallel "):
            times[span["tid"]] += int(span["duration_ns"])
    return sorted(times.values(), reverse=True)


def measure(recorded: bool, size: str, folder: Path) -> dict[str, float]:
    capture = folder / "convert.profcap"
    command = ["/usr/bin/convert", *STEPS[size], str(folder / "out.ppm")]
    env = {name: value for name, value in os.environ.items()
           if not name.startswith(("OMP_", "KMP_", "GOMP_", "MAGICK_"))} | THREADS
    if recorded:
        command = ["profring", "record", "--openmp", "--device", "embedded",
                   "-o", str(capture), "--", *command]
    else:
        env["LD_PRELOAD"] = "libomp.so.5"
    start = time.monotonic()
    done = subprocess.run(command, env=env, stderr=subprocess.PIPE, text=True,
                          check=False)
    ms = 1000 * (time.monotonic() - start)
    # The loader only warns of a library that it cannot preload.
    if done.returncode or (done.stderr and not recorded):
        sys.exit(done.stderr)

    metrics = {"command_ms": ms}
    if recorded:
        times = parallel_ns(capture)
        metrics["second_thread_share"] = sum(times[1:2]) / (1e6 * ms)
    return metrics


def main() -> None:
    if len(sys.argv) != 3 or sys.argv[2] not in STEPS:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as folder:
        metrics = measure(sys.argv[1] == "recorded", sys.argv[2], Path(folder))
    result = json.dumps({"metrics": metrics})
    if path := os.environ.get("PROFRING_AB_RESULT"):
        Path(path).write_text(result)
    else:
        print(result)


main()
