#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""query.py ENGINE TRACE SQL: asks Perfetto's own importer about a trace.

Prints the rows as a JSON list of objects. ENGINE is the folder that
"tools/vm/cache.sh perfetto" names. The field numbers are those of Perfetto's
trace_processor.proto.
"""

import json
import struct
import subprocess
import sys
from collections import defaultdict
from pathlib import Path
from typing import Any, Iterator

APPEND, FINALIZE, QUERY = 1, 2, 3
NULL, INTEGER, FLOAT, TEXT, BLOB = range(1, 6)
PIECE = 8 << 20


def pack_number(number: int) -> bytes:
    groups = [number >> shift & 127 for shift in range(0, number.bit_length() or 1, 7)]
    return bytes([group | 128 for group in groups[:-1]] + groups[-1:])


def pack(fields: dict[int, int | bytes]) -> bytes:
    return b"".join(
        pack_number(tag << 3) + pack_number(value) if isinstance(value, int)
        else pack_number(tag << 3 | 2) + pack_number(len(value)) + value
        for tag, value in fields.items())


def unpack_number(data: bytes, start: int) -> tuple[int, int]:
    end = start
    while data[end] & 128:
        end += 1
    return sum((byte & 127) << 7 * i for i, byte in enumerate(data[start:end + 1])), end + 1


def unpack(data: bytes) -> dict[int, list[Any]]:
    fields: dict[int, list[Any]] = defaultdict(list)
    at = 0
    while at < len(data):
        key, at = unpack_number(data, at)
        value, at = unpack_number(data, at)
        if key & 7 == 2:
            fields[key >> 3].append(data[at:at + value])
            at += value
        else:
            fields[key >> 3].append(value)
    return fields


def integers(data: bytes) -> Iterator[int]:
    at = 0
    while at < len(data):
        value, at = unpack_number(data, at)
        yield value - (value >> 63 << 64)


def cells(batch: dict[int, list[Any]]) -> list[Any]:
    values = {
        INTEGER: integers(b"".join(batch[2])),
        FLOAT: (value for value, in struct.iter_unpack("<d", b"".join(batch[3]))),
        BLOB: (blob.hex() for blob in batch[4]),
        TEXT: iter(b"".join(batch[5]).decode(errors="replace").split("\0")),
    }
    return [None if kind == NULL else next(values[kind]) for kind in b"".join(batch[1])]


def ask(engine: str, trace: bytes, sql: str) -> list[dict[int, list[Any]]]:
    calls: list[dict[int, int | bytes]] = [
        {2: APPEND, 101: trace[at:at + PIECE]} for at in range(0, len(trace), PIECE)]
    calls += [{2: FINALIZE}, {2: QUERY, 103: pack({1: sql.encode()})}]
    node = subprocess.run(
        ["node", str(Path(__file__).with_name("engine.js")), engine],
        input=b"".join(pack({1: pack({1: i, **call})}) for i, call in enumerate(calls)),
        capture_output=True, timeout=300)
    if node.returncode:
        sys.exit(f"the engine failed: {node.stderr.decode(errors='replace')[-2000:]}")
    return [unpack(reply) for reply in unpack(node.stdout)[1]]


def main(engine: str, path: str, sql: str) -> None:
    trace = Path(path).read_bytes() or sys.exit(f"{path} is empty")
    columns: list[str] = []
    flat: list[Any] = []
    for reply in ask(engine, trace, sql):
        loaded, answered = ([unpack(part) for part in reply[tag]] for tag in (201, 203))
        errors = reply[5] + [error for part in loaded + answered for error in part[2]]
        if any(errors):
            sys.exit(f"{path}: {b' '.join(errors).decode(errors='replace')}")
        for part in answered:
            columns += [name.decode() for name in part[1]]
            for batch in part[3]:
                flat += cells(unpack(batch))
    if not columns:
        sys.exit(f"{path}: the query gave no table")
    json.dump([dict(zip(columns, flat[at:at + len(columns)]))
               for at in range(0, len(flat), len(columns))], sys.stdout)
    print()


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    main(*sys.argv[1:])
