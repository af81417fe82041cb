"""Asks TF Serving over REST, with the standard library alone.

python rest_client.py PHOTO [http://localhost:8501/v1/models/sos] [CUTOUT.png]
"""

import base64
import json
import sys
import urllib.request
from pathlib import Path


def main(photo: str, url: str = "http://localhost:8501/v1/models/sos", cutout: str = "") -> None:
    """Prints the answer, with each PNG's size in its place. `cutout` names a new file for that."""
    instance = {"b64": base64.b64encode(Path(photo).read_bytes()).decode()}
    signature = "cutout" if cutout else "serving_default"
    body = json.dumps({"signature_name": signature, "instances": [instance]}).encode()
    with urllib.request.urlopen(f"{url}:predict", body, timeout=60) as reply:
        answer = json.load(reply)["predictions"][0]
    files = {k: base64.b64decode(x["b64"]) for k, x in answer.items() if k.endswith("_bytes")}
    print(json.dumps(answer | {name: len(content) for name, content in files.items()}))
    if cutout:
        if not answer["ok"]:
            sys.exit(f"{photo} is unreadable, or has no subject.")
        with Path(cutout).open("xb") as file:
            file.write(files["cutout_png_bytes"])


if __name__ == "__main__":
    main(*sys.argv[1:])
