# SPDX-License-Identifier: MIT
"""Records spans from Python, and reads profring's captures as tables.

    with profring.span("forward"):
        ...

    capture = profring.open("run.profcap")
    print(capture.verdict, capture.table("span").to_pandas())

profring.parquet converts many captures, and profring.spark reads them on Spark.
"""

from . import _native
from ._capture import Capture, Run, Stream, Tensor, diff, open
from ._native import Span, counter, instant, span, step, stop, thread_name
from ._spans import start
from ._table import CaptureWarning, LossWarning, Table

__version__ = _native.VERSION
__all__ = ["Capture", "CaptureWarning", "LossWarning", "Run", "Span", "Stream",
           "Table", "Tensor", "counter", "diff", "instant", "open", "span",
           "start", "step", "stop", "thread_name"]
