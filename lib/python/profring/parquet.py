# SPDX-License-Identifier: MIT
"""Converts captures to one data set of Parquet files. Needs pyarrow.

A stream is stored in parts, each of some of its runs: FOLDER/TABLE/KEY-N.parquet,
where N is the serial of the first run, or 0 for rows of no run. A part exists
once its file among the ledgers does, which is therefore put in place last. It is
written again only if the stream has more of it, so a run that is still open, or
has an open span, is a part by itself.
"""

import contextlib
import errno
import fcntl
import json
import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from . import _fleet
from ._capture import Capture, Run, words, worst
from ._choice import Paths
from ._fleet import LEDGERS
from ._table import CaptureWarning, LossWarning, interruptible, need, warn

__all__ = ["Conversion", "convert"]

pa, pc, pq = (need(module, "Parquet")
              for module in ("pyarrow", "pyarrow.compute", "pyarrow.parquet"))

_HELD_BYTES = 64 << 20  # of rows that wait to be written, in all parts
_OPEN_PARTS = 32  # of a stream's first open runs, and as many of its last
_SUFFIX, _DRAFT_SUFFIX = ".parquet", ".parquet.part"


@dataclass
class Conversion:
    """What convert() did."""

    added: int = 0
    """Streams of which something was written."""
    unchanged: int = 0
    """Streams that the folder had already."""
    failed: dict[str, str] = field(default_factory=dict)
    """Files that were left out, each with the reason."""


@dataclass
class _Part:
    name: str
    runs: list[Run]  # with none, it has the rows of no run
    state: dict[str, Any]


class _Draft:
    """A file under a hidden name, made at its first row."""

    def __init__(self, path: Path, schema: Any, room: int) -> None:
        self.path, self.schema, self.room = path, schema, room
        self.hidden = path.with_name(f".{path.stem}{_DRAFT_SUFFIX}")
        self.batches: list[Any] = []
        self.size = 0
        self.file: Any = None
        self.writer: Any = None

    def add(self, batch: Any) -> None:
        if batch.num_rows:
            self.batches.append(batch)
            self.size += batch.get_total_buffer_size()
        if self.size >= self.room:
            self.flush()

    def flush(self) -> None:
        if not self.writer:
            # Times and ids grow by small steps, and seldom repeat.
            steps = [column.name for column in self.schema
                     if column.type in (pa.int64(), pa.uint64())]
            self.path.parent.mkdir(exist_ok=True)
            self.file = pa.OSFile(os.fsencode(self.hidden), "wb")
            self.writer = pq.ParquetWriter(
                self.file, self.schema, compression="zstd",
                use_dictionary=[name for name in self.schema.names
                                if name not in steps],
                column_encoding=dict.fromkeys(steps, "DELTA_BINARY_PACKED"))
        if self.batches:
            rows = pa.Table.from_batches(self.batches).unify_dictionaries()
            self.batches, self.size = [], 0
            self.writer.write_table(rows)

    def finish(self) -> None:
        self.flush()
        self.writer.close()
        self.file.close()
        with self.hidden.open("rb") as written:
            os.fsync(written)

    def discard(self) -> None:
        for opened in (self.writer, self.file):
            with contextlib.suppress(OSError, pa.ArrowException):
                if opened is not None:
                    opened.close()
        if self.file is not None:
            self.hidden.unlink(missing_ok=True)


@contextlib.contextmanager
def _locked(folder: Path) -> Iterator[dict[str, list[Path]]]:
    """Gives the files of each stream, having removed what a kill left."""
    folder.mkdir(parents=True, exist_ok=True)
    lock = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise OSError(errno.EBUSY, "another conversion is writing to "
                          f"{folder}") from None
        for draft in folder.glob(f"*/.*{_DRAFT_SUFFIX}"):
            draft.unlink()
        files: dict[str, list[Path]] = {}
        for file in folder.glob(f"*/*-*{_SUFFIX}"):
            files.setdefault(file.name.partition("-")[0], []).append(file)
        yield files
    finally:
        os.close(lock)


