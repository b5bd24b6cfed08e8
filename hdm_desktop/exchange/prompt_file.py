"""prompts.toml: the built-in prompts, and a project's changes to them."""

import tomllib
from dataclasses import dataclass
from pathlib import Path

from hdm_desktop.domain.errors import HdmError
from hdm_desktop.exchange.text import read_text
from hdm_desktop.resources import RESOURCES

NAME, MAX_BYTES, MOST_TOKENS = "prompts.toml", 2**16, 1024
BUILT_IN = RESOURCES / "prompts" / NAME


@dataclass(frozen=True)
class Prompts:
    in_favour: str
    against: str
    most_tokens: int
    present: str
    absent: str


def fill(template: str, subject: str, label: str) -> str:
    return label.join(part.replace("{subject}", subject) for part in template.split("{label}"))


def prompt_text(folder: Path) -> str:
    return read_text(folder / NAME if (folder / NAME).exists() else BUILT_IN, MAX_BYTES)


def parse_prompts(text: str) -> Prompts:
    """Whatever the text leaves out stays as built in."""
    built_in = tomllib.loads(BUILT_IN.read_text("utf-8"))
    try:
        values = built_in | tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise HdmError(f"{NAME} is not valid TOML: {error}.") from error
    for key, value in values.items():
        if key not in built_in:
            raise HdmError(f"{NAME}: {key} is not one of {', '.join(built_in)}.")
        if key == "most_tokens" and value not in range(1, MOST_TOKENS + 1):
            raise HdmError(f"{NAME}: most_tokens is a whole number from 1 to {MOST_TOKENS}.")
        if key != "most_tokens" and not (isinstance(value, str) and "{label}" in value):
            raise HdmError(f"{NAME}: {key} must hold {{label}}.")
    return Prompts(in_favour=values.pop("for"), **values)
