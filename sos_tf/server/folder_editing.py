"""The page's work on the photos of `sos-tf edit`, which are read and saved here."""

import argparse
import dataclasses
import threading
import urllib.parse
from typing import Any

from fastapi import APIRouter, HTTPException, Request, Response

from sos_tf.core.errors import ImageError, UsageError
from sos_tf.jobs.cutouts import Cutter
from sos_tf.server.editing import Editing
from sos_tf.server.folder import Edit, Folder
from sos_tf.server.forms import Fields, is_yes
from sos_tf.server.replies import as_json, as_picture
from sos_tf.server.service import Service
from sos_tf.server.sessions import Session

_MOST_NEWS = 200  # Photos in one answer.


class FolderEditing(Editing):
    """A photo's key is its number."""

    def __init__(self, service: Service, folder: Folder) -> None:
        super().__init__(service)
        self._folder, self._surveying = folder, threading.Lock()
        self._numbers = {str(number): number for number in range(len(folder.photos))}
        self._surveyed: dict[int, dict[str, Any]] = {}
        self._actions |= {"facts": self._facts, "save": self._save}

    def settings(self) -> dict[str, Any]:
        """With the photos, and the command line's style."""
        folder, cutter = self._folder, self._folder.cutter
        behind = "picture" if cutter.background.path else cutter.background.key or "transparent"
        if isinstance(behind, tuple):
            behind = f"#{bytes(behind[:3] if behind[3] == 255 else behind).hex()}"
        style = dataclasses.asdict(cutter.layout) | {"background": behind}
        names = (folder.name(photo, folder.source) for photo in folder.photos)
        return super().settings() | {
            "photos": [{"id": number, "name": name} for number, name in enumerate(names)],
            "style": style | {"format": (cutter.suffix or ".png")[1:]},
        }

    def _number(self, key: str) -> int:
        if key not in self._numbers:
            raise HTTPException(404, "The folder has no such photo.")
        return self._numbers[key]

    def session(self, key: str) -> Session:
        """One that is forgotten is read again."""
        if session := self.sessions.get(key):
            return session
        return self.sessions.add(key, self.opened(self._folder.read(self._number(key))))

    def cutter(self, chosen: argparse.Namespace) -> Cutter:
        """With the command line's picture, unless the page gives a background."""
        cutter, own = super().cutter(chosen), self._folder.cutter
        background = own.background if chosen.background is None else cutter.background
        return dataclasses.replace(cutter, background=background, keep_metadata=own.keep_metadata)

    def _listed(self, number: int, session: Session) -> dict[str, Any]:
        saved = self._folder.saved(number)
        facts = session.facts(saved.steps if saved else ())
        self._surveyed[number] = facts | {"id": number, "corrected": bool(saved)}
        return self._surveyed[number]

    def _facts(self, key: str, _: Fields) -> Response:
        number = self._number(key)
        facts, saved = self._listed(number, self.session(key)), self._folder.saved(number)
        steps = list(map(str, saved.steps)) if saved else []
        return as_json(facts | {"steps": steps, "saved": saved and self._folder.name(saved.path)})

    def _save(self, key: str, fields: Fields) -> Response:
        number, given = self._number(key), dict(fields)
        edit = Edit(self.steps(fields), str(given.get("seen", "")))
        overwrite = is_yes("overwrite", given.get("overwrite", "false"))
        file, cutter = self.result(key, fields)
        try:
            path = self._folder.save(number, file, cutter, edit, overwrite)
        except OSError as error:
            raise HTTPException(507, f"{error.strerror}.") from error
        self._listed(number, self.session(key))
        return as_picture(file, {"X-Saved": urllib.parse.quote(self._folder.name(path))})

    def _survey(self, start: int) -> Response:
        """The photos from `start` on that are known. If that is none, it is looked at now."""
        with self._surveying:
            if start not in self._surveyed:
                try:
                    self._listed(start, self.opened(self._folder.read(start)))
                except (ImageError, UsageError) as error:
                    self._surveyed[start] = {"id": start, "error": f"Cannot be read: {error}."}
        end = next(n for n in range(start, len(self._numbers) + 1) if n not in self._surveyed)
        return as_json([self._surveyed[n] for n in range(start, min(end, start + _MOST_NEWS))])

    def router(self) -> APIRouter:
        """With the route by which the page works through the folder, when its user pauses."""
        routes = super().router()

        @routes.post("/folder/{key}")
        async def survey(request: Request, key: str) -> Response:
            return await self.service.workers.run(request, lambda: self._survey(self._number(key)))

        return routes
