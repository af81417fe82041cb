"""Bounds on how many requests are held, how large they are and how slowly they may travel."""

import asyncio
import dataclasses

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from sos_tf.server.replies import refusal

_FIELDS = 1 << 16  # Bytes for what a form holds beside its files.
_SLOWEST = 20_000  # Bytes a second.
_PIECE = 1 << 18


@dataclasses.dataclass(frozen=True)
class Limits:
    """What one server takes on.

    Attributes:
        upload: The bytes of a request's files.
        places: The requests that may be arriving, waiting, at work or leaving at once.
        pixels: Of a photo or a result, with all its frames.
        frames: Of an animation, since each costs a pass of the model however small it is.
        patience: The seconds by which a client may fall behind the slowest rate.
    """

    upload: int
    places: int
    pixels: int
    frames: int = 300
    patience: float = 30


class Admission:
    """Gives each POST a place or a 503, before its body is read."""

    def __init__(self, app: ASGIApp, limits: Limits) -> None:
        self._app, self._limits, self._taken = app, limits, 0
        self._too_large = f"The upload is over the limit of {limits.upload / 1e6:g} MB."

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["method"] != "POST":
            await self._app(scope, receive, send)
        elif int(Headers(scope=scope).get("content-length", 0)) > self._limits.upload + _FIELDS:
            await refusal(413, self._too_large)(scope, receive, send)
        elif self._taken >= self._limits.places:
            await refusal(503, "The queue is full. Try again shortly.")(scope, receive, send)
        else:
            self._taken += 1
            try:
                await self._app(scope, self._receiver(receive), self._sender(send))
            finally:
                self._taken -= 1

    def _receiver(self, receive: Receive) -> Receive:
        """It counts, as a chunked body states no length."""
        start, size, is_whole = asyncio.get_running_loop().time(), 0, False

        async def receiving() -> Message:
            nonlocal size, is_whole
            if is_whole:
                return await receive()
            try:
                async with asyncio.timeout_at(start + self._limits.patience + size / _SLOWEST):
                    message = await receive()
            except TimeoutError:
                raise HTTPException(408, "The upload stalled.", {"Connection": "close"}) from None
            size, is_whole = size + len(message.get("body", b"")), not message.get("more_body")
            if size > self._limits.upload + _FIELDS:
                raise HTTPException(413, self._too_large)
            return message

        return receiving

    def _sender(self, send: Send) -> Send:
        """In pieces, so that a result keeps its place for as long as it is in memory."""

        async def sending(message: Message) -> None:
            body = message.get("body", b"")
            if len(body) <= _PIECE:
                return await send(message)
            async with asyncio.timeout(self._limits.patience + len(body) / _SLOWEST):
                for start in range(0, len(body), _PIECE):
                    await send({**message, "body": body[start : start + _PIECE], "more_body": True})
                return await send({**message, "body": b""})

        return sending
