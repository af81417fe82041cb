"""Who may call: no other site's page unless it is named, and with a token only its holders."""

import dataclasses
import ipaddress
import re
import secrets

from starlette.datastructures import Headers, MutableHeaders
from starlette.middleware.cors import CORSMiddleware
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from sos_tf.server.replies import refusal

_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' blob: data:; "
    "base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


@dataclasses.dataclass(frozen=True)
class Access:
    """Who is let in.

    Attributes:
        hosts: The server's names, beside localhost and its addresses.
        origins: The sites whose pages may call /api/.
        token: If given, every POST must bring it. A GET shows nothing of anyone's photos.
    """

    hosts: tuple[str, ...] = ()
    origins: tuple[str, ...] = ()
    token: str | None = None

    def knows(self, host: str) -> bool:
        """Another site can point a name of its own at this machine, but it owns no address here."""
        name = re.sub(r":\d*$", "", host).strip("[]").removesuffix(".")
        try:
            return bool(name in ("localhost", *self.hosts) or ipaddress.ip_address(name))
        except ValueError:
            return False


class Guard:
    """Refuses a request from its headers."""

    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app, self._access = app, access
        self._with_cors = CORSMiddleware(
            self._guarded,
            access.origins,
            allow_methods=["POST"],
            allow_headers=["Authorization"],
            allow_private_network=True,
            expose_headers=["Retry-After", "X-Quality"],
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def sending(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        await (self._with_cors if _is_api(scope) else self._guarded)(scope, receive, sending)

    async def _guarded(self, scope: Scope, receive: Receive, send: Send) -> None:
        await (self._refusal(scope) or self._app)(scope, receive, send)

    def _refusal(self, scope: Scope) -> Response | None:
        headers, access = Headers(scope=scope), self._access
        host, origin = headers.get("host", "localhost").lower(), headers.get("origin")
        if not access.knows(host):
            return refusal(403, f"This server is not called {host!r}. See --allow_host.")
        named = access.origins if _is_api(scope) else ()
        if origin not in (None, f"http://{host}", f"https://{host}", *named):
            return refusal(403, f"Pages of {origin!r} may not call this. See --allow_origin.")
        if access.token and scope["method"] not in ("GET", "HEAD"):
            scheme, _, given = headers.get("authorization", "").partition(" ")
            is_right = secrets.compare_digest(given.encode(), access.token.encode())
            if scheme.lower() != "bearer" or not is_right:
                detail = "Send the server's token, as in Authorization: Bearer TOKEN."
                return refusal(401, detail, {"WWW-Authenticate": "Bearer"})
        return None


def _is_api(scope: Scope) -> bool:
    return str(scope["path"]).startswith("/api/")
