"""sos-tf serve"""

import argparse
import ipaddress
import os
import re
from typing import TYPE_CHECKING

from sos_tf.cli import crop, cutout, options, predict
from sos_tf.cli.terminal import complain
from sos_tf.core.extras import need_extra

if TYPE_CHECKING:
    import socket

    from sos_tf.model import Model
    from sos_tf.server.service import Service

LOOPBACK = "127.0.0.1"
MAX_UPLOAD, QUEUE = 64, 32
_MAX_PIXELS = 65_000_000  # A 64 MP phone photo. Each worker may hold one.
_MAX_WORKERS = 8


def port(text: str) -> int:
    """A TCP port, where 0 stands for any free one."""
    if not re.fullmatch(r"[0-9]{1,5}", text) or int(text) > 65535:
        raise argparse.ArgumentTypeError(f"{text!r} is not a port from 0 to 65535")
    return int(text)


def _origin(text: str) -> str:
    """As a browser sends it: in lower case, with no path and no default port."""
    match = re.fullmatch(r"([a-z][a-z+.-]*)://([\w.-]+|\[[\da-f:]+\])(:\d+)?/?", text.lower())
    if not match:
        raise argparse.ArgumentTypeError(f"{text!r} is not like https://shop.example")
    is_default = (match[1], match[3]) in (("http", ":80"), ("https", ":443"))
    return f"{match[1]}://{match[2]}{'' if is_default else match[3] or ''}"


def _host_name(text: str) -> str:
    if not re.fullmatch(r"[\w.-]+", text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a name like cutouts.example")
    return text.lower()


def _token(text: str) -> str:
    if not re.fullmatch(r"[!-~]+", text):
        raise argparse.ArgumentTypeError("a token is ASCII, not empty, and has no spaces")
    return text


def _parse(arguments: list[str]) -> argparse.Namespace:
    parser = options.parser_for("serve")
    add = parser.add_argument
    add("--host", type=str.strip, default=LOOPBACK, help=f"where to listen (default: {LOOPBACK})")
    add("--port", type=port, default=7000, help="default: 7000; 0 takes a free one")
    add(
        "--token",
        type=_token,
        default=os.environ.get("SOS_TF_TOKEN"),
        help="callers must send it as a bearer token (default: $SOS_TF_TOKEN)",
    )
    for name, kind, purpose in (
        ("origin", _origin, "a site whose pages may call the API, as in https://shop.example"),
        ("host", _host_name, "a name that the server is reached by, beside its addresses"),
    ):
        add(f"--allow_{name}", type=kind, action="append", default=[], help=purpose)
    add(
        "--max_upload",
        type=options.positive,
        default=MAX_UPLOAD,
        metavar="MB",
        help=f"refuse larger requests (default: {MAX_UPLOAD})",
    )
    add(
        "--queue",
        type=options.positive,
        default=QUEUE,
        help=f"requests that may wait for a worker (default: {QUEUE})",
    )
    options.add_model_options(parser, "that of each command", _MAX_PIXELS)
    chosen = parser.parse_args(arguments)
    if not chosen.host:
        parser.error("--host is empty; to listen on every address, write 0.0.0.0")
    return chosen


def need_server(command: str) -> None:
    """Names the extra if it is missing."""
    for module in ("fastapi", "uvicorn", "python_multipart"):
        need_extra("serve", module, f"sos-tf {command}")


def new_service(chosen: argparse.Namespace, loaded: Model | None = None) -> Service:
    """With the model for cut-outs ready, so that a wrong --model is named at once."""
    from sos_tf.images import MAX_PIXELS
    from sos_tf.runtimes.base import default_threads
    from sos_tf.server.limits import Limits
    from sos_tf.server.service import Service
    from sos_tf.server.workers import Workers

    def load(names: tuple[str, ...]) -> Model:
        if loaded and list(names) == options.model_names(chosen):
            return loaded
        return options.load_model(argparse.Namespace(**vars(chosen) | {"model": names}))

    workers = min(chosen.threads or default_threads(), _MAX_WORKERS)
    pixels = chosen.max_pixels or MAX_PIXELS
    limits = Limits(chosen.max_upload * 10**6, workers + chosen.queue, pixels)
    commands = {"cutout": cutout, "crop": crop, "predict": predict}
    parsers = {name: command.new_parser() for name, command in commands.items()}
    service = Service(parsers, load, tuple(chosen.model), limits, Workers(workers))
    service.model("cutout")
    return service


def address_of(listener: socket.socket) -> str:
    """At which a browser on this machine reaches the server."""
    host, number, *_ = listener.getsockname()
    host = "localhost" if ipaddress.ip_address(host).is_unspecified else host
    return f"http://{f'[{host}]' if ':' in host else host}:{number}/"


def run(arguments: list[str]) -> int:
    """Prints its address, and serves until it is stopped."""
    chosen = _parse(arguments)
    need_server("serve")
    from sos_tf.server import app
    from sos_tf.server.editing import Editing
    from sos_tf.server.guard import Access

    hosts = chosen.host.lower(), *chosen.allow_host
    access = Access(hosts, tuple(chosen.allow_origin), chosen.token)
    with app.listen(chosen.host, chosen.port) as listener:
        if not (chosen.token or ipaddress.ip_address(listener.getsockname()[0]).is_loopback):
            complain("Anyone who can reach this port can use it. --token would guard it.")
        editing = Editing(new_service(chosen))
        app.serve(editing, access, listener, lambda: print(address_of(listener), flush=True))
    return 0
