"""The part of Playwright's Page that the tests use, for a stock Firefox, over WebDriver BiDi.

Playwright itself drives only its own build, or one newer than Debian's.
"""

import contextlib
import itertools
import json
import subprocess
import time
from types import SimpleNamespace

from websockets.sync.client import connect

PATIENCE = 90
PREFERENCES = {"browser.download.folderList": 2, "fission.autostart": False}
PREFERENCES |= {"dom.ipc.processPrelaunch.enabled": False, "browser.startup.page": 0}
# No panel is to take the keyboard's focus, and the window keeps it though no desktop gives it.
PREFERENCES |= {"browser.download.alwaysOpenPanel": False, "focusmanager.testmode": True}
KEYS = {"Enter": "\ue007", "Tab": "\ue004", "Shift": "\ue008"}
# It is to reach no host by name, so none of its maker's services.
PREFERENCES |= {"network.dns.disabled": True, "network.proxy.type": 0}
CENTRE = """(selector) => {
  const element = document.querySelector(selector);
  element.scrollIntoView({ block: "nearest" });
  const { x, y, width, height } = element.getBoundingClientRect();
  return [x + width / 2, y + height / 2];
}"""
SELECT = """([selector, value]) => Object.assign(document.querySelector(selector), { value })
  .dispatchEvent(new Event("change", { bubbles: true }))"""


class Page:
    def __init__(self, socket):
        self._socket, self._numbers, self._events = socket, itertools.count(), []
        self._call("session.new", capabilities={})
        events = ["log.entryAdded", "browsingContext.downloadEnd", "browsingContext.load"]
        self._call("session.subscribe", events=events)
        self._target = {}
        self.keyboard = SimpleNamespace(press=self._press)
        self.mouse = SimpleNamespace(
            move=self._move,
            down=lambda: self._act("pointer", {"type": "pointerDown", "button": 0}),
            up=lambda: self._act("pointer", {"type": "pointerUp", "button": 0}),
            click=self._click,
        )

    def _call(self, method, **params):
        number = next(self._numbers)
        self._socket.send(json.dumps({"id": number, "method": method, "params": params}))
        while (message := json.loads(self._socket.recv(PATIENCE))).get("id") != number:
            self._events.append(message)
        assert message["type"] == "success", message
        return message["result"]

    def _script(self, expression):
        options = {"target": self._target, "awaitPromise": True}
        answer = self._call("script.evaluate", expression=expression, **options)
        assert answer["type"] == "success", answer
        return answer["result"]

    def _act(self, kind, *actions):
        source = {"type": kind, "id": kind, "actions": actions}
        self._call("input.performActions", actions=[source], **self._target)

    def _move(self, x, y):
        self._act("pointer", {"type": "pointerMove", "x": round(x), "y": round(y)})

    def _click(self, x, y, button="left"):
        self._move(x, y)
        number = ["left", "middle", "right"].index(button)
        self._act("pointer", *({"type": f"pointer{x}", "button": number} for x in ("Down", "Up")))

    def _press(self, chord):
        keys = [KEYS.get(key, key) for key in chord.split("+")]
        downs = ({"type": "keyDown", "value": key} for key in keys)
        self._act("key", *downs, *({"type": "keyUp", "value": key} for key in reversed(keys)))

    @contextlib.contextmanager
    def new_tab(self):
        """In the first tab, or one that has had a download, the page may lack the keyboard."""
        self._target = {"context": self._call("browsingContext.create", type="tab")["context"]}
        yield
        self._call("browsingContext.close", **self._target)

    def take_errors(self):
        """Those that were logged since the last call."""
        events, self._events = [event["params"] for event in self._events], []
        return [event["text"] for event in events if event.get("level") == "error"]

    def goto(self, url):
        self._call("browsingContext.navigate", url=url, wait="complete", **self._target)

    def _wait_for(self, method, start):
        while not (found := [x for x in self._events[start:] if x["method"] == method]):
            self._events.append(json.loads(self._socket.recv(PATIENCE)))
        return found[0]["params"]

    @contextlib.contextmanager
    def expect_navigation(self, url):
        start = len(self._events)
        yield
        assert url.search(self._wait_for("browsingContext.load", start)["url"])

    def go_back(self):
        self._call("browsingContext.traverseHistory", delta=-1, **self._target)

    def set_viewport_size(self, size):
        self._call("browsingContext.setViewport", viewport=size, **self._target)

    def evaluate(self, function, argument=None):
        result = f"Promise.resolve(({function})({json.dumps(argument)}))"
        return json.loads(self._script(f"{result}.then((x) => JSON.stringify(x ?? null))")["value"])

    def click(self, selector):
        self._click(*self.evaluate(CENTRE, selector))

    def select_option(self, selector, value):
        self.evaluate(SELECT, [selector, value])

    def set_input_files(self, selector, path):
        found = self._script(f"document.querySelector({json.dumps(selector)})")
        element = {"sharedId": found["sharedId"]}
        self._call("input.setFiles", element=element, files=[str(path)], **self._target)

    def download(self, selector):
        """The path of the file that a click brings."""
        start = len(self._events)
        self.click(selector)
        return self._wait_for("browsingContext.downloadEnd", start)["filepath"]


@contextlib.contextmanager
def launched(program, folder):
    """Yields its one page. `folder` gets its profile and its downloads."""
    preferences = PREFERENCES | {"browser.download.dir": str(folder)}
    lines = (f"user_pref({json.dumps(pair)[1:-1]});\n" for pair in preferences.items())
    (folder / "user.js").write_text("".join(lines))
    command = [program, "--headless", "--no-remote", "--profile", folder]
    with subprocess.Popen([*command, "--remote-debugging-port=0"]) as process:
        try:
            announced, end = folder / "WebDriverBiDiServer.json", time.monotonic() + PATIENCE
            while not (announced.exists() and announced.stat().st_size):
                assert process.poll() is None and time.monotonic() < end, "Firefox did not start."
                time.sleep(0.1)
            address = "ws://127.0.0.1:{ws_port}/session".format(**json.loads(announced.read_text()))
            with connect(address, proxy=None, open_timeout=PATIENCE, ping_interval=None) as socket:
                yield Page(socket)
        finally:
            process.terminate()
