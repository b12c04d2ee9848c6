# SPDX-License-Identifier: MIT
"""Many captures as one data set: what Parquet and Spark have in common.

A ledger is true only if all files of its stream are read together, such as its
segments, or a capture and its salvage. So the unit of work is such a group.
"""

import hashlib
import os
import re
from collections.abc import Iterable, Sequence
from urllib.parse import quote

from ._capture import Capture
from ._choice import Paths, list_files, name_paths
from ._table import Table

LEDGERS = "runs"

_SEGMENT = re.compile(r"\d{10,}-([0-9a-f]{16})\.profcap")
_PAIRED = {"scopes_intervals": "scopes", "gpu_mark_intervals": "gpu_mark"}


def first_groups(paths: Iterable[Paths]) -> list[list[str]]:
    """A group for each file, but one for all segments of a stream."""
    groups: dict[object, list[str]] = {}
    for file in list_files(name_paths(paths)):
        folder, name = os.path.split(file)
        segment = _SEGMENT.fullmatch(name)
        groups.setdefault((folder, segment[1]) if segment else file, []).append(file)
    if not groups:
        raise ValueError("name a capture to read")
    return list(groups.values())


def join_groups(groups: Iterable[tuple[list[str], list[str]]]) -> list[list[str]]:
    """Takes files with their streams' keys, and joins those that share one."""
    owners: dict[str, int] = {}
    joined: dict[int, tuple[list[str], list[str]]] = {}
    for index, (files, keys) in enumerate(groups):
        for other in {owners[key] for key in keys if key in owners}:
            earlier = joined.pop(other)
            files, keys = earlier[0] + files, earlier[1] + keys
        joined[index] = files, keys
        owners.update(dict.fromkeys(keys, index))
    return [files for files, _ in joined.values()]


def stream_keys(capture: Capture) -> list[str]:
    """A name for each stream, whatever files it is in."""
    return [hashlib.sha256(f"{stream_id} {boot}".encode()).hexdigest()[:24]
            for stream_id, boot, _ in capture._streams]


def left_out(capture: Capture) -> dict[str, str]:
    """But for segments that a cap has removed meanwhile: the ledger has those."""
    return {file: why for file, why in capture.skipped.items()
            if os.path.lexists(file)}


def _table_name(kind: str) -> str:
    """It is a folder's too, so it is safe as one, and no engine hides it."""
    name = quote(os.fsencode(kind), safe="")
    if name in (LEDGERS, *_PAIRED) or name.startswith((".", "_")):
        name = f"%{ord(name[0]):02X}{name[1:]}"
    if not 0 < len(name) <= 255:
        name = name[:200] + "%" + hashlib.sha256(name.encode()).hexdigest()[:16]
    return name


def intervals(capture: Capture, kind: str) -> Table | None:
    """None for a runtime's own kind, which may have the name of one of ours."""
    try:
        return capture._table("intervals", kind, capture._choice, origin=False,
                              quiet=True)
    except ValueError:
        return None


def table_names(capture: Capture, kinds: Sequence[str]) -> list[str]:
    return [*map(_table_name, kinds),
            *(name for name, kind in _PAIRED.items()
              if kind in kinds and intervals(capture, kind)), LEDGERS]


def open_table(capture: Capture, name: str) -> Table:
    """It does not warn. Its first two columns are the stream's index and the run."""
    if name == LEDGERS:
        return capture.ledger()
    kind = _PAIRED.get(name) or next(
        kind for kind in capture.kinds if _table_name(kind) == name)
    return capture._table("intervals" if name in _PAIRED else "records", kind,
                          capture._choice, origin=True, quiet=True)
