"""Reads a request's fields with a command's own parser, and describes them for OpenAPI."""

import argparse
import dataclasses
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from starlette.requests import Request

from sos_tf.core.errors import UsageError
from sos_tf.jobs.corrections import MAX_CLICKS

Fields = Sequence[tuple[str, str | bytes]]  # A file is bytes.
_YES, _NO = ("true", "yes", "on", "1"), ("false", "no", "off", "0")
_MOST_FILES, _LONGEST_TEXT = 3, 10_000
_FILE = {"type": "string", "format": "binary"}


async def read_fields(request: Request) -> Fields:
    """Those of the query and of the form, less the empty ones that a browser sends."""
    limits = {"max_files": _MOST_FILES, "max_part_size": _LONGEST_TEXT}
    fields: list[tuple[str, str | bytes]] = [*request.query_params.multi_items()]
    async with request.form(max_fields=2 * MAX_CLICKS, **limits) as form:
        for name, value in form.multi_items():
            if isinstance(value, str):
                fields.append((name, value))
            elif value.filename or value.size:
                fields.append((name, await value.read()))
    return [(name, value) for name, value in fields if value != ""]


def is_yes(name: str, text: str | bytes) -> bool:
    """The value of a flag."""
    if text.lower() not in _YES + _NO:
        raise UsageError(f"{name} must be true or false.")
    return text.lower() in _YES


@dataclasses.dataclass(frozen=True)
class Form:
    """Some of a command's options, as the fields of a request.

    Attributes:
        parser: The command's.
        fixed: Stand-ins for its paths, which no request gives.
        names: The options that are taken as text. None of them may be read as a path.
        files: The fields that are taken as files, with what each is for.
        purposes: What to say of an option in place of the command's help.
    """

    parser: argparse.ArgumentParser
    fixed: Sequence[str]
    names: Sequence[str]
    files: Mapping[str, str]
    purposes: Mapping[str, str] = dataclasses.field(default_factory=dict)

    def __post_init__(self) -> None:
        self.parser.exit_on_error = False

    @property
    def _actions(self) -> dict[str, argparse.Action]:
        return {x.dest: x for x in self.parser._actions if x.dest in self.names}

    def parse(self, fields: Iterable[tuple[str, str | bytes]]) -> argparse.Namespace:
        """The command's options, with each file's bytes under its name.

        Raises:
            UsageError: A field is unknown or wrong, or the photo is missing.
        """
        arguments, files, actions = [*self.fixed], {}, self._actions
        for name, value in fields:
            if name not in (known := [*self.files, *self.names]):
                raise UsageError(f"There is no {name!r}, only {', '.join(dict.fromkeys(known))}.")
            if name not in (self.files if isinstance(value, bytes) else actions):
                kind = "text" if name in actions else "a file, as in curl -F file=@photo.jpg"
                raise UsageError(f"Send {name} as {kind}.")
            if isinstance(value, str):
                arguments += _arguments(actions[name], value)
            elif name in files:
                raise UsageError(f"Send one {name} in each request.")
            else:
                files[name] = value
        if "file" in self.files and "file" not in files:
            raise UsageError("Send the photo as a multipart file, as in curl -F file=@photo.jpg.")
        try:
            chosen = self.parser.parse_args(arguments)
        except argparse.ArgumentError as error:
            raise UsageError(f"{error}.".removeprefix("argument ").replace("--", "")) from None
        return argparse.Namespace(**vars(chosen) | files)

    @property
    def schemas(self) -> dict[str, Any]:
        """Each field's, for OpenAPI."""
        fields: dict[str, Any] = {x: _FILE | {"description": self.files[x]} for x in self.files}
        for name, action in self._actions.items():
            purpose = self.purposes.get(name) or str(action.help).replace("%%", "%")
            shape = f"{action.metavar}: " if action.metavar else ""
            schema = {"anyOf": [_schema(action), _FILE]} if name in self.files else _schema(action)
            fields[name] = schema | {"description": shape + purpose.replace("--", "")}
        return fields


def described(forms: Iterable[Form], media_types: Iterable[str]) -> dict[str, Any]:
    """The `openapi_extra` of a route that takes these forms' fields."""
    fields = {name: schema for form in forms for name, schema in form.schemas.items()}
    body = {"type": "object", "required": ["file"], "properties": fields}
    return {
        "requestBody": {"required": True, "content": {"multipart/form-data": {"schema": body}}},
        "responses": {
            "200": {"description": "The result.", "content": {x: {} for x in media_types}},
            "4XX": {"description": "JSON, whose `detail` names the cause."},
            "503": {"description": "The queue is full. Wait for `Retry-After` seconds."},
        },
    }


def _arguments(action: argparse.Action, text: str) -> list[str]:
    if action.nargs == 0:
        return [f"--{action.dest}"] * is_yes(action.dest, text)
    if action.nargs == "?" and text.lower() in ("true", "false"):  # A bare --trim has no margin.
        return [f"--{action.dest}=0"] * is_yes(action.dest, text)
    return [f"--{action.dest}={text}"]


def _schema(action: argparse.Action) -> dict[str, Any]:
    if action.nargs == 0:
        return {"type": "boolean"}
    if action.dest in ("keep", "drop"):
        return {"type": "array", "items": {"type": "string"}}
    return {"type": "string"} | ({"enum": list(action.choices)} if action.choices else {})
