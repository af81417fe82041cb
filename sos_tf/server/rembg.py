"""/api/remove: the call that clients of `rembg s` make."""

import argparse
import re

from fastapi import APIRouter, HTTPException, Response

from sos_tf.saving.encoding import encoded
from sos_tf.server.forms import Fields, Form, described
from sos_tf.server.replies import as_picture
from sos_tf.server.service import Service

# Its models that find the subject. Those that parse clothes or take prompts do another job.
_ITS_MODELS = re.compile(
    r"(u2net(?!_cloth)|isnet|birefnet|bria|ben|dis_|silueta|withoutbg|atlascloud)[\w.-]*"
)
_IGNORED = "a", "af", "ab", "ae", "ppm", "dc", "vm", "extras"
_NO_URLS = "This server fetches nothing. POST the photo as a multipart file in place of a url."


def _colour(text: str) -> tuple[int, ...]:
    if not re.fullmatch(r"\s*\d{1,3}\s*(,\s*\d{1,3}\s*){2,3}", text, re.ASCII):
        raise argparse.ArgumentTypeError(f"{text!r} is not like 255,255,255 or 255,255,255,255")
    return tuple(map(int, text.split(",")))


def _form() -> Form:
    parser = argparse.ArgumentParser()
    add = parser.add_argument
    add("--om", action="store_true", help="only the mask, as grey levels")
    add("--bgc", type=_colour, metavar="R,G,B[,A]", help="the background's levels, from 0 to 255")
    add("--model", help="a bundled model's name; rembg's names stand for the default")
    for name in _IGNORED:
        add(f"--{name}", help="accepted, and has no effect")
    return Form(parser, [], ["om", "bgc", "model", *_IGNORED], {"file": "the photo"})


def router(service: Service) -> APIRouter:
    """The route, and the refusal of its form that fetches."""
    routes, form = APIRouter(), _form()

    def remove(fields: Fields) -> Response:
        """Takes rembg's call, and answers with a PNG of the photo's size."""
        if any(name == "url" for name, _ in fields):
            raise HTTPException(400, _NO_URLS)
        chosen = form.parse(x for x in fields if x[0] in form.schemas)  # It ignores others too.
        is_default = chosen.model is None or _ITS_MODELS.fullmatch(chosen.model)
        model = service.model("cutout", [] if is_default else [chosen.model])
        prediction = service.predict(model, chosen.file)
        if chosen.om:
            image = prediction.cutout().getchannel("A")
        else:
            image = prediction.cutout(chosen.bgc).convert("RGBA")
        return as_picture(encoded([image], ".png", prediction.photo))

    @routes.get("/api/remove", include_in_schema=False)
    async def remove_by_url() -> None:
        raise HTTPException(400, _NO_URLS)

    service.post(routes, "/api/remove", remove, described([form], ["image/png"]))
    return routes
