"""task.toml."""

import json
import re
import tomllib
from dataclasses import fields
from pathlib import Path
from typing import Any

from hdm_desktop.domain.errors import HdmError
from hdm_desktop.domain.task import Task
from hdm_desktop.domain.words import fold, listing
from hdm_desktop.exchange.text import read_text, write_text
from hdm_desktop.resources import RESOURCES

MAX_BYTES = 2**20
_DECIMAL_COMMA = re.compile(
    r'^(\s*(?:alpha|audit|settle|budget)\s*=\s*"?\d+),(\d+)', re.IGNORECASE | re.MULTILINE
)
_CHOICES = ("kind", "sets", "routing")


def presets() -> dict[str, Path]:
    return {path.stem: path for path in sorted((RESOURCES / "tasks").glob("*.toml"), reverse=True)}


def read_task(path: Path) -> Task:
    try:
        typed = tomllib.loads(_DECIMAL_COMMA.sub(r"\1.\2", read_text(path, MAX_BYTES)))
        return _task({fold(key): value for key, value in typed.items()})
    except tomllib.TOMLDecodeError as error:
        raise HdmError(f"{path} is not valid TOML: {error}.") from error
    except RecursionError:
        raise HdmError(f"{path} is nested too deeply. A task needs nothing deeper than a list.") from None
    except HdmError as error:
        raise HdmError(f"{path}: {error}") from error


def write_task(path: Path, task: Task) -> None:
    # JSON's strings, numbers and lists are also TOML's.
    lines = [
        f"{key} = {json.dumps(v, ensure_ascii=False)}\n" for key, v in vars(task).items() if v is not None
    ]
    write_text(path, "".join(lines))


def _task(values: dict[str, Any]) -> Task:
    from pydantic import TypeAdapter, ValidationError  # slow to import

    known = [field.name for field in fields(Task)]
    if unknown := [key for key in values if key not in known]:
        raise HdmError(f"Unknown setting {listing(unknown)}. The settings are {listing(known, most=20)}.")
    for key, value in values.items():
        if key in _CHOICES and isinstance(value, str):
            values[key] = fold(value).replace("_", "-").replace(" ", "-")
        elif isinstance(value, list):
            values[key] = [item.strip() if isinstance(item, str) else item for item in value]
    try:
        return TypeAdapter(Task).validate_python(values)
    except ValidationError as error:
        raise HdmError(f"{error.errors()[0]['loc'][0]}: {error.errors()[0]['msg']}.") from error