def _stored_parts(files: list[Path]) -> Iterator[_Part]:
    for file in files:
        if file.parent.name == LEDGERS:
            with pa.OSFile(os.fsencode(file)) as opened:
                rows = pq.ParquetFile(opened).read(
                    ["run", "serial", "verdict", "delivered"], use_threads=False)
            yield _Part(file.stem, list(map(Run, rows.to_pylist())),
                        json.loads(rows.schema.metadata[b"profring.state"]))


class _Stream:
    """Brings the folder up to date with one stream of a capture."""

    def __init__(self, capture: Capture, index: int, key: str) -> None:
        self.capture, self.index, self.key = capture, index, key
        self.about = capture.streams[index]
        self.kinds = capture._kinds([capture._streams[index]])
        self.runs = {run.serial: run for run in capture.runs
                     if run.stream_index == index}
        self.by_id: dict[int, list[Run]] = {}
        for run in self.runs.values():
            self.by_id.setdefault(run.run, []).append(run)
        records = sum(int(kind["records"]) for kind in self.about["kinds"])
        self.runless = records - sum(run.delivered for run in self.runs.values())
        self.progress = [records, max(self.runs, default=0), self.about.closed,
                         self.about["salvaged"]]

    def keeps(self, part: _Part) -> bool:
        if not part.runs:
            return bool(self.runless <= part.state["runless"])
        had = {run.serial: run.delivered for run in part.runs}
        has = {run.serial: run.delivered for run_id in {run.run for run in part.runs}
               for run in self.by_id.get(run_id, [])}
        grown = any(count > had.get(serial, -1) for serial, count in has.items())
        stale = part.state["open"] and part.state["progress"] != self.progress
        if all(has.get(serial, -1) >= count for serial, count in had.items()):
            return not (grown or stale)
        # The cap has taken some of it. The new ledger counts that as overwritten.
        if (stale and self.about["dropped_segments"] and had.keys() <= has.keys()
                and all(run.verdict == "unknown" for run in part.runs)):
            return False
        if grown:
            raise ValueError(
                f"run {part.runs[0].run} has new records here, but lacks some that "
                "were converted before: name all files of its stream together")
        return True

    def open_runs(self) -> set[int]:
        if self.about.closed:
            return set()
        ids = {run.run for run in self.runs.values() if run.verdict == "unknown"}
        if "span" in self.kinds and (spans := _fleet.intervals(self.capture, "span")):
            for batch in spans.batches():
                unended = batch.filter(batch["duration_ns"].is_null())
                lasts = pc.is_in(unended["type"], pa.array(["span", "async"]))
                ids.update(unended["run"].filter(lasts).unique().to_pylist())
        return ids

    def new_parts(self, kept: list[_Part]) -> list[_Part]:
        stored = {run.run for part in kept for run in part.runs}
        ids = [run_id for run_id in self.by_id if run_id not in stored]
        still_open = self.open_runs() if ids else set()
        apart = [run_id for run_id in ids if run_id in still_open]
        unsettled = {*apart[:_OPEN_PARTS], *apart[-_OPEN_PARTS:]}
        groups = [[run_id for run_id in ids if run_id not in unsettled]]
        groups += [[run_id] for run_id in unsettled]
        parts = []
        for group in filter(None, groups):
            runs = [run for run_id in group for run in self.by_id[run_id]]
            parts.append(_Part(f"{self.key}-{min(run.serial for run in runs)}", runs,
                               {"open": not still_open.isdisjoint(group),
                                "progress": self.progress}))
        # A span whose beginning is gone has no run, though its records have one.
        if all(part.runs for part in kept) and (self.runless > 0 or not kept):
            parts.append(_Part(f"{self.key}-0", [], {"runless": self.runless}))
        return parts

    def write(self, folder: Path, name: str, parts: list[_Part],
              drafts: list[_Draft]) -> None:
        batches = _fleet.open_table(self.capture, name).batches()
        routes = []
        for part in parts:
            verdict = worst([run.verdict for run in part.runs])
            draft = _Draft(folder / name / (part.name + _SUFFIX),
                           batches.schema.with_metadata(
                               {"profring.verdict": verdict,
                                "profring.state": json.dumps(part.state)}),
                           _HELD_BYTES // len(parts))
            drafts.append(draft)
            ids: Any = [run.run for run in part.runs] if part.runs else [None]
            routes.append((part, draft, pa.array(ids, pa.uint64())))
        for batch in batches:
            if len(self.capture.streams) > 1:
                batch = batch.filter(pc.equal(batch[0], self.index))
            for part, draft, ids in routes:
                if len(part.runs) == len(self.runs) > 0 and not batch[1].null_count:
                    draft.add(batch)
                elif part.runs or batch[1].null_count:
                    draft.add(batch.filter(pc.is_in(batch[1], ids)))
        filled = {draft.path.stem for draft in drafts if draft.writer}
        for part, draft, _ in routes:
            if draft.batches or draft.writer or (name == LEDGERS
                                                 and part.name in filled):
                draft.finish()

    def convert(self, folder: Path, files: list[Path]) -> bool:
        kept = [part for part in _stored_parts(files) if self.keeps(part)]
        parts = self.new_parts(kept)
        drafts: list[_Draft] = []
        try:
            for name in _fleet.table_names(self.capture, self.kinds) if parts else []:
                with interruptible():
                    self.write(folder, name, parts, drafts)
            names = {part.name for part in kept}
            for file in sorted(files, key=lambda file: file.parent.name != LEDGERS):
                if file.stem not in names:
                    file.unlink()
            for draft in drafts:
                if draft.writer:
                    draft.hidden.rename(draft.path)
        finally:
            for draft in drafts:
                draft.discard()
        return any(draft.writer for draft in drafts)


@contextlib.contextmanager
def _noting_failure(result: Conversion, files: list[str]) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, pa.ArrowException) as error:
        if getattr(error, "errno", 0) in (errno.ENOSPC, errno.EDQUOT, errno.EROFS):
            raise
        why = words(error)
        result.failed.update(dict.fromkeys(files, why))
        warn(CaptureWarning("left out: " + (
            why if files[0] in why else f"{files[0]}: {why}")))


