# SPDX-License-Identifier: MIT
"""A capture: its files, ledgers, tables and figures."""

import errno
import json
import os
import resource
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

from . import _native, _notebook
from ._choice import Choice, Paths, Runs, Time, choose, list_files, name_paths
from ._table import CaptureWarning, Table, from_rows, need, warn

_NAME = "kind:u name:u category:u "
_SUMMARY = _NAME + ("count:l total_ns:l self_ns:l p50_ns:l p99_ns:l max_ns:l "
                    "unfinished:l untimed:l partial:b warp_share:g")
_CHANGES = _NAME + ("verdict:u ratio:g low:g high:g old_ns:l new_ns:l old_count:l "
                    "new_count:l old_runs:l new_runs:l over:u partial:b")
_CAUSES = ("no_buffer", "ring_full", "unreadable", "unsettled", "overwritten",
           "sink_failed", "unaccounted")
_LEDGER = ("stream_index:I run:L serial:L verdict:u produced:L delivered:L lost:L "
           + "".join(f"lost_{cause}:L " for cause in _CAUSES)
           + "failed_queues:I begin_ns:l end_ns:l salvaged:b damaged:b intact:b "
           "epoch_offset_ns:l program:u device:u host:u pid:L stream_id:L")
# Elements that numpy lacks come as their bits.
_ELEMENTS = {"bool": "?", "bf16": "<u2"} | {
    f"{sort}{8 * size}": f"<{sort}{size}" for sort in "uif" for size in (1, 2, 4, 8)}
_VERDICTS = ["complete", "lossy", "unknown"]


class _Record(dict[str, Any]):
    """An object of the report's JSON, whose keys are attributes too."""

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(name) from None


class Run(_Record):
    """A run's ledger, as in `profring report --json`. None is not known."""

    run: int
    stream_index: int
    serial: int
    verdict: str
    produced: int | None
    delivered: int
    lost: dict[str, int | None]
    begin_ns: int | None
    end_ns: int | None


class Stream(_Record):
    """Where records came from, as in `profring report --json`."""

    id: int
    host: str
    program: str
    pid: int | None
    device: str
    closed: bool


class Tensor(_Record):
    """A task's argument. `array` is flat unless it is whole, and None if empty."""

    run: int
    task: int
    function_name: str | None
    arg: int
    moment: str
    element: str | None
    state: str
    shape: tuple[int, ...]
    array: Any


def _integers(record: dict[str, Any], *keys: str) -> dict[str, Any]:
    """JSON has a string for a number past 2^63 - 1."""
    return record | {key: int(record[key]) for key in keys
                     if record[key] is not None}


def worst(verdicts: Sequence[str]) -> str:
    return max(verdicts, key=_VERDICTS.index, default="unknown")


def words(error: Exception) -> str:
    """The library's, with no errno before them."""
    return getattr(error, "strerror", None) or str(error)


def _open_reader(paths: Sequence[str], choice: Choice) -> object:
    try:
        return _native.open_reader(tuple(map(os.fsencode, paths)), choice)
    except OSError as error:
        # A reader keeps its files open, and a job has one for each process.
        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        if error.errno != errno.EMFILE or soft == hard:
            raise
        resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))
    return _open_reader(paths, choice)


def _unreadable(files: Sequence[str]) -> dict[str, str]:
    found = {}
    for file in files:
        try:
            _open_reader([file], Choice())
        except OSError as error:
            if not error.errno:  # not the library's, but a signal handler's
                raise
            found[file] = words(error)
    return found


