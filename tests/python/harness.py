# SPDX-License-Identifier: MIT
"""What the suites share. Each test_* runs in an empty folder; ONLY=REGEX picks."""

import contextlib
import csv
import functools
import io
import json
import math
import os
import re
import shlex
import signal
import struct
import subprocess
import sys
import traceback
import warnings
from pathlib import Path

from profring import CaptureWarning

TOP = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ["BUILD"])
SCRATCH = Path.cwd()
JOB = BUILD / "tests/python/job"
STORED = sorted((TOP / "tests/abi/captures").glob("*.profcap"))
RELEASED = TOP / "tests/abi/captures/sample-1.0.profcap"
STORIES = ["fields", "bare", "names", "tangle", "lossy", "unsure", "runless",
           "renames", "senders"]


class Skip(Exception):
    pass


def run(*command, status=0, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, timeout=600,
                          **options)
    done.stdout, done.stderr = (text.decode(errors="replace")
                                for text in (done.stdout, done.stderr))
    assert done.returncode == status, (command, done.returncode, done.stdout[-3000:],
                                       done.stderr[-3000:])
    return done


def equal(got, wanted):
    assert got == wanted, f"got {got!r:.2000}, not {wanted!r:.2000}"


def report(*arguments):
    return json.loads(run("profring", "report", "--json", *arguments).stdout)


@functools.cache
def forged(story):
    path = SCRATCH / f"{story}.profcap"
    run(BUILD / "tests/helpers/forge", story, path)
    return path


@functools.cache
def sample():
    path = SCRATCH / "sample.profcap"
    run("profring-sample", "--tiles", 3, "--tile-size", 4, "--runs", 3,
        "--collect", "all", "-o", path)
    return path


@functools.cache
def threads():
    """Spans of every type, one of which never ends."""
    path = SCRATCH / "threads.profcap"
    run(sys.executable, "-c", """if 1:
        import profring as p, sys
        p.start(sys.argv[1])
        p.span("for ever").__enter__()
        for i in range(3):
            with p.span("=a, \\"b\\"\\n"), p.span("\\u00e9"):
                p.instant("now"), p.counter("level", i / 3)
            list(p.span(lambda: (yield))())
            p.step()""", path)
    return path


@functools.cache
def warps():
    folder = SCRATCH / "warps"
    folder.mkdir()
    run("profring", "record", "-o", folder / "warps.profcap", "--",
        BUILD / "selftests/helpers/warps", "unbalanced")
    return next(path for path in folder.iterdir()
                if any(kind["name"] == "gpu_mark" for stream in report(path)["streams"]
                       for kind in stream["kinds"]))


def every_capture():
    return [*STORED, *map(forged, STORIES), sample(), threads(), warps()]


def ranks(folder, count, steps=4, slow=-1, first_slow=0):
    Path(folder).mkdir()
    run(JOB, "ranks", folder, count, steps, slow, first_slow)
    return [Path(folder, f"rank{rank}.profcap") for rank in range(count)]


@contextlib.contextmanager
def caught():
    """Gives a list that gets each of our warnings, as its type and its words."""
    found = []
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        warnings.simplefilter("always", CaptureWarning)
        warnings.showwarning = lambda message, category, *_: found.append(
            f"{category.__name__}: {message}")
        yield found


@contextlib.contextmanager
def raises(sort, words=""):
    try:
        yield
    except sort as error:
        assert words in str(error), f"no {words!r} in {error!r}"
    else:
        raise AssertionError(f"no {sort} was raised")


def same_cell(value, text):
    if isinstance(value, float):
        number = float(text or "nan")
        return (value == number or math.isnan(value) and math.isnan(number)
                or struct.pack("f", value) == struct.pack("f", number) and len(text) < 16)
    return text == ("" if value is None else value.hex() if isinstance(value, bytes)
                    else str(value))


def equal_to_csv(names, rows, path, kind, *flags):
    """`rows` are lists. CSV has a span's flow_id in the cell of its value."""
    header, *lines = csv.reader(io.StringIO(run(
        "profring", "export", path, "--format", "csv", "--raw-text", "--kind", kind,
        *flags, "-o", "-").stdout, newline=""))
    if names[-2:] == ["value", "flow_id"]:
        names = names[:-1]
        rows = [[*row[:-2], row[-1] if row[-2] is None else row[-2]] for row in rows]
    equal((path.name, kind, names, len(rows)), (path.name, kind, header, len(lines)))
    for row, line in zip(rows, lines):
        assert all(map(same_cell, row, line)), (path.name, kind, row, line)


def bytes_read():
    return int(Path("/proc/self/io").read_text().split()[1])


@functools.cache
def long_read():
    """Paths that take 2 GB of reading, and that size."""
    path = SCRATCH / "long.profcap"
    run(JOB, "tasks", path, 250_000)
    return [path] * 250, 250 * path.stat().st_size


@contextlib.contextmanager
def interrupted(size):
    """Presses Ctrl-C once reading is under way, and requires that it stops short."""
    start = bytes_read()

    def tick(*_):
        if bytes_read() - start > 1 << 20 and any(
                signal.setitimer(signal.ITIMER_REAL, 0)):
            signal.raise_signal(signal.SIGINT)

    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGALRM, tick)
    signal.setitimer(signal.ITIMER_REAL, 0.001, 0.001)
    try:
        with raises(KeyboardInterrupt):
            yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
    assert bytes_read() - start < size, "it was all read"


def run_manual(until="\0"):
    """Runs the page's examples in order, and returns the names that they leave."""
    page = (TOP / "docs/python.md").read_text().partition(until)[0]
    names = {}
    with warnings.catch_warnings(), contextlib.redirect_stdout(io.StringIO()):
        for language, code in re.findall(r"^```(python|text)\n(.*?)^```", page,
                                         re.M | re.S):
            if language == "text":
                for line in re.findall(r"^\$ (.*)", code, re.M):
                    run(*shlex.split(line))
            elif file := re.match(r"# (\w+\.py)\n", code):
                Path(file[1]).write_text(code)
            else:
                exec(code, names)
    return names


def run_tests():
    tests = {name[5:]: test for name, test in vars(sys.modules["__main__"]).items()
             if name.startswith("test_") and re.search(os.environ.get("ONLY", ""), name)}
    failed = False
    print(f"1..{len(tests)}" + ("" if tests else " # SKIP none is chosen"), flush=True)
    for number, (name, test) in enumerate(tests.items(), 1):
        (SCRATCH / name).mkdir()
        os.chdir(SCRATCH / name)
        try:
            with caught():
                test()
            print(f"ok {number} - {name}", flush=True)
        except Skip as why:
            print(f"ok {number} - {name} # SKIP {why}", flush=True)
        except Exception:
            failed = True
            print(re.sub("(?m)^", "# ", traceback.format_exc().rstrip()))
            print(f"not ok {number} - {name}", flush=True)
    sys.exit(failed)
