#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""page_speed.py PAGE: times a report's load, zoom, selection and filter in headless Chromium."""

import json
import os
import sys
import time
from pathlib import Path

sys.dont_write_bytecode = True
sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "harness"))
from browser import Chromium  # noqa: E402

TASKS = """view.scene.slices.filter(track => track.about.type === 'tasks')
               .reduce((sum, track) => sum + track.start.length, 0)"""
# Other lanes lie above it if the producers waited during the recording.
FIRST_CORE = """view.scene.lanes.find(lane => lane.track?.about?.type === 'tasks')
                    .top + ROW / 2"""


def slowest(page, action, arguments, shown):
    """The longest that an action took, in ms, and whether each changed what is shown."""
    times, texts = [], [page.text(shown)]
    for each in arguments:
        start = time.monotonic()
        action(*each)
        times.append(time.monotonic() - start)
        texts.append(page.text(shown))
    return 1000 * max(times), all(a != b for a, b in zip(texts, texts[1:]))


def main() -> None:
    with Chromium() as page:
        start = time.monotonic()
        page.open(sys.argv[1])
        load = time.monotonic() - start
        y = page.box("#lanes")["y"] + page.value(FIRST_CORE)
        zoom, zoomed = slowest(page, page.wheel, [(700, y, amount, True)
                                                  for amount in [-400] * 9 + [400] * 9], "#range")
        select, selected = slowest(page, page.click_at,
                                   [(x, y) for x in range(300, 900, 100)], "#panel")
        page.press("/")
        find, found = slowest(page, page.press, "mmx", "#matches")
        result = {"check": zoomed and selected and found and not page.errors(),
                  "metrics": {"load_s": load, "zoom_ms": zoom, "select_ms": select,
                              "filter_ms": find, "tasks": page.value(TASKS)}}
    if path := os.environ.get("PROFRING_AB_RESULT"):
        Path(path).write_text(json.dumps(result))
    else:
        print(json.dumps(result))


main()