class Capture:
    """One or more capture files, on one timeline. profring.open() makes it."""

    skipped: dict[str, str]
    """The files that could not be read, each with the reason."""
    warnings: list[str]
    """What is amiss with the files or their clocks."""
    verdict: str
    """It is complete if every run is and none is missing; else lossy or unknown."""

    def __init__(self, paths: Sequence[str], choice: Choice = Choice()) -> None:
        self.skipped = {}
        self._choice = choice
        try:
            reader = _open_reader(paths, choice)
        except OSError as error:
            files = list_files(paths)
            if error.errno and len(files) > 1:
                self.skipped = _unreadable(files)
            if len(self.skipped) in (0, len(files)):
                raise
            reader = _open_reader([file for file in files
                                   if file not in self.skipped], choice)
        choice.check_runs(reader)
        self._open: object = reader
        self.warnings = [f"left out: {why}" for why in self.skipped.values()]
        self.warnings += _native.warnings(reader)
        self.verdict = self._verdict_of(Choice())
        self._streams = _native.streams(reader)

    def close(self) -> None:
        """Lets go of the files, which close when its tables are gone too."""
        self._open = None

    def __enter__(self) -> "Capture":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @property
    def _reader(self) -> object:
        if self._open is None:
            raise ValueError("the capture is closed")
        return self._open

    @cached_property
    def _ledgers(self) -> dict[str, Any]:
        return dict(json.loads(_native.report(self._reader, Choice(), "ledger")))

    @property
    def kinds(self) -> list[str]:
        """The names of the kinds that have records."""
        return self._kinds(self._streams)

    @staticmethod
    def _kinds(streams: Sequence[tuple[int, str, list[tuple[bytes, bool]]]]) -> list[str]:
        return list(dict.fromkeys(os.fsdecode(name) for _, _, kinds in streams
                                  for name, filled in kinds if filled))

    @cached_property
    def runs(self) -> list[Run]:
        """Every run's ledger, by stream and in the order begun."""
        return [Run(_integers(run, "run", "serial", "produced", "delivered"))
                for run in self._ledgers["runs"]]

    @cached_property
    def streams(self) -> list[Stream]:
        """The streams, in the order of the column stream_index."""
        return [Stream(stream, id=own[0])
                for stream, own in zip(self._ledgers["streams"], self._streams)]

    def _choose(self, runs: Runs, start: Time, end: Time) -> Choice:
        choice = choose(runs, start, end)
        if choice == Choice():
            return self._choice
        if self._choice != Choice():
            raise ValueError("this capture was opened for some runs or times, so "
                             "it can give no others: choose in one place")
        choice.check_runs(self._reader)
        return choice

    def _table(self, form: str, kind: str | None, choice: Choice, origin: bool,
               quiet: bool = False) -> Table:
        name = None if kind is None else os.fsencode(kind)
        if name is not None and not any(
                name == own for _, _, kinds in self._streams for own, _ in kinds):
            raise ValueError(f"there is no kind {kind!r}; these have records: "
                             + ", ".join(map(repr, self.kinds)))
        source, verdict, lost = _native.open_table(
            self._reader, form, name, choice.on_timeline(self._reader), origin)
        return Table(source, kind or form, "unknown" if self.skipped else verdict,
                     lost, quiet=quiet)

    def table(self, kind: str, *, runs: Runs = None, start: Time = None,
              end: Time = None, origin: bool = False) -> Table:
        """The records of one kind, with the columns of the CSV export.

        `runs`, `start` and `end` choose as in open(). `origin` adds the columns
        host, pid and stream_id.
        """
        return self._table("records", kind, self._choose(runs, start, end), origin)

    def intervals(self, kind: str, *, runs: Runs = None, start: Time = None,
                  end: Time = None, origin: bool = False) -> Table:
        """The kind span, scopes or gpu_mark, with durations, depths and parents."""
        return self._table("intervals", kind, self._choose(runs, start, end), origin)

    def gaps(self, kind: str | None = None, *, runs: Runs = None,
             start: Time = None, end: Time = None, origin: bool = False) -> Table:
        """A row for each stretch of time in which a lane lost records."""
        return self._table("gaps", kind, self._choose(runs, start, end), origin,
                           quiet=True)

    def tensors(self, *, runs: Runs = None, start: Time = None,
                end: Time = None) -> Iterator[Tensor]:
        """The arguments that the collector "args" saved. Needs numpy."""
        np = need("numpy", "tensors()")
        table = self._table("tensors", "args", self._choose(runs, start, end), False)
        for row in table.rows():
            sizes = [row.pop(name) for name in table.columns
                     if name.startswith("shape_")]
            shape, data = tuple(sizes[:row.pop("rank")]), row.pop("data")
            array = None if data is None else np.frombuffer(
                data, _ELEMENTS.get(row["element"], "B"))
            if array is not None and row["state"] == "whole":
                array = array.reshape(shape)
            yield Tensor(row, shape=shape, array=array)

    def ledger(self) -> Table:
        """`runs` as a table, with each run's origin, and a column for each cause."""
        whole = {"intact": self._ledgers["intact"] and not self.skipped,
                 "epoch_offset_ns": _native.epoch_offset(self._reader)}
        rows = []
        for run in self.runs:
            stream, failed = self.streams[run.stream_index], run["failed_queues"]
            lost = [count and int(count) for count in run.lost.values()]
            rows.append({
                **stream, **run, **whole, "stream_id": stream.id,
                **{f"lost_{cause}": count for cause, count in run.lost.items()},
                "lost": None if None in lost else sum(filter(None, lost)),
                "failed_queues": None if failed is None else len(failed)})
        return Table(from_rows(rows, _LEDGER), "runs", self.verdict,
                     self._lost(), quiet=True)

    def _lost(self) -> int:
        return sum(int(count or 0) for run in self.runs
                   for count in run.lost.values())

    def report(self, *, runs: Runs = None, start: Time = None,
               end: Time = None) -> dict[str, Any]:
        """All that `profring report --json` gives."""
        report = dict(json.loads(_native.report(
            self._reader, self._choose(runs, start, end), "json")))
        if self.skipped:
            report.update(verdict="unknown", intact=False, headline=self._headline(),
                          warnings=self.warnings + report["warnings"])
        return report

    def summary(self, *, runs: Runs = None, start: Time = None,
                end: Time = None) -> Table:
        """The report's count and durations of each name, the longest first."""
        rows = self.report(runs=runs, start=start, end=end)["summary"]
        verdict = self._verdict_of(self._choose(runs, start, end))
        return Table(from_rows(rows, _SUMMARY), "summary", verdict,
                     0 if verdict == "complete" else None)

    def _verdict_of(self, choice: Choice) -> str:
        return "unknown" if self.skipped else _native.verdict(self._reader, choice)

    def html(self, *, runs: Runs = None, start: Time = None,
             end: Time = None) -> str:
        """The page that `profring report --html` writes."""
        return _native.report(self._reader, self._choose(runs, start, end), "html")

    def _headline(self) -> str:
        return str(self._ledgers["headline"]) + (
            f"; files left out: {len(self.skipped)}" if self.skipped else "")

    def __repr__(self) -> str:
        if self._open is None:
            return f"<profring.Capture {self.verdict}, closed>"
        return f"<profring.Capture {self.verdict}: {self._headline()}>"

    def _repr_html_(self) -> str | None:
        if self._open is None:
            return None
        fits = (self._choice != Choice() or _notebook.PAGE_RECORDS
                >= sum(run.delivered for run in self.runs))
        return _notebook.show(self.verdict, self._headline(), self.warnings,
                              self.html() if fits else None)


