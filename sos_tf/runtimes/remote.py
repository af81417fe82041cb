"""A client of TF Serving's REST API."""

import base64
import http.client
import io
import json
import re
import urllib.error
import urllib.request
from typing import Any

import numpy as np
from PIL import Image

from sos_tf.core.errors import SosError, UsageError
from sos_tf.core.outputs import LEVELS_A_LOGIT, MAX_BOXES, ModelInfo
from sos_tf.images import encode
from sos_tf.runtimes.base import Arrays

_MAX_TIMEOUT = 2_000_000  # Seconds. Sockets count milliseconds in 32 bits.
_URL = re.compile(
    r"(https?://[^/]+.*/v1/models/[^/:]+(?:/(?:versions|labels)/[^/:]+)?)(:predict|/)?"
)


class ServerError(SosError):
    """The server cannot be reached, or answered with an error."""


def decode_reply(row: dict[str, Any], info: ModelInfo) -> Arrays:
    """The network's outputs from one row of the `details` signature."""
    if not row["ok"]:
        raise ServerError("The served model refused the image; its --max_pixels may be too low.")

    def levels(name: str) -> np.ndarray:
        return np.asarray(Image.open(io.BytesIO(row[f"{name}_png_bytes"])))

    row = row | {x: levels(x) / 255 for x in ("saliency", "head_map") if x in info.outputs}
    if "object_logits" in info.outputs:
        logits = levels("object_logits") / LEVELS_A_LOGIT
        row = row | {"object_logits": logits.reshape(len(logits), -1, MAX_BOXES)}
    return {name: np.asarray(row[name], np.float32) for name in info.outputs}


class RemoteRuntime:
    """Sends each photo already resized, so requests are small and every format works."""

    def __init__(self, url: str, timeout: float) -> None:
        if not (match := _URL.fullmatch(url)):
            raise UsageError(f"{url} is not like http://HOST:8501/v1/models/NAME.")
        self._url, self._timeout = f"{match[1]}:predict", min(timeout, _MAX_TIMEOUT)
        self.info = ModelInfo.from_json(self._ask(b"")["info"])

    def __call__(self, pixels: np.ndarray, threads: int) -> Arrays:
        png = encode(Image.fromarray(pixels), "PNG", compress_level=1)
        return decode_reply(self._ask(png), self.info)

    def _ask(self, image: bytes) -> dict[str, Any]:
        instance = {"b64": base64.b64encode(image).decode()}
        body = json.dumps({"signature_name": "details", "instances": [instance]}).encode()
        request = urllib.request.Request(self._url, body, {"Content-Type": "application/json"})
        try:
            with urllib.request.urlopen(request, timeout=self._timeout) as reply:
                return dict(json.load(reply, object_hook=_unwrap)["predictions"][0])
        except urllib.error.HTTPError as error:
            text = " ".join(error.read(2000).decode(errors="replace").split())
            raise ServerError(f"{self._url} answered {error.code}: {text}") from error
        except (OSError, http.client.HTTPException) as error:
            cause = getattr(error, "reason", error)
            raise ServerError(f"No answer from {self._url}: {cause}") from error
        except (ValueError, LookupError, TypeError) as error:
            raise ServerError(f"{self._url} does not answer as TF Serving does.") from error


def _unwrap(fields: dict[str, Any]) -> Any:
    return base64.b64decode(fields["b64"]) if fields.keys() == {"b64"} else fields
