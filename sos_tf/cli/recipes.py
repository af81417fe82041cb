"""Reads a recipe from absl flags and flagfiles."""

import argparse
import dataclasses
import importlib.resources
import re
from pathlib import Path
from typing import Any

from absl import flags

from sos_tf.core import files
from sos_tf.core.errors import UsageError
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


def _flagfile(name: str, beside: Path = Path()) -> Path:
    """The file in that folder or the working one, or else the installed recipe of that name."""
    installed = _CONFIGS / (re.sub(r"^configs/|\.flags$", "", name) + ".flags")
    for file in (beside / files.expanded(name), files.expanded(name), installed):
        if file.is_file():
            return file
    raise UsageError(f"{name} is neither a file nor a recipe ({', '.join(_installed())}).")


def _split(arguments: list[str]) -> tuple[argparse.Namespace, list[str]]:
    """What was given as --flagfile and --help, and the other arguments, which are absl's."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--flagfile", "-flagfile", action="append", default=[])
    parser.add_argument("--help", "-h", action="store_true")
    return parser.parse_known_args(arguments)


def _flags_in(file: Path, within: tuple[Path, ...] = ()) -> list[str]:
    """A flagfile's flags, after those of the files that it includes.

    absl opens an included file from the working directory, where an installed recipe is not.
    """
    if file.resolve() in within:
        raise UsageError(f"{file} includes itself.")
    lines = [line.strip() for line in file.read_text("utf-8-sig", "replace").splitlines()]
    named, own = _split([line for line in lines if line and not line.startswith(("#", "//"))])
    included = [_flagfile(name, file.parent) for name in named.flagfile]
    return [flag for each in included for flag in _flags_in(each, (*within, file.resolve()))] + own


def parse_recipe(arguments: list[str], usage: str, values: flags.FlagValues) -> Recipe:
    """Parses the recipe's flags, beside any that `values` already defines. --help exits."""
    fields = dataclasses.fields(Recipe)
    for field in fields:
        choices = ", ".join(filter(None, field.metadata["choices"]))
        help = field.metadata["help"] + (f" One of: {choices}." if choices else "")
        _DEFINERS[type(field.default)](
            field.name, field.default, help, flag_values=values, module_name="recipe"
        )  # type: ignore[operator]
    named, own = _split(arguments)
    if named.help:
        print(f"usage: {usage}\n\nrecipes: {', '.join(_installed())}\n")
        print(values.get_help(include_special_flags=False))
        raise SystemExit(0)
    flagfiles = [_flagfile(name) for name in named.flagfile]
    from_files = [flag for file in flagfiles for flag in _flags_in(file)]
    try:
        stray = values(["sos-tf", *from_files, *own])[1:]  # The last value wins.
    except flags.Error as error:
        raise UsageError(str(error)) from None
    if stray:
        raise UsageError(f"{stray[0]!r} is not a flag. Write --NAME=VALUE.")
    chosen: dict[str, Any] = {field.name: values[field.name].value for field in fields}
    for flag in ("workdir", "weights", "init", "exclude"):
        chosen[flag] = (
            str(files.expanded(chosen[flag])) if chosen[flag][:1] == "~" else chosen[flag]
        )
    for flag in ("dataset", "masks", "backgrounds", "boxes", "unlabelled"):
        if chosen[flag].startswith("~"):
            files.expanded(chosen[flag])  # An unknown user fails here, before any work.
    name = flagfiles[-1].stem if flagfiles else chosen["model"]
    chosen["workdir"] = chosen["workdir"] or f"runs/{name}"
    return Recipe(**chosen)