def convert(*paths: Paths, output: str | os.PathLike[str]) -> Conversion:
    """Adds what is new in the captures to the folder `output`.

    OUTPUT/KIND has the records of a kind, with their host, pid and stream_id, and
    OUTPUT/runs the ledgers. A capture that cannot be read is a CaptureWarning,
    and the rest are converted. One that is not complete is a LossWarning.
    """
    folder, result, surveyed = Path(os.path.expanduser(output)), Conversion(), []
    for group in _fleet.first_groups(paths):
        with _noting_failure(result, group), Capture(group) as capture:
            surveyed.append((group, _fleet.stream_keys(capture)))
    if not surveyed:
        return result
    with _locked(folder) as stored:
        for group in _fleet.join_groups(surveyed):
            notes: list[Warning] = []
            with _noting_failure(result, group), Capture(group) as capture:
                result.failed.update(_fleet.left_out(capture))
                added = [_Stream(capture, index, key).convert(
                    folder, stored.get(key, []))
                    for index, key in enumerate(_fleet.stream_keys(capture))]
                result.added += added.count(True)
                result.unchanged += added.count(False)
                notes += map(CaptureWarning, capture.warnings)
                if any(added) and capture.runs and capture.verdict != "complete":
                    notes.append(LossWarning(
                        f"{group[0]} is {capture.verdict}: {capture._headline()}"))
            for note in notes:
                warn(note)
    return result
