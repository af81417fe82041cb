"""Many clients at once, with mixed requests of which a tenth are bad or too large.

python -m benchmarks.server_soak [--requests=2000] [--clients=32]

Each answer must be, byte for byte, the one that the same request got alone. A client that gets a
503 waits as it is told and tries again. The exit status is 1 if any answer was wrong.
"""

import argparse
import collections
import itertools
import random
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import httpx
import psutil

from benchmarks.server_process import running
from benchmarks.timing import row, table
from sos_tf.core.locations import EXAMPLE_PHOTOS
from sos_tf.images import Photo, encode, fit_within

Call = tuple[str, dict[str, Any], bytes]  # A route, its fields and the photo.
_UPLOAD, _PIXELS, _PARTS = 1, 1_000_000, 5


def _calls(side: int) -> tuple[list[Call], list[Call]]:
    """The good ones and the bad ones."""
    photos = [Photo(EXAMPLE_PHOTOS / f"{x}.jpg") for x in ("cat", "coffee", "jaguars", "hens")]
    files = [encode(x.rgb(fit_within(x.size, side)), "JPEG") for x in photos]
    options: list[tuple[str, dict[str, Any]]] = [
        ("remove", {}),
        ("remove", {"om": "true"}),
        ("cutout", {"background": "blur", "format": "jpg"}),
        ("cutout", {"size": "300x300", "background": "white", "shadow": "true"}),
        ("cutout", {"trim": "5%", "format": "webp"}),
        ("crop", {"aspect": "1:1"}),
        ("crop", {"size": "64x36", "format": "png"}),
        ("predict", {}),
        ("predict", {"save": "mask"}),
    ]
    good = [(*option, file) for option, file in itertools.product(options, files)]
    good.append(("cutout", {"keep": f"{side // 2},{side // 3}"}, files[0]))
    bad: list[Call] = [
        ("remove", {}, b"not a photo"),
        ("cutout", {}, files[0][: len(files[0]) // 2]),
        ("predict", {}, b""),
        ("remove", {}, bytes(2 * _UPLOAD * 10**6)),
        ("cutout", {}, encode(photos[0].rgb((2000, 2000)).convert("1").point(lambda _: 0), "PNG")),
        ("cutout", {"size": "9000x9000"}, files[1]),
        ("crop", {"aspect": "wide"}, files[2]),
    ]
    return good, bad


def main() -> None:
    """Prints the statuses, the wrong answers, and the server's memory as the run goes on."""
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--requests", type=int, default=2000)
    add("--clients", type=int, default=32)
    add("--model", default="glance_mobile")
    add("--side", type=int, default=240, help="the photos' longer side")
    add("--queue", type=int, default=24, help="so short that some clients are turned away")
    chosen = parser.parse_args()
    (good, bad), choose = _calls(chosen.side), random.Random(0).randrange
    limits = f"--max_upload={_UPLOAD}", f"--max_pixels={_PIXELS}", f"--queue={chosen.queue}"
    statuses: list[int] = []
    with running("serve", f"--model={chosen.model}", *limits) as server:

        def post(call: Call) -> httpx.Response:
            route, fields, photo = call
            while True:
                answer = server.client.post(f"/api/{route}", data=fields, files={"file": photo})
                statuses.append(answer.status_code)
                if answer.status_code != 503:
                    return answer
                time.sleep(int(answer.headers["Retry-After"]))

        calls, memory = good + bad, psutil.Process(server.process.pid)
        alone = [post(call) for call in calls]
        assert [x.status_code // 100 for x in alone] == [2] * len(good) + [4] * len(bad)
        statuses.clear()

        def is_wrong(number: int) -> bool:
            answer, right = post(calls[number]), alone[number]
            return (answer.status_code, answer.content) != (right.status_code, right.content)

        order = [
            choose(len(good), len(calls)) if n % 10 == 9 else choose(len(good))
            for n in range(chosen.requests)
        ]
        table("The server under load", "Requests", "Wrong answers", "Resident MB", "Open files")
        wrong = 0
        with ThreadPoolExecutor(chosen.clients) as clients:
            for done, is_bad in enumerate(clients.map(is_wrong, order), 1):
                wrong += is_bad
                if done % max(chosen.requests // _PARTS, 1) == 0:
                    row(done, wrong, memory.memory_info().rss // 10**6, memory.num_fds())
    table("Its answers", "Status", "Times")
    for status, times in sorted(collections.Counter(statuses).items()):
        row(status, times)
    sys.exit(bool(wrong))


if __name__ == "__main__":
    main()
