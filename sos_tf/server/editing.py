"""/page/: what the page calls. These routes may change with it, and are no part of the API."""

import argparse
import secrets
from collections.abc import Callable
from typing import Any

from fastapi import APIRouter, HTTPException, Request, Response

from sos_tf.core.errors import UsageError
from sos_tf.jobs.corrections import MAX_CLICKS
from sos_tf.jobs.cutouts import Cutter
from sos_tf.saving.encoding import Encoded
from sos_tf.server import previews
from sos_tf.server.forms import Fields, Form, read_fields
from sos_tf.server.replies import as_json, as_picture
from sos_tf.server.service import PROMPTS, STYLE, Service
from sos_tf.server.sessions import PromptStep, Session, Sessions
from sos_tf.server.workers import Workers

Action = Callable[[str, Fields], Response]  # For the photo that has this key.


class Editing:
    """The page's work on photos that it uploads."""

    def __init__(self, service: Service) -> None:
        self.service, self.sessions = service, Sessions()
        parser, paths = service.parsers["cutout"], ["IN", "OUT"]
        self._upload_form = Form(parser, paths, [], {"file": ""})
        self._step_form = Form(parser, paths, PROMPTS, {})
        self._style_form = Form(parser, paths, STYLE, {"background": ""})
        self._clicks = Workers(2)  # A click does not wait behind the making of files.
        self._actions: dict[str, Action] = {
            "original": self._original,
            "prepare": self._prepare,
            "mask": self._mask,
            "alpha": self._alpha,
            "result": lambda key, fields: as_picture(self.result(key, fields)[0]),
            "forget": self._forget,
        }

    def settings(self) -> dict[str, Any]:
        """What the page starts from."""
        return {"max_upload": self.service.limits.upload}

    def opened(self, photo: bytes) -> Session:
        """A new session, which is not kept yet."""
        return Session(self.service.predict(self.service.model("cutout"), photo))

    def session(self, key: str) -> Session:
        """The page answers a 404 by sending the photo again."""
        if session := self.sessions.get(key):
            return session
        raise HTTPException(404, "This photo is no longer held.")

    def steps(self, fields: Fields) -> tuple[PromptStep, ...]:
        """Each field named step is an option of `cutout`, such as keep=5,6."""
        texts, steps = [str(value) for name, value in fields if name == "step"], []
        if len(texts) > MAX_CLICKS:
            raise UsageError(f"A correction may have {MAX_CLICKS} clicks at most.")
        for kind, _, numbers in (text.partition("=") for text in texts):
            option = "box" if kind == "add" else kind
            steps.append(
                PromptStep(kind, *getattr(self._step_form.parse([(option, numbers)]), option))
            )
        return tuple(steps)

    def cutter(self, chosen: argparse.Namespace) -> Cutter:
        """For the style that the page asks for."""
        return self.service.cutter(chosen)

    def result(self, key: str, fields: Fields) -> tuple[Encoded, Cutter]:
        """The finished file, and its style."""
        session = self.session(key)
        cutter = self.cutter(self._style_form.parse(x for x in fields if x[0] in STYLE))
        self.service.check_work(session.photo, cutter.size)
        return cutter.cut(session.after(self.steps(fields))).files[0], cutter

    def _upload(self, fields: Fields) -> Response:
        key, session = secrets.token_urlsafe(), self.opened(self._upload_form.parse(fields).file)
        facts = session.facts()
        self.sessions.add(key, session)
        return as_json(facts | {"id": key})

    def _original(self, key: str, _: Fields) -> Response:
        return as_picture(previews.original(self.session(key).photo))

    def _prepare(self, key: str, _: Fields) -> Response:
        self.session(key).prepare()
        return Response(status_code=204)

    def _forget(self, key: str, _: Fields) -> Response:
        self.sessions.forget(key)
        return Response(status_code=204)

    def _mask(self, key: str, fields: Fields, is_refined: bool = False) -> Response:
        prediction = self.session(key).after(self.steps(fields))
        file = previews.alpha(prediction) if is_refined else previews.sketch(prediction)
        return as_picture(file, {"X-Empty": "true"} if previews.is_empty(prediction) else None)

    def _alpha(self, key: str, fields: Fields) -> Response:
        return self._mask(key, fields, is_refined=True)

    def router(self) -> APIRouter:
        """All are POSTs, so that each needs the token and comes with its page's origin."""
        routes = APIRouter(prefix="/page", include_in_schema=False)
        self.service.post(routes, "/photos", self._upload, {})

        @routes.post("/settings")
        async def settings() -> Response:
            return as_json(self.settings())

        @routes.post("/photos/{key}/{name}")
        async def act(request: Request, key: str, name: str) -> Response:
            if name not in self._actions:
                raise HTTPException(404)
            fields, workers = await read_fields(request), self.service.workers
            if name == "save":  # A page that is being closed sends one last.
                return await workers.run_anyway(lambda: self._actions[name](key, fields))
            workers = self._clicks if name in ("mask", "forget") else workers
            return await workers.run(request, lambda: self._actions[name](key, fields))

        return routes
