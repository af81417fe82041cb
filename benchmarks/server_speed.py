"""The server's cut-outs a second beside the command's, and the wait after a click in its page.

python -m benchmarks.server_speed FOLDER_WITH_IMAGES_AND_MASKS [--only requests|clicks]
"""

import argparse
import shutil
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from benchmarks.material import SIZES, Material
from benchmarks.server_process import WATCH_CLICKS, Server, running
from benchmarks.timing import SOS_TF, figure, process, row, table

_CLIENTS, _WARM_UP = 8, 4


def _requests(server: Server, material: Material, size: str, number: int, model: str) -> None:
    """Neither side's start counts: the command's time for the first few photos is taken off."""
    few, all_photos = (material.resized(size, n) for n in (_WARM_UP, _WARM_UP + number))
    start, whole = (
        process(SOS_TF, "cutout", folder, f"{folder} out", model).seconds
        for folder in (few, all_photos)
    )
    photos = [(all_photos / f"{n}.jpg").read_bytes() for n in range(_WARM_UP + number)]

    def post(photo: bytes) -> None:
        server.client.post("/api/cutout", files={"file": photo}).raise_for_status()

    with ThreadPoolExecutor(_CLIENTS) as clients:
        list(clients.map(post, photos[:_WARM_UP]))
        began = time.perf_counter()
        list(clients.map(post, photos[_WARM_UP:]))
        served, command = number / (time.perf_counter() - began), number / (whole - start)
    table(f"Cut-outs a second at {size}", "The command", f"{_CLIENTS} clients", "Share")
    row(f"{command:.2f}", f"{served:.2f}", f"{served / command:.0%}")


def _clicks(server: Server, material: Material, number: int) -> None:
    """After a pause the server is idle. In a run of clicks it may be making the last one's file."""
    from playwright.sync_api import sync_playwright

    table("Milliseconds from a click to its mask, at 12 MP", "Clicks", "Median", "Slowest")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.set_default_timeout(120_000)
        page.goto(server.address)
        page.wait_for_selector("#choose")
        page.evaluate(WATCH_CLICKS)
        page.set_input_files("#files", material.resized("12 MP", 1) / "0.jpg")
        stage, random = page.locator("#stage"), np.random.default_rng(0)
        stage.wait_for()
        box = stage.bounding_box()
        assert box
        for name, pause in (
            ("Each after the file is made", None),
            ("0.4 s apart", 0.4),
            ("1 s apart", 1),
        ):
            page.evaluate("waits.length = 0")
            for count in range(1, number + 1):
                if pause is None or count == 1:
                    page.wait_for_selector("#facts:not(:empty)")
                time.sleep(pause or 0.3)
                x, y = random.uniform(0.35, 0.65, 2)
                page.mouse.click(box["x"] + x * box["width"], box["y"] + y * box["height"])
                time.sleep(0.3)  # Polling would take a core from the click.
                while page.evaluate("waits.length") < count:
                    time.sleep(0.1)
            waits = page.evaluate("waits")
            row(name, figure(float(np.median(waits))), figure(max(waits)))


def main() -> None:
    """Prints a table for each."""
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("data", type=Path)
    add("--only", choices=("requests", "clicks"))
    add("--model", default="glance_fine")
    add("--size", choices=SIZES, default="400 px", help="of the photos in requests")
    add("--photos", type=int, default=24)
    add("--clicks", type=int, default=6, help="of each kind")
    chosen = parser.parse_args()
    model = f"--model={chosen.model}"
    with tempfile.TemporaryDirectory() as scratch, running("serve", model) as server:
        material = Material(chosen.data, Path(scratch))
        if chosen.only != "clicks":
            _requests(server, material, chosen.size, chosen.photos, model)
        if chosen.only != "requests":
            _clicks(server, material, chosen.clicks)


if __name__ == "__main__":
    main()
