# SPDX-License-Identifier: MIT
"""Headless Chromium and Firefox, driven alike with real input. Neither may reach a network."""

import base64
import fcntl
import json
import os
import select
import socket
import subprocess
import tempfile
import time
from pathlib import Path

LIMIT_S = 120
PAINTED = ("new Promise(done => requestAnimationFrame("
           "() => requestAnimationFrame(() => done(true))))")
# Each key's code for Windows, which Chromium wants, and for WebDriver.
KEYS = {"Tab": (9, "\ue004"), "Enter": (13, "\ue006"), "Escape": (27, "\ue00c"),
        "End": (35, "\ue010"), "ArrowLeft": (37, "\ue012"), "ArrowUp": (38, "\ue013"),
        "ArrowRight": (39, "\ue014"), "ArrowDown": (40, "\ue015")}


class Page:
    """What a test does. Each action returns once its result has been painted."""

    def __init__(self):
        self.home = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        self.visits = 0

    def __enter__(self):
        return self

    def __exit__(self, *error):
        try:
            self.quit()
            self.process.wait(20)
        except (OSError, EOFError, subprocess.TimeoutExpired):
            self.process.kill()
        self.home.cleanup()

    def open(self, path, address=""):
        """The query makes it a new visit, even to the page that is open."""
        self.visits += 1
        self.navigate(f"{Path(path).resolve().as_uri()}?{self.visits}{address}")
        self.value(PAINTED)

    def until(self, expression):
        deadline = time.monotonic() + LIMIT_S
        while not self.value(expression):
            assert time.monotonic() < deadline, expression
            time.sleep(0.02)
        self.value(PAINTED)

    def of(self, selector, expression):
        return self.value(f"document.querySelector({json.dumps(selector)}){expression}")

    def each(self, selector, expression=".innerText"):
        return self.value(f"[...document.querySelectorAll({json.dumps(selector)})]"
                          f".map(node => node{expression})")

    def text(self, selector):
        return self.of(selector, ".innerText")

    def box(self, selector):
        return self.of(selector, ".getBoundingClientRect().toJSON()")

    def click(self, selector, text=""):
        """The first such element that has the text."""
        box = self.value(f"""(async node => {{
            node.scrollIntoView({{block: 'nearest', inline: 'nearest'}});
            await {PAINTED};
            return node.getClientRects()[0].toJSON();
        }})([...document.querySelectorAll({json.dumps(selector)})]
            .find(node => node.textContent.includes({json.dumps(text)})))""")
        self.click_at(box["x"] + 4, box["y"] + box["height"] / 2)

    def click_at(self, x, y):
        self.drag(x, y, x)


