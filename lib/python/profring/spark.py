# SPDX-License-Identifier: MIT
"""Reads many captures on Spark's executors. Needs pyspark and pyarrow."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from . import _fleet, _native
from ._capture import Capture, words
from ._choice import LAST_ID, Choice, Paths, choose
from ._table import CaptureWarning, LossWarning, need, warn

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession  # type: ignore

__all__ = ["read"]

pa, pc = (need(module, "Spark") for module in ("pyarrow", "pyarrow.compute"))

_NAMED = 10  # captures, in a warning of loss

# The files of a stream, and the ids of the runs to take from them.
_Task = tuple[list[str], range]
_ALL_RUNS = range(LAST_ID + 1)


@dataclass
class _Survey:
    files: list[str]
    warnings: list[str] = field(default_factory=list)
    keys: list[str] = field(default_factory=list)
    tables: list[str] = field(default_factory=list)
    runs: list[int] = field(default_factory=list)
    size: int = 0
    schema: Any = None
    verdict: str = "complete"


def _for_spark(schema: Any) -> Any:
    """Spark has no unsigned types. It reads Parquet's as these wider ones too."""
    wider = {pa.uint8(): pa.int16(), pa.uint16(): pa.int32(),
             pa.uint32(): pa.int64(), pa.uint64(): pa.decimal128(20, 0)}
    return pa.schema([
        (column.name, pa.string() if pa.types.is_dictionary(column.type)
         else pa.binary() if pa.types.is_fixed_size_binary(column.type)
         else wider.get(column.type, column.type)) for column in schema])


def _survey(files: list[str], name: str) -> _Survey:
    found = _Survey(files)
    try:
        with Capture(files) as capture:
            found.warnings = capture.warnings
            found.tables = _fleet.table_names(capture, capture.kinds)
            if name in found.tables:
                table = _fleet.open_table(capture, name)
                found.schema = _for_spark(table.batches().schema)
                found.verdict = table.verdict
            elif capture.runs:  # all its records may be what was lost
                found.verdict = capture.verdict
            found.runs = sorted(set(_native.run_ids(capture._reader)))
            found.size = sum(map(os.path.getsize, filter(os.path.exists, files)))
            found.keys = _fleet.stream_keys(capture)
    except (OSError, ValueError) as error:
        why = words(error)
        return _Survey(files, ["left out: " + (
            why if files[0] in why else f"{files[0]}: {why}")], verdict="unknown")
    return found


def _split(found: _Survey, count: int) -> Iterator[_Task]:
    count = max(1, min(count, len(found.runs)))
    edges = [0, *(found.runs[len(found.runs) * i // count]
                  for i in range(1, count)), _ALL_RUNS.stop]
    return ((found.files, range(*pair)) for pair in zip(edges, edges[1:]))


def _read(task: _Task, name: str, schema: Any) -> Iterator[Any]:
    """The first task of a stream chooses no runs, to get the rows of none too."""
    files, runs = task
    with Capture(files, choose(runs, None, None) if runs.start else Choice()) as capture:
        for batch in _fleet.open_table(capture, name).batches():
            if not runs.start and runs != _ALL_RUNS:
                batch = batch.filter(pc.less(
                    batch[1], pa.scalar(runs.stop, pa.uint64())).fill_null(True))
            if batch.num_rows:
                yield batch.cast(schema)


def read(spark: "SparkSession", paths: Paths, table: str = "span", *,
         split_bytes: int = 128 << 20) -> "DataFrame":
    """One table of many captures, as profring.parquet would store it.

    `table` is a kind, "runs" for the ledgers, "scopes_intervals" or
    "gpu_mark_intervals". Each executor needs this package, pyarrow, and the files
    under the same paths. If there are fewer streams than cores, one of over
    `split_bytes` is shared out by its runs.

    The executors check the files at once. One that cannot be read is a
    CaptureWarning here, and the rest are read. Loss is one LossWarning.
    """
    context = spark.sparkContext
    cores = context.defaultParallelism

    def survey(groups: list[list[str]]) -> list[_Survey]:
        if not groups:
            return []
        return list(context.parallelize(groups, min(len(groups), 2 * cores))
                    .map(lambda files: _survey(files, table)).collect())

    first = {tuple(found.files): found for found in survey([
        [os.path.abspath(file) for file in group]
        for group in _fleet.first_groups([paths])])}
    groups = _fleet.join_groups((found.files, found.keys) for found in first.values())
    surveys = [first[tuple(group)] for group in groups if tuple(group) in first]
    surveys += survey([group for group in groups if tuple(group) not in first])

    filled = [found for found in surveys if found.schema is not None]
    for found in filled:
        if found.schema != filled[0].schema:
            found.verdict = "unknown"
            found.warnings.append(f"left out: {found.files[0]}: the fields of "
                                  f"{table!r} differ from {filled[0].files[0]}'s")
    for found in surveys:
        for text in found.warnings:
            warn(CaptureWarning(text))
    if not filled:
        known = sorted({name for found in surveys for name in found.tables})
        raise ValueError(f"no capture has a table {table!r}; there are: "
                         + (", ".join(known) or "none"))
    short = [found.files[0] for found in surveys if found.verdict != "complete"]
    if short and table != _fleet.LEDGERS:
        warn(LossWarning(
            f"table {table!r} may lack records of {len(short)} of {len(surveys)} "
            f"captures: {', '.join(short[:_NAMED])}{', ...' * (len(short) > _NAMED)}; "
            "the table 'runs' has the ledgers"))

    schema = filled[0].schema
    share = 1 if table == _fleet.LEDGERS else cores // len(filled)
    tasks = [task for found in filled if found.schema == schema
             for task in _split(found, min(share, -(-found.size // split_bytes)))]

    def scan(numbers: Iterable[Any]) -> Iterator[Any]:
        for batch in numbers:
            for number in batch[0].to_pylist():
                yield from _read(tasks[number], table, schema)

    size = sum(found.size for found in filled)
    partitions = min(len(tasks), max(cores, size // split_bytes))
    types = need("pyspark.sql.pandas.types", "Spark")
    return spark.range(len(tasks), numPartitions=partitions).mapInArrow(
        scan, types.from_arrow_schema(schema))
