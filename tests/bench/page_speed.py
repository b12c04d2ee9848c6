#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""page_speed.py PAGE: times a report's load and zoom in headless Chromium."""

import json
import os
import sys
import time
from pathlib import Path

sys.dont_write_bytecode = True
sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "harness"))
from browser import Browser  # noqa: E402

TASKS = """view.panes[0].tracks.filter(track => track.type === 'tasks')
               .reduce((sum, track) => sum + track.start.length, 0)"""


def main() -> None:
    zooms, ranges = [], []
    with Browser() as browser:
        start = time.monotonic()
        browser.open(sys.argv[1])
        load = time.monotonic() - start
        y = browser.box("#lanes")["y"] + 30
        for amount in [-400] * 9 + [400] * 9:
            start = time.monotonic()
            browser.wheel(700, y, amount)
            zooms.append(time.monotonic() - start)
            ranges.append(browser.text("#range"))
        drawn = all(a != b for a, b in zip(ranges, ranges[1:]))
        result = {"check": drawn and not browser.errors(),
                  "metrics": {"load_s": load, "zoom_ms": 1000 * max(zooms),
                              "tasks": browser.value(TASKS)}}
    if path := os.environ.get("PROFRING_AB_RESULT"):
        Path(path).write_text(json.dumps(result))
    else:
        print(json.dumps(result))


main()
