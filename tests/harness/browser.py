# SPDX-License-Identifier: MIT
"""Headless Chromium, driven through its DevTools pipe."""

import base64
import fcntl
import json
import os
import select
import subprocess
import tempfile
from pathlib import Path

LIMIT_S = 120
FLAGS = ["--headless", "--no-sandbox", "--disable-gpu", "--no-first-run",
         "--no-zygote", "--disable-dev-shm-usage", "--hide-scrollbars",
         "--disable-background-networking", "--disable-component-update",
         "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND",
         "--remote-debugging-pipe"]
PAINTED = ("new Promise(done => requestAnimationFrame("
           "() => requestAnimationFrame(done)))")


class Browser:
    def __init__(self, width=1280, height=1000):
        self.home = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        their_input, self.output = os.pipe()
        self.input, their_output = os.pipe()

        def as_3_and_4():
            ends = [fcntl.fcntl(fd, fcntl.F_DUPFD_CLOEXEC, 5)
                    for fd in (their_input, their_output)]
            os.dup2(ends[0], 3)
            os.dup2(ends[1], 4)

        self.process = subprocess.Popen(
            ["chromium", *FLAGS, f"--user-data-dir={self.home.name}",
             "about:blank"], preexec_fn=as_3_and_4, close_fds=False,
            env=dict(os.environ, HOME=self.home.name),
            stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        os.close(their_input)
        os.close(their_output)
        self.pending, self.events, self.calls, self.session = b"", [], 0, {}
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.call(f"{domain}.enable")
        self.resize(width, height)

    def __enter__(self):
        return self

    def __exit__(self, *error):
        os.close(self.output)  # on which it exits
        try:
            self.process.wait(20)
        except subprocess.TimeoutExpired:
            self.process.kill()
        os.close(self.input)
        self.home.cleanup()

    def receive(self):
        while b"\0" not in self.pending:
            if not select.select([self.input], [], [], LIMIT_S)[0]:
                raise TimeoutError("Chromium does not answer")
            if not (data := os.read(self.input, 1 << 20)):
                raise EOFError("Chromium has exited")
            self.pending += data
        text, self.pending = self.pending.split(b"\0", 1)
        self.events.append(json.loads(text))
        return self.events[-1]

    def call(self, method, **params):
        self.calls += 1
        request = dict(self.session, id=self.calls, method=method, params=params)
        os.write(self.output, json.dumps(request).encode() + b"\0")
        while (reply := self.receive()).get("id") != self.calls:
            pass
        assert "error" not in reply, reply
        return reply["result"]

    def seen(self, method):
        return [e["params"] for e in self.events if e.get("method") == method]

    def resize(self, width, height):
        self.call("Emulation.setDeviceMetricsOverride", width=width,
                  height=height, deviceScaleFactor=1, mobile=False)

    def value(self, expression):
        reply = self.call("Runtime.evaluate", expression=expression,
                          returnByValue=True, awaitPromise=True)
        assert "exceptionDetails" not in reply, reply
        return reply["result"].get("value")

    def open(self, path):
        """Returns once the page has loaded and been painted."""
        self.events.clear()
        self.call("Page.navigate", url=Path(path).resolve().as_uri())
        while not self.seen("Page.loadEventFired"):
            self.receive()
        self.value(PAINTED)

    def errors(self):
        return self.seen("Runtime.exceptionThrown") + self.seen("Log.entryAdded")

    def text(self, selector):
        return self.value(f"document.querySelector('{selector}').innerText")

    def box(self, selector):
        return self.value(f"document.querySelector('{selector}')"
                          ".getBoundingClientRect().toJSON()")

    def mouse(self, action, x, y, **more):
        """Returns once the result has been painted."""
        self.call("Input.dispatchMouseEvent", type=f"mouse{action}", x=x, y=y,
                  **more)
        self.value(PAINTED)

    def wheel(self, x, y, amount):
        self.mouse("Wheel", x, y, deltaX=0, deltaY=amount)

    def click(self, selector):
        box = self.box(selector)
        for action in ("Pressed", "Released"):
            self.mouse(action, box["x"] + 4, box["y"] + 4, button="left",
                       clickCount=1)

    def screenshot(self, path):
        reply = self.call("Page.captureScreenshot")
        Path(path).write_bytes(base64.b64decode(reply["data"]))