def open(*paths: Paths, runs: Runs = None, start: Time = None,
         end: Time = None) -> Capture:
    """Reads and checks captures: files, folders, patterns, or lists of them.

    `runs` is an id, a range, a text such as "3-5", or a list of those. `start`
    and `end` count from the first record, in nanoseconds, as a timedelta or as a
    text such as "10ms". With these, little else of a large capture is read.

    A file that cannot be read is an OSError. Among others that can, it is a
    CaptureWarning, as damage is, and makes the verdict unknown.
    """
    capture = Capture(name_paths(paths), choose(runs, start, end))
    for text in capture.warnings:
        warn(CaptureWarning(text))
    return capture


def diff(old: Capture | Paths, new: Capture | Paths, *, old_runs: Runs = None,
         new_runs: Runs = None) -> Table:
    """What `profring diff` finds: a row for each name, the largest change first.

    Names that only one side has come last, with the verdict added or removed.
    """
    before, after = (side if isinstance(side, Capture) else open(side)
                     for side in (old, new))
    found = json.loads(_native.diff(
        before._reader, before._choose(old_runs, None, None),
        after._reader, after._choose(new_runs, None, None)))
    rows = found["changes"] + [
        row | {"verdict": verdict, f"{side}_count": row["count"]}
        for verdict, side in (("added", "new"), ("removed", "old"))
        for row in found[verdict]]
    verdict = "unknown" if before.skipped or after.skipped else worst(
        [found["old"]["verdict"], found["new"]["verdict"]])
    return Table(from_rows(rows, _CHANGES), "diff", verdict,
                 0 if verdict == "complete" else None)
