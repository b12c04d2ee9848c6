# SPDX-License-Identifier: MIT
"""still_reads.py CAPTURE [--store]: holds a stored capture to CAPTURE.json.

That file has the ledgers, and a digest of each CSV column, as first released.
Later releases may add keys and columns. --store is for a new capture only.
"""
import csv
import hashlib
import io
import json
import subprocess
import sys

RUN_KEYS = ("run", "verdict", "produced", "delivered", "failed_queues", "lost",
            "stream_index", "begin_ns", "end_ns", "salvaged")


def profring(*arguments):
    return subprocess.run(("profring",) + arguments, check=True,
                          stdout=subprocess.PIPE).stdout.decode()


def columns(capture, kind):
    table = profring("export", capture, "--format", "csv", "--kind", kind, "-o", "-")
    return {name: hashlib.sha256(json.dumps(cells).encode()).hexdigest()[:16]
            for name, *cells in zip(*csv.reader(io.StringIO(table, newline="")))}


def reading(capture):
    report = json.loads(profring("report", capture, "--json"))
    kinds = [kind["name"] for stream in report["streams"]
             for kind in stream["kinds"] if kind["records"]]
    return {"verdict": report["verdict"], "streams": report["streams"],
            "runs": [{key: run[key] for key in RUN_KEYS} for run in report["runs"]],
            "columns": {kind: columns(capture, kind) for kind in kinds}}


def compare(old, new, place):
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old:
            compare(old[key], new.get(key, "missing"), f"{place}.{key}")
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for index, pair in enumerate(zip(old, new)):
            compare(*pair, f"{place}[{index}]")
    elif old != new:
        sys.exit(f"{place} was {old}, and is now {new}")


def main(capture, *flags):
    if flags == ("--store",):
        with open(capture + ".json", "x", encoding="ascii") as file:
            print(json.dumps(reading(capture), indent=1), file=file)
    with open(capture + ".json", encoding="ascii") as file:
        compare(json.load(file), reading(capture), capture)


main(*sys.argv[1:])
