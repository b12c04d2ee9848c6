# SPDX-License-Identifier: MIT
"""python3 -m profring: the commands that need Python."""

import argparse
import signal
import sys
import warnings

from . import __version__
from ._capture import words
from ._table import CaptureWarning


def _say(text: object, *ignored: object) -> None:
    """Names are untrusted, and must not steer the terminal."""
    print("profring:", "".join(
        letter if letter.isprintable() else ascii(letter)[1:-1]
        for letter in str(text)), file=sys.stderr)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python3 -m profring")
    parser.add_argument("--version", action="version",
                        version=f"profring {__version__}")
    about = "add what is new in captures to a data set of Parquet files"
    command = parser.add_subparsers(dest="command", required=True).add_parser(
        "parquet", help=about, description=about)
    command.add_argument("files", nargs="+", metavar="FILE",
                         help="a capture, or a folder of them")
    command.add_argument("-o", "--output", required=True, metavar="FOLDER",
                         help="gets KIND/*.parquet, and runs/*.parquet for the ledgers")
    args = parser.parse_args()

    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, lambda number, _: sys.exit(128 + number))
    warnings.simplefilter("always", CaptureWarning)
    setattr(warnings, "showwarning", _say)
    try:
        from .parquet import convert
        done = convert(args.files, output=args.output)
    except (ImportError, MemoryError, OSError, ValueError) as error:
        name = getattr(error, "filename", None)
        _say(f"{name}: {words(error)}" if name else words(error))
        return 1
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    _say(f"streams added: {done.added}, there already: {done.unchanged}"
         + (f"; files left out: {len(done.failed)}" if done.failed else ""))
    return 1 if done.failed else 0


if __name__ == "__main__":
    sys.exit(main())
