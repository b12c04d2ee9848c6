# SPDX-License-Identifier: MIT
"""What a caller may name: files, runs and times."""

import glob
import operator
import os
import struct
from collections.abc import Iterable
from datetime import timedelta
from typing import NamedTuple, SupportsIndex

from . import _native

Path = str | bytes | os.PathLike[str]
Paths = Path | Iterable[Path]
Runs = int | str | Iterable[int | str | range] | None
Time = int | str | timedelta | None

LAST_ID = 2**64 - 1
# The library takes compressed ones too, in order to refuse them by name.
_SUFFIXES = tuple(".profcap" + end for end in ("", ".gz", ".zst", ".xz", ".bz2"))


def name_paths(paths: Iterable[Paths]) -> list[str]:
    """Flattens lists, and expands "~" and patterns where no file is so named."""
    names = []
    for path in paths:
        if not isinstance(path, (str, bytes, os.PathLike)):
            names += name_paths(path)
            continue
        name = os.fsdecode(path)
        first, slash, rest = name.partition("/")
        home = os.path.expanduser(first)
        pattern = name
        if home != first and not os.path.lexists(name):
            name, pattern = home + slash + rest, glob.escape(home) + slash + rest
        if os.path.lexists(name):
            names.append(name)
        else:
            names += sorted(glob.glob(pattern, recursive=True)) or [name]
    return names


def list_files(names: Iterable[str]) -> list[str]:
    """Replaces each folder by its captures. One with none stays, to be refused."""
    files = []
    for name in names:
        try:
            members = sorted(
                entry.path for entry in os.scandir(name)
                if entry.name.endswith(_SUFFIXES)
                and not entry.name.startswith(".") and not entry.is_dir())
        except OSError:
            members = []
        files += members or [name]
    return list(dict.fromkeys(files))


def _ranges(runs: Runs) -> list[tuple[int, int]]:
    if runs is None:
        return []
    if isinstance(runs, range) and runs.step == 1:
        return [(runs.start, runs.stop - 1)]
    if isinstance(runs, str):
        first, dash, last = runs.partition("-")
        try:
            return [(int(first), int(last if dash else first))]
        except ValueError:
            raise ValueError(f"{runs!r} is not a run, or a range such as "
                             "'3-5'") from None
    if isinstance(runs, Iterable):
        return [each for item in runs for each in _ranges(item)]
    return [(operator.index(runs), operator.index(runs))]


def _ns(time: Time) -> int:
    if isinstance(time, str):
        return _native.parse_time(time)
    if isinstance(time, timedelta):
        time = time // timedelta(microseconds=1) * 1000
    if not isinstance(time or 0, SupportsIndex) or not 0 <= (time or 0) < 2**63:
        raise ValueError(f"{time!r} is not a time since the first record: give "
                         "whole nanoseconds, a timedelta or a text such as '1.5s'")
    return operator.index(time or 0)


class Choice(NamedTuple):
    """Runs and a stretch of time, as the library takes them. Zero is all."""

    runs: bytes = b""
    from_ns: int = 0
    to_ns: int = 0

    def check_runs(self, reader: object) -> None:
        ids = _native.run_ids(reader) if self.runs else []
        for first, last in struct.iter_unpack("QQ", self.runs):
            if not any(first <= run <= last for run in ids):
                raise ValueError("there is no run " + (
                    f"{first}" if first == last else f"from {first} to {last}"))

    def on_timeline(self, reader: object) -> "Choice":
        """The same, with times that no longer count from the first record."""
        if not self.from_ns and not self.to_ns:
            return self
        first, last = _native.extent(reader)
        if first > last:
            raise ValueError("start and end need records that have times")
        if self.from_ns > last - first:
            raise ValueError(f"start: the last record is {last - first} ns "
                             "after the first")
        return Choice(self.runs, self.from_ns and first + self.from_ns,
                      self.to_ns and first + self.to_ns)


def choose(runs: Runs, start: Time, end: Time) -> Choice:
    ranges = _ranges(runs)
    if runs is not None and not (ranges and all(
            0 <= first <= last <= LAST_ID for first, last in ranges)):
        raise ValueError(f"runs={runs!r} chooses no run")
    if end is not None and _ns(end) <= _ns(start):
        raise ValueError("end must be later than start")
    return Choice(b"".join(struct.pack("QQ", *each) for each in ranges),
                  _ns(start), _ns(end))
