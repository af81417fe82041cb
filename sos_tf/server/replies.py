"""Pictures, archives, JSON and errors, as responses."""

import base64
import io
import json
import zipfile
from collections.abc import Mapping

from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response

from sos_tf.core.errors import ImageError, SosError, TakenError, UsageError
from sos_tf.saving.encoding import Encoded

# The first that fits. Any other error of ours is the model's, such as a TF Serving that is down.
STATUSES: dict[type[Exception], int] = {
    TakenError: 409,
    UsageError: 400,
    ImageError: 422,
    ClientDisconnect: 400,
    SosError: 503,
    MemoryError: 503,
}


def as_json(value: object, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    """In ASCII, which can also hold a file's name that is not UTF-8."""
    return Response(json.dumps(value), status, headers, "application/json")


def refusal(status: int, detail: str, headers: Mapping[str, str] | None = None) -> Response:
    """An error in the form that FastAPI's clients expect."""
    again = {"Retry-After": "1"} if status == 503 else {}
    return as_json({"detail": detail}, status, again | dict(headers or {}))


async def on_error(_: Request, error: Exception) -> Response:
    """Handles an HTTPException, or one of `STATUSES`."""
    if isinstance(error, HTTPException):
        return refusal(error.status_code, error.detail, error.headers)
    status = next(status for kind, status in STATUSES.items() if isinstance(error, kind))
    if isinstance(error, ImageError):
        return refusal(status, f"{error.cause[:1].upper()}{error.cause[1:]}.")
    return refusal(status, "Not enough memory." if isinstance(error, MemoryError) else str(error))


def _media_type(file: Encoded) -> str:
    return f"image/{file.suffix[1:].replace('jpg', 'jpeg')}"


def as_picture(file: Encoded, headers: Mapping[str, str] | None = None) -> Response:
    """The file itself."""
    return Response(file.content, headers=headers, media_type=_media_type(file))


def as_zip(files: Mapping[str, Encoded], headers: Mapping[str, str] | None = None) -> Response:
    """An archive of files, each under its stem."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for stem, file in files.items():
            archive.writestr(stem + file.suffix, file.content)
    return Response(buffer.getvalue(), headers=headers, media_type="application/zip")


def data_url(file: Encoded) -> str:
    """A picture for JSON, which an <img> can show as it is."""
    return f"data:{_media_type(file)};base64,{base64.b64encode(file.content).decode()}"
