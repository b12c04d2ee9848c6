# SPDX-License-Identifier: MIT
"""tensors.py CHECK FOLDER [TILES]: what numpy makes of an npy export."""

import json
import sys
from pathlib import Path

import numpy as np


def load(folder):
    index = json.loads((folder / "index.json").read_text())["tensors"]
    files = {entry["file"] for entry in index} - {None}
    assert files == {path.name for path in folder.glob("*.npy")}
    return [(entry, entry["file"] and np.load(folder / entry["file"]))
            for entry in index]


def tasks(n):
    """The tiles of each task, in the order submitted."""
    for k in range(n):
        yield [(k, k)]
        for i in range(k + 1, n):
            yield [(k, k), (i, k)]
        for i in range(k + 1, n):
            yield [(i, k), (i, i)]
            for j in range(k + 1, i):
                yield [(i, k), (j, k), (i, j)]


def sample(folder, saved, n):
    """Each input is its tile's last output, and the last is the factor."""
    tensors = {(e["task"], e["arg"], e["moment"]): t for e, t in load(folder)}
    tiles = {}
    for task, used in enumerate(tasks(int(n))):
        before = [tensors.pop((task, i, "before")) for i in range(len(used))]
        after = tensors.pop((task, len(used) - 1, "after"))
        for tile, values in zip(used, before):
            assert tiles.get(tile, values).tobytes() == values.tobytes()
        if len(used) == 3:
            assert np.allclose(after, before[2] - before[0] @ before[1].T)
        assert after.dtype == np.float64 and after.ndim == 2 and after.any()
        tiles[used[-1]] = after
    assert not tensors
    factor = b"".join(tiles[tile].tobytes() for tile in sorted(tiles))
    assert factor == Path(saved).read_bytes()


def prefixes(folder, whole_folder):
    """What is not whole is flagged, flat, and the start of the true tensor."""
    def key(entry):
        return entry["task"], entry["arg"], entry["moment"]

    whole = {key(entry): t for entry, t in load(Path(whole_folder))}
    for entry, tensor in load(folder):
        true = whole[key(entry)].tobytes()
        got = tensor.tobytes() if entry["file"] else b""
        assert true.startswith(got) and len(got) == entry["bytes"]
        assert (entry["state"] == "whole") == (got == true)
        if got and got != true:
            assert tensor.ndim == 1 and "-partial" in entry["file"]


def unusual(folder):
    data = (np.arange(10000) % 113).astype(np.uint8)
    types = "? u1 i1 u2 i2 f2 u2 u4 i4 f4 u8 i8 f8".split()
    views = [(0, (4, 30, 20), (4, 16, 480)), (9000, (5, 7), (-1000, -8)),
             (0, (3, 9, 50), (3000, 300, 4)), (40, (3, 4), (0, 4)),
             (8, (), ()), (0, (3, 0, 2), (64, 16, 8)),
             (0, (2, 1, 2, 1, 2, 1, 2, 3), (4, 8, 16, 4, 64, 4, 8, 256))]
    want = [np.ndarray((5, 60), t, data) for t in types]
    want += [np.ndarray(shape, "u4", data, offset, strides)
             for offset, shape, strides in views]
    for (entry, got), tensor in zip(load(folder), want, strict=True):
        assert (got.dtype, got.shape) == (tensor.dtype, tensor.shape), entry
        assert got.tobytes() == tensor.tobytes(), entry
        assert tuple(entry["strides"]) == tensor.strides, entry


def every_byte(folder):
    tensors = [tensor for entry, tensor in load(folder) if entry["file"]]
    assert tensors
    for tensor in tensors:
        assert (tensor.dtype, tensor.shape) == (np.uint8, (16, 16))
        assert tensor.tobytes() == bytes(range(256))


globals()[sys.argv[1]](Path(sys.argv[2]), *sys.argv[3:])
