"""Reads a recipe from absl flags and flagfiles."""

import dataclasses
import importlib.resources
import re
from pathlib import Path
from typing import Any

from absl import flags

from sos_tf import files
from sos_tf.errors import UsageError
from sos_tf.training.recipe import Recipe

_CONFIGS = Path(str(importlib.resources.files("sos_configs")))
_DEFINERS = {
    str: flags.DEFINE_string,
    int: flags.DEFINE_integer,
    float: flags.DEFINE_float,
    bool: flags.DEFINE_boolean,
}


def _installed() -> list[str]:
    return sorted(path.stem for path in _CONFIGS.glob("*.flags"))


def _flagfile(name: str) -> Path:
    """The file, or else the installed recipe of that name."""
    if files.expanded(name).is_file():
        return files.expanded(name)
    installed = _CONFIGS / (re.sub(r"^configs/|\.flags$", "", name) + ".flags")
    if installed.is_file():
        return installed
    raise UsageError(f"{name} is neither a file nor a recipe ({', '.join(_installed())}).")


def _expand(arguments: list[str], within: tuple[Path, ...] = ()) -> tuple[list[str], str]:
    """The flagfiles' flags followed by the others, which thus win; and the last file's name."""
    from_files, others, name = [], [], ""
    remaining = iter(arguments)
    for argument in remaining:
        flag, _, value = argument.partition("=")
        if flag not in ("--flagfile", "-flagfile"):
            others.append(argument)
            continue
        beside = within[-1].parent / value if within else None
        file = beside if beside and beside.is_file() else _flagfile(value or next(remaining, ""))
        if file.resolve() in within:
            raise UsageError(f"{file} includes itself.")
        lines = [line.strip() for line in file.read_text("utf-8-sig", "replace").splitlines()]
        own = [line for line in lines if line and not line.startswith(("#", "//"))]
        from_files += _expand(own, (*within, file.resolve()))[0]
        name = file.stem
    return from_files + others, name


def parse_recipe(arguments: list[str], usage: str, values: flags.FlagValues) -> Recipe:
    """Parses the recipe's flags, beside any that `values` already defines. --help exits."""
    fields = dataclasses.fields(Recipe)
    for field in fields:
        choices = ", ".join(filter(None, field.metadata["choices"]))
        help = field.metadata["help"] + (f" One of: {choices}." if choices else "")
        _DEFINERS[type(field.default)](field.name, field.default, help, flag_values=values)  # type: ignore[operator]
    if {"-h", "--help"} & set(arguments):
        listed = "\n".join(f"  --{f}={values[f].default}\n      {values[f].help}" for f in values)
        print(f"usage: {usage}\n\nrecipes: {', '.join(_installed())}\n\n{listed}")
        raise SystemExit(0)
    expanded, name = _expand(arguments)
    try:
        stray = values(["sos-tf", *expanded])[1:]
    except flags.Error as error:
        raise UsageError(str(error)) from None
    if stray:
        raise UsageError(f"{stray[0]!r} is not a flag. Write --NAME=VALUE.")
    chosen: dict[str, Any] = {field.name: values[field.name].value for field in fields}
    for flag in ("workdir", "weights", "init", "exclude"):
        chosen[flag] = (
            str(files.expanded(chosen[flag])) if chosen[flag][:1] == "~" else chosen[flag]
        )
    for flag in ("dataset", "masks", "backgrounds", "boxes"):
        if chosen[flag].startswith("~"):
            files.expanded(chosen[flag])  # An unknown user fails here, before any work.
    chosen["workdir"] = chosen["workdir"] or f"runs/{name or chosen['model']}"
    return Recipe(**chosen)
