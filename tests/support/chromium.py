"""Drives headless Chromium over its DevTools pipe, which opens no port."""

import base64
import itertools
import json
import os
import select
import subprocess

FLAGS = [
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update", "--disable-dev-shm-usage"),
    *("--remote-debugging-pipe", "--hide-scrollbars", "--disable-lcd-text"),
]
PATIENCE = 120


class Browser:
    def __init__(self, program, profile):
        as_root = ["--no-sandbox"] if os.geteuid() == 0 else []
        # Chromium reads commands from descriptor 3 and answers on 4.
        wiring = ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh"]
        self._process = subprocess.Popen(
            [*wiring, program, *FLAGS, *as_root, f"--user-data-dir={profile}"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
        )
        self._ids, self._unread, self._events, self._tab = itertools.count(1), b"", [], {}
        target = self.send("Target.createTarget", url="about:blank")
        self._tab = self.send("Target.attachToTarget", flatten=True, **target)
        for domain in ("Page", "Runtime", "Network", "Log"):
            self.send(f"{domain}.enable")
        self.emulate()

    def close(self):
        self._process.stdin.close()
        try:
            self._process.wait(20)
        finally:
            self._process.kill()
            self._process.stdout.close()

    def _receive(self):
        while b"\0" not in self._unread:
            assert select.select([self._process.stdout], [], [], PATIENCE)[0], "Chromium hangs"
            more = self._process.stdout.read(1 << 20)
            assert more, "Chromium has stopped"
            self._unread += more
        text, _, self._unread = self._unread.partition(b"\0")
        message = json.loads(text)
        if "method" in message:
            self._events.append(message)
        return message

    def send(self, method, **params):
        command = {"id": next(self._ids), "method": method, "params": params, **self._tab}
        self._process.stdin.write(json.dumps(command).encode() + b"\0")
        while (answer := self._receive()).get("id") != command["id"]:
            pass
        assert "error" not in answer, answer
        return answer["result"]

    def events(self, method):
        return [event["params"] for event in self._events if event["method"] == method]

    def open(self, path):
        self._events.clear()
        self._url = path.as_uri()
        self.send("Page.navigate", url=self._url)
        while not self.events("Page.loadEventFired"):
            self._receive()
        self.run("window.ready.then(() => null)")
        return self

    def run(self, script):
        answer = self.send(
            "Runtime.evaluate", expression=script, awaitPromise=True, returnByValue=True
        )
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def each(self, selector, expression="e.textContent"):
        return self.run(f"[...document.querySelectorAll({selector!r})].map(e => {expression})")

    def trouble(self):
        """Script errors, refused loads and requests since the page was opened."""
        urls = [each["request"]["url"] for each in self.events("Network.requestWillBeSent")]
        return [
            *(url for url in urls if url != self._url and not url.startswith("data:")),
            *self.events("Runtime.exceptionThrown"),
            *(e for e in self.events("Runtime.consoleAPICalled") if e["type"] == "error"),
            *(e for e in self.events("Log.entryAdded") if e["entry"]["level"] == "error"),
        ]

    def resize(self, height):
        size = {"width": self._width, "height": height, "deviceScaleFactor": 1}
        self.send("Emulation.setDeviceMetricsOverride", mobile=self._width < 500, **size)

    def emulate(self, width=1280, theme="light"):
        """A width below 500 is a phone with a touch screen."""
        self._width = width
        self.resize(1000)
        self.send("Emulation.setTouchEmulationEnabled", enabled=width < 500)
        scheme = {"name": "prefers-color-scheme", "value": theme}
        self.send("Emulation.setEmulatedMedia", features=[scheme])

    def press(self, key):
        code = {"Tab": 9, "Enter": 13, "ArrowRight": 39, "ArrowDown": 40}[key]
        event = {"key": key, "windowsVirtualKeyCode": code, "text": "\r" * (key == "Enter")}
        for kind in ("keyDown", "keyUp"):
            self.send("Input.dispatchKeyEvent", type=kind, **event)
        self.wait_for_frames()

    def swipe_up(self, x, y, distance):
        moves = [("touchMove", y - distance * step / 5) for step in range(1, 6)]
        for kind, at in [("touchStart", y), *moves]:
            self.send("Input.dispatchTouchEvent", type=kind, touchPoints=[{"x": x, "y": at}])
            self.wait_for_frames()
        self.send("Input.dispatchTouchEvent", type="touchEnd", touchPoints=[])

    def wait_for_frames(self):
        self.run("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")

    def screenshot(self, path, height=None):
        self.resize(height or self.run("document.body.scrollHeight"))
        path.write_bytes(base64.b64decode(self.send("Page.captureScreenshot")["data"]))
        self.resize(1000)
