"""Asks TF Serving over REST, with the standard library alone.

python rest_client.py PHOTO [http://localhost:8501/v1/models/sos]
"""

import base64
import json
import sys
import urllib.request
from pathlib import Path


def main(photo: str, url: str = "http://localhost:8501/v1/models/sos") -> None:
    """Prints the answer, with the size of the map's PNG in place of the map."""
    instance = {"b64": base64.b64encode(Path(photo).read_bytes()).decode()}
    body = json.dumps({"instances": [instance]}).encode()
    with urllib.request.urlopen(f"{url}:predict", body, timeout=60) as reply:
        answer = json.load(reply)["predictions"][0]
    if "saliency_png_bytes" in answer:
        answer["saliency_png_bytes"] = len(base64.b64decode(answer["saliency_png_bytes"]["b64"]))
    print(json.dumps(answer))


if __name__ == "__main__":
    main(*sys.argv[1:])
