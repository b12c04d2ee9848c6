# SPDX-License-Identifier: MIT
"""Tables, which pass the library's batches on as Arrow, pandas or plain rows."""

import contextlib
import importlib
import itertools
import struct
import sys
import warnings
from array import array
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from . import _native

if TYPE_CHECKING:
    import pandas  # type: ignore
    import pyarrow  # type: ignore

# Arrow's formats of numbers, with the codes that array and numpy have for them.
_CODES = dict(zip("CSILcsilfg", "BHIQbhiqfd"))

# Which rows are not null, if any is; the values; and the offsets into the text.
Cells = tuple[bytes | None, bytes, bytes, bytes]


class CaptureWarning(UserWarning):
    """A file is damaged, unfinished or left out, or its clock is odd."""


class LossWarning(CaptureWarning):
    """Records of a table were lost, or may have been."""


def warn(warning: Warning) -> None:
    """Blames the first line that is not this package's."""
    level, frame = 1, sys._getframe()
    while frame.f_back and frame.f_globals.get("__package__") == __package__:
        level, frame = level + 1, frame.f_back
    warnings.warn(warning, stacklevel=level)


def need(module: str, purpose: str) -> Any:
    """Imports what the package itself does not depend on."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(f"{purpose} needs {error.name}, which is not "
                                  "installed", name=error.name) from None


@contextlib.contextmanager
def interruptible() -> Iterator[None]:
    """A Ctrl-C that fails an Arrow stream is raised when Python code next runs.

    This is that code, so that it is raised here and not in a caller's clean-up.
    """
    yield


class Column(NamedTuple):
    name: str
    format: str
    width: int
    nullable: bool
    dictionary: bool


def _bits(bitmap: bytes, rows: int) -> Iterator[bool]:
    return (bool(bitmap[row >> 3] >> (row & 7) & 1) for row in range(rows))


def _bitmap(bits: Sequence[object]) -> bytes:
    bitmap = bytearray((len(bits) + 7) // 8)
    for row, bit in enumerate(bits):
        bitmap[row >> 3] |= bool(bit) << (row & 7)
    return bytes(bitmap)


def _entries(cells: Cells, decode: bool = True) -> list[Any]:
    pieces = [cells[3][start:end]
              for start, end in itertools.pairwise(array("i", cells[2]))]
    return [piece.decode() for piece in pieces] if decode else pieces


def _objects(column: Column, cells: Cells, rows: int) -> list[Any]:
    valid, values, width = cells[0], cells[1], column.width
    items: list[Any]
    if column.dictionary:
        names = _entries(cells) or [None]
        items = [names[index] for index in array("i", values)]
    elif column.format in _CODES:
        items = array(_CODES[column.format], values).tolist()
    elif column.format == "b":
        items = list(_bits(values, rows))
    elif width:
        items = [values[at:at + width] for at in range(0, len(values), width)]
    else:
        items = _entries(cells, column.format == "u")
    if valid is None:
        return items
    return [item if known else None
            for item, known in zip(items, _bits(valid, rows))]


def _series(column: Column, chunks: list[tuple[int, Cells]]) -> Any:
    """One column for pandas. A nullable type does not depend on the data."""
    np, pd = need("numpy", "to_pandas()"), need("pandas", "to_pandas()")
    if column.format not in _CODES:
        items = [item for rows, cells in chunks
                 for item in _objects(column, cells, rows)]
        return pd.Series(items, dtype="boolean" if column.format == "b" else object)
    code = _CODES[column.format]
    names: dict[str, int] = {}
    parts, masks = [np.empty(0, code)], [np.empty(0, bool)]
    for rows, cells in chunks:
        part = np.frombuffer(cells[1] or b"", code)
        if column.dictionary:
            codes = [names.setdefault(name, len(names)) for name in _entries(cells)]
            part = np.array(codes or [0], code)[part]
        parts.append(part)
        masks.append(np.zeros(rows, bool) if cells[0] is None else np.unpackbits(
            np.frombuffer(cells[0], "B"), count=rows, bitorder="little") == 0)
    values, nulls = np.concatenate(parts), np.concatenate(masks)
    if column.dictionary:
        values[nulls] = -1
        return pd.Categorical.from_codes(values, list(names)).reorder_categories(
            sorted(names))
    if not column.nullable:
        return values
    masked = pd.arrays.FloatingArray if code in "fd" else pd.arrays.IntegerArray
    return masked(values, nulls)


class Table:
    """Rows of a capture. Each use reads them anew, in batches.

    pyarrow, polars and DuckDB take a table as it is, with no copy. It stays
    usable after its capture is closed. The first use warns of any loss.
    """

    name: str
    verdict: str
    """It is complete if no record is missing, and else lossy or unknown."""
    lost: int | None
    """Records that were lost. None if that is not known."""

    def __init__(self, source: object, name: str, verdict: str,
                 lost: int | None, *, quiet: bool = False) -> None:
        self.name, self.verdict = name, verdict
        self.lost = None if verdict == "unknown" else lost
        self._least_lost = lost
        self._source = source
        self._warned = quiet or verdict == "complete"
        texts = [b"profring.verdict", verdict.encode()]
        metadata = struct.pack("i", 1) + b"".join(
            struct.pack("i", len(text)) + text for text in texts)
        self._columns = [Column(*column)
                         for column in _native.describe(source, metadata)]

    @property
    def columns(self) -> list[str]:
        """The columns' names."""
        return [column.name for column in self._columns]

    def __repr__(self) -> str:
        return (f"<profring.Table {self.name!r}, {self.verdict}: "
                f"{', '.join(map(repr, self.columns))}>")

    def _warn(self) -> None:
        if self._warned:
            return
        count = self._least_lost
        if self.verdict == "lossy":
            cause = f"{count} records were lost" if count else "records were lost"
        else:
            cause = "records may be missing" + (
                f", and at least {count} were lost" if count else "")
        warn(LossWarning(f"table {self.name!r} is {self.verdict}: {cause}; "
                         "the capture's runs have the ledgers"))
        self._warned = True

    def _chunks(self) -> Iterator[tuple[int, list[Cells]]]:
        self._warn()
        cursor = _native.open_cursor(self._source)
        while chunk := _native.next_chunk(cursor):
            yield chunk

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        """A new stream of Arrow's C interface, always in the table's own schema."""
        self._warn()
        return _native.arrow_stream(self._source)

    def batches(self) -> "pyarrow.RecordBatchReader":
        """The rows a batch at a time, for more than fit in memory. Needs pyarrow."""
        return need("pyarrow", "Arrow").RecordBatchReader.from_stream(self)

    def to_arrow(self) -> "pyarrow.Table":
        """All rows in memory. Needs pyarrow."""
        with interruptible():
            return self.batches().read_all()

    def to_pandas(self) -> "pandas.DataFrame":
        """All rows in memory, with the verdict in `attrs`. Needs no pyarrow.

        Names are categorical, and numbers that can be unknown have pandas'
        nullable types, so that no integer passes through a float.
        """
        pd = need("pandas", "to_pandas()")
        parts: list[list[tuple[int, Cells]]] = [[] for _ in self._columns]
        for rows, chunk in self._chunks():
            for part, cells in zip(parts, chunk):
                part.append((rows, cells))
        frame = pd.DataFrame({at: _series(column, parts.pop(0))
                              for at, column in enumerate(self._columns)},
                             copy=False)
        frame.columns = self.columns
        frame.attrs.update(verdict=self.verdict, lost=self.lost)
        return frame

    def rows(self) -> Iterator[dict[str, Any]]:
        """Each row as a dict of Python's own values. Needs no other package."""
        names = self.columns
        for rows, chunk in self._chunks():
            for row in zip(*(_objects(column, cells, rows)
                             for column, cells in zip(self._columns, chunk))):
                yield dict(zip(names, row))


def _pack(name: str, form: str, items: list[Any]) -> tuple[Any, ...]:
    known = [item is not None for item in items]
    offsets = text = None
    if form == "u":
        names: dict[bytes, int] = {}
        form, items = "i", [
            item is not None and names.setdefault(item.encode(), len(names))
            for item in items]
        offsets = array("i", itertools.accumulate(map(len, names), initial=0)).tobytes()
        text = b"".join(names)
    if form == "b":
        width, values = 0, _bitmap(items)
    else:
        # JSON has a string for a number past 2^63 - 1.
        convert: Any = float if form == "g" else int
        numbers = array(_CODES[form], [convert(item or 0) for item in items])
        width, values = numbers.itemsize, numbers.tobytes()
    return (name, form, width, known.count(False), _bitmap(known), values,
            offsets, text)


def from_rows(rows: Sequence[Mapping[str, Any]], columns: str) -> object:
    """A source for a table. Each of `columns` is NAME:FORMAT, in Arrow's letters."""
    return _native.memory_table(len(rows), [
        _pack(name, form, [row.get(name) for row in rows])
        for name, form in (column.split(":") for column in columns.split())])
