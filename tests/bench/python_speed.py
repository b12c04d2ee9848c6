#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""python_speed.py ARM ARGUMENT...: one repeat of an arm of the Python rows.

It runs itself again under conda-forge's Python.
"""

import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

TOP = Path(__file__).resolve().parents[2]
JOB = TOP / "build/tests/python/job"


def run(*command, **options):
    return subprocess.run(list(map(str, command)), check=True, **options)


if "PROFRING_BENCH_PYTHON" not in os.environ:
    entry = run(TOP / "tools/vm/cache.sh", "frames", stdout=subprocess.PIPE, text=True)
    python = entry.stdout.strip() + "/env/bin/python3"
    os.execve(python, [python, "-B", *sys.argv], os.environ | {
        "PROFRING_BENCH_PYTHON": python, "PYTHONPATH": str(TOP / "build/python")})

import profring  # noqa: E402


def read(form, kind, count):
    import pyarrow.csv

    os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
    run(JOB, kind + "s", "in", count)
    start = time.monotonic()
    if form == "arrow":
        batches = profring.open("in").table(kind).batches()
    else:
        run("profring", "export", "in", "--format", "csv", "--kind", kind, "-o", "csv")
        batches = pyarrow.csv.open_csv("csv", pyarrow.csv.ReadOptions(use_threads=False))
    rows = sum(batch.num_rows for batch in batches)
    seconds = time.monotonic() - start
    return (0.99 < rows * (2 if kind == "span" else 1) / int(count) < 1.01,
            {"million_records_s": int(count) / seconds / 1e6})


def convert(source, records):
    start = time.monotonic()
    run(sys.executable, "-B", "-m", "profring", "parquet", source, "-o", "out")
    metrics = {"seconds": time.monotonic() - start,
               "peak_mib": resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024,
               "file_mib": sum(file.stat().st_size
                               for file in Path("out").glob("*/*")) / 2**20}
    import pyarrow.parquet

    return records == sum(pyarrow.parquet.read_metadata(file).num_rows
                          for file in Path("out").glob("[!r]*/*")), metrics


def parquet(count):
    run(JOB, "tasks", "in", count)
    return convert("in", int(count))


def fleet(count):
    Path("in").mkdir()
    run(JOB, "ranks", "in", count, 100, -1, 0)
    return convert("in", int(count) * 100 * 4)


class Empty:
    def __enter__(self):
        pass

    def __exit__(self, sort, error, traceback):
        pass


def span(state):
    count, burst = 1_000_000, range(5000)
    if state == "on":
        profring.start("out")
    start = time.thread_time_ns()
    for _ in range(count // len(burst)):
        if state == "empty":
            for _ in burst:
                with Empty():
                    pass
        else:
            for _ in burst:
                with profring.span("step"):
                    pass
    metrics = {"span_ns": (time.thread_time_ns() - start) / count}
    if state != "on":
        return True, metrics
    profring.stop()
    capture = profring.open("out")
    return (capture.verdict == "complete"
            and next(capture.summary().rows())["count"] == count), metrics


def main():
    arms = {"read": read, "parquet": parquet, "fleet": fleet, "span": span}
    with tempfile.TemporaryDirectory(dir=TOP / "build") as folder:
        os.chdir(folder)
        check, metrics = arms[sys.argv[1]](*sys.argv[2:])
        os.chdir(TOP)
    result = json.dumps({"check": check, "metrics": metrics,
                         "facts": {"arm": "-".join(sys.argv[1:])}})
    if path := os.environ.get("PROFRING_AB_RESULT"):
        Path(path).write_text(result)
    else:
        print(result)


main()