class Chromium(Page):
    FLAGS = ["--headless", "--no-sandbox", "--disable-gpu", "--no-first-run",
             "--no-zygote", "--disable-dev-shm-usage", "--hide-scrollbars",
             "--disable-background-networking", "--disable-component-update",
             "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND",
             "--disable-smooth-scrolling", "--remote-debugging-pipe"]

    def __init__(self, width=1280, height=1000):
        super().__init__()
        their_input, self.output = os.pipe()
        self.input, their_output = os.pipe()

        def as_3_and_4():
            ends = [fcntl.fcntl(fd, fcntl.F_DUPFD_CLOEXEC, 5)
                    for fd in (their_input, their_output)]
            os.dup2(ends[0], 3)
            os.dup2(ends[1], 4)

        self.process = subprocess.Popen(
            ["chromium", *self.FLAGS, f"--user-data-dir={self.home.name}",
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
        self.call("Emulation.setFocusEmulationEnabled", enabled=True)
        self.resize(width, height)

    def quit(self):
        os.close(self.output)  # on which it exits
        os.close(self.input)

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

    def load(self, method, **params):
        """Calls a method that leads to another document, and waits for that."""
        start = len(self.events)
        self.call(method, **params)
        while True:
            steps = [e for e in self.events[start:] if e.get("method") in
                     ("Page.frameNavigated", "Page.loadEventFired")]
            if steps and (steps[-1]["params"].get("type") == "BackForwardCacheRestore" or
                          len(steps) > 1 and steps[-1]["method"] == "Page.loadEventFired"):
                return
            self.receive()

    def navigate(self, url):
        self.load("Page.navigate", url=url)

    def reload(self):
        self.load("Page.reload")
        self.value(PAINTED)

    def back_from_another_page(self):
        self.load("Runtime.evaluate", expression="history.back()")
        self.value(PAINTED)

    def resize(self, width, height):
        self.call("Emulation.setDeviceMetricsOverride", width=width,
                  height=height, deviceScaleFactor=1, mobile=False)

    def scheme(self, name):
        self.call("Emulation.setEmulatedMedia",
                  features=[{"name": "prefers-color-scheme", "value": name}])

    def value(self, expression):
        reply = self.call("Runtime.evaluate", expression=expression,
                          returnByValue=True, awaitPromise=True)
        assert "exceptionDetails" not in reply, reply
        return reply["result"].get("value")

    def errors(self):
        """Those since it was last asked."""
        found = self.seen("Runtime.exceptionThrown") + self.seen("Log.entryAdded")
        self.events.clear()
        return found

    def mouse(self, action, x, y, **more):
        self.call("Input.dispatchMouseEvent", type=f"mouse{action}", x=x, y=y, **more)

    def move(self, x, y):
        self.mouse("Moved", x, y)
        self.value(PAINTED)

    def drag(self, x, y, to_x):
        self.mouse("Pressed", x, y, button="left", clickCount=1)
        if to_x != x:
            self.mouse("Moved", to_x, y, button="left", buttons=1)
        self.mouse("Released", to_x, y, button="left", clickCount=1)
        self.value(PAINTED)

    def tap(self, x, y):
        for action, points in ("Start", [{"x": x, "y": y}]), ("End", []):
            self.call("Input.dispatchTouchEvent", type=f"touch{action}", touchPoints=points)
        self.value(PAINTED)

    def wheel(self, x, y, amount, control=False):
        self.mouse("Wheel", x, y, deltaX=0, deltaY=amount, modifiers=2 * control)
        self.value(PAINTED)

    def press(self, *keys):
        """Each is a character, or one of KEYS."""
        for key in keys:
            about = {"windowsVirtualKeyCode": KEYS[key][0]} if key in KEYS else {}
            text = "\r" if key == "Enter" else "" if key in KEYS else key
            self.call("Input.dispatchKeyEvent", type="keyDown", key=key, text=text, **about)
            self.call("Input.dispatchKeyEvent", type="keyUp", key=key, **about)
        self.value(PAINTED)

    def screenshot(self, path):
        reply = self.call("Page.captureScreenshot")
        Path(path).write_bytes(base64.b64decode(reply["data"]))


class Firefox(Page):
    """Through Marionette, on a port of the loopback that Firefox picks."""

    PREFERENCES = {"marionette.port": 0, "network.dns.disabled": True,
                   "network.proxy.type": 0, "network.trr.mode": 5,
                   "network.captive-portal-service.enabled": False,
                   "network.connectivity-service.enabled": False,
                   "devtools.console.stdout.content": True,
                   "general.smoothScroll": False}

    def __init__(self, width=1280, height=1000):
        super().__init__()
        home = Path(self.home.name)
        (home / "user.js").write_text("".join(
            f"user_pref({json.dumps(name)}, {json.dumps(value)});\n"
            for name, value in self.PREFERENCES.items()))
        with open(home / "log", "wb") as log:
            self.process = subprocess.Popen(
                ["firefox-esr", "--headless", "--marionette", "--no-remote", "--profile", home],
                env={"PATH": os.environ["PATH"], "HOME": home}, stdout=log, stderr=log)
        self.log = open(home / "log", errors="replace")
        port, deadline = home / "MarionetteActivePort", time.monotonic() + LIMIT_S
        while not (port.exists() and port.read_text().strip()):
            if self.process.poll() is not None or time.monotonic() > deadline:
                self.process.kill()
                raise TimeoutError(f"Firefox does not answer: {self.log.read()}")
            time.sleep(0.1)
        self.link = socket.create_connection(
            ("127.0.0.1", int(port.read_text())), LIMIT_S).makefile("rwb")
        self.receive()
        self.call("WebDriver:NewSession", timeouts={"script": 1000 * LIMIT_S})
        self.resize(width, height)

    def quit(self):
        self.call("Marionette:Quit", flags=["eForceQuit"])

    def receive(self):
        length = b""
        while (byte := self.link.read(1)) != b":":
            if not byte:
                raise EOFError("Firefox has exited")
            length += byte
        return json.loads(self.link.read(int(length)))

    def call(self, command, **params):
        request = json.dumps([0, 1, command, params]).encode()
        self.link.write(b"%d:%s" % (len(request), request))
        self.link.flush()
        _, _, error, result = self.receive()
        assert not error, error
        return result

    def navigate(self, url):
        if "#" in url:  # or Marionette takes it for a move within the page, and does not wait
            self.call("WebDriver:Navigate", url="about:blank")
        self.call("WebDriver:Navigate", url=url)

    def reload(self):
        self.call("WebDriver:Refresh")
        self.value(PAINTED)

    def back_from_another_page(self):
        self.call("WebDriver:Back")
        self.value(PAINTED)

    def resize(self, width, height):
        self.call("WebDriver:SetWindowRect", width=width, height=height)

    def value(self, expression):
        """In a script of the page's own, since only that sees the page's names."""
        code = f"""(async () => ({expression}))().then(value => ({{value}}), error => ({{error: `${{error}}`}}))
            .then(reply => dispatchEvent(new CustomEvent('reply', {{detail: JSON.stringify(reply)}})))"""
        reply = json.loads(self.call("WebDriver:ExecuteAsyncScript", args=[code], script="""
            const [code, done] = arguments, script = document.createElement('script');
            window.addEventListener('reply', event => done(event.detail), {once: true});
            script.textContent = code;
            document.head.append(script);
            script.remove();""")["value"])
        assert "error" not in reply, reply
        return reply.get("value")

    def errors(self):
        return [line for line in self.log if line.startswith("JavaScript error: file:")]

    def act(self, source, *actions, **more):
        self.call("WebDriver:PerformActions", actions=[
            dict(more, type=source, id=f"{source}{more}", actions=actions)])

    def point(self, how, *steps):
        self.act("pointer", *(
            {"type": f"pointer{step}", "button": 0} if isinstance(step, str) else
            {"type": "pointerMove", "x": round(step[0]), "y": round(step[1])}
            for step in steps), parameters={"pointerType": how})
        self.value(PAINTED)

    def move(self, x, y):
        self.point("mouse", (x, y))

    def drag(self, x, y, to_x):
        self.point("mouse", (x, y), "Down", (to_x, y), "Up")

    def tap(self, x, y):
        self.point("touch", (x, y), "Down", "Up")

    def wheel(self, x, y, amount, control=False):
        held = [{"value": "\ue009"}] * control
        self.act("key", *(dict(key, type="keyDown") for key in held))
        self.act("wheel", {"type": "scroll", "x": round(x), "y": round(y),
                           "deltaX": 0, "deltaY": amount})
        self.act("key", *(dict(key, type="keyUp") for key in held))
        self.value(PAINTED)

    def press(self, *keys):
        self.act("key", *({"type": way, "value": KEYS[key][1] if key in KEYS else key}
                          for key in keys for way in ("keyDown", "keyUp")))
        self.value(PAINTED)

    def screenshot(self, path):
        reply = self.call("WebDriver:TakeScreenshot", full=False)
        Path(path).write_bytes(base64.b64decode(reply["value"]))
