"""Puts the routes and their guards together, and runs them."""

import asyncio
import importlib.metadata
import signal
import socket
from collections.abc import Callable
from pathlib import Path

import uvicorn
from fastapi import FastAPI
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from sos_tf.core.errors import UsageError
from sos_tf.core.locations import EXAMPLE_PHOTOS
from sos_tf.server import api, rembg
from sos_tf.server.editing import Editing
from sos_tf.server.guard import Access, Guard
from sos_tf.server.limits import Admission
from sos_tf.server.replies import STATUSES, on_error

_PAGE = Path(__file__).with_name("page")
_LAST_REQUESTS = 120  # Seconds that they get after a signal.
_SWEEP = 30  # Seconds between looks for idle photos.


def create(editing: Editing, access: Access) -> FastAPI:
    """The API and the page."""
    app = FastAPI(
        title="sos-tf",
        version=importlib.metadata.version("sos-tf"),
        description="Cut-outs, crops and counts. Each call is a multipart form with one photo.",
        docs_url=None,  # FastAPI's own pages run scripts from another host.
        redoc_url=None,
        exception_handlers=dict.fromkeys([HTTPException, *STATUSES], on_error),
    )
    service = editing.service
    for router in (api.router(service), rembg.router(service), editing.router()):
        app.include_router(router)

    @app.get("/healthz", operation_id="healthz", name="health")
    async def health() -> dict[str, str]:
        """Answers once the model is loaded, however full the queue is."""
        return {"status": "ok"}

    @app.get("/", include_in_schema=False)
    async def page() -> FileResponse:
        return FileResponse(_PAGE / "index.html")

    @app.get("/docs", include_in_schema=False)
    async def docs() -> FileResponse:
        return FileResponse(_PAGE / "docs.html")

    app.mount("/static/examples", StaticFiles(directory=EXAMPLE_PHOTOS))
    app.mount("/static", StaticFiles(directory=_PAGE))
    if access.token:
        scheme = {"token": {"type": "http", "scheme": "bearer"}}
        app.openapi().update(components={"securitySchemes": scheme}, security=[{"token": []}])
    app.add_middleware(Admission, service.limits)
    app.add_middleware(Guard, access)
    return app


def listen(host: str, port: int) -> socket.socket:
    """Takes the port, so that a clash is known before a model is loaded."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0]
        raise UsageError(f"Cannot listen on {host}, port {port}: {cause}.") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # Connections inherit it.
    return listener


def serve(
    editing: Editing, access: Access, listener: socket.socket, on_ready: Callable[[], object]
) -> None:
    """Returns after SIGTERM, once the requests that have begun have ended."""
    config = uvicorn.Config(
        create(editing, access),
        ws="none",
        lifespan="off",
        log_level="warning",
        server_header=False,
        timeout_graceful_shutdown=_LAST_REQUESTS,
    )
    server = uvicorn.Server(config)
    # uvicorn raises the signal again when it has ended, and this makes that a clean exit.
    signal.signal(signal.SIGTERM, lambda *_: setattr(server, "should_exit", True))

    def sweep() -> None:
        editing.sessions.forget()
        asyncio.get_running_loop().call_later(_SWEEP, sweep)

    async def run() -> None:
        sweep()
        on_ready()
        await server.serve([listener])

    asyncio.run(run())
