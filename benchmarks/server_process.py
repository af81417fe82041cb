"""A real server in a process of its own, and a watch on its page."""

import contextlib
import subprocess
from collections.abc import Iterator
from typing import NamedTuple

import httpx

from benchmarks.timing import SOS_TF

# Notes the milliseconds from the release of each click to the frame after its mask is drawn.
WATCH_CLICKS = """() => {
  const stage = document.querySelector("#stage");
  let start, mask;
  window.waits = [];
  stage.addEventListener("pointerup", (event) => { start = event.timeStamp; });
  stage.addEventListener("drawn", ({ detail }) => {
    if (start && mask && detail.mask !== mask) {
      const from = start;
      start = null;
      requestAnimationFrame(() => waits.push(performance.now() - from));
    }
    mask = detail.mask;
  });
}"""


class Server(NamedTuple):
    """`address` is the one that it printed. `client` sends its token, if that holds one."""

    address: str
    client: httpx.Client
    process: subprocess.Popen[str]


@contextlib.contextmanager
def running(*arguments: object) -> Iterator[Server]:
    """Runs `sos-tf serve` or `sos-tf edit` on a free port."""
    command = [str(x) for x in (SOS_TF, *arguments, "--port=0")]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout
            if not (address := process.stdout.readline().strip()):
                raise RuntimeError(f"{' '.join(command)} did not start.")
            base, _, token = address.partition("#token=")
            headers = {"Authorization": f"Bearer {token}"} if token else {}
            with httpx.Client(
                base_url=base, headers=headers, timeout=120, trust_env=False
            ) as client:
                yield Server(address, client, process)
        finally:
            process.terminate()
