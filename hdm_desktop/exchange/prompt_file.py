"""prompts.toml: the built-in prompts, and a project's changes to them."""

import tomllib
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError

from hdm_desktop.domain.errors import HdmError
from hdm_desktop.exchange.text import read_text
from hdm_desktop.resources import RESOURCES

NAME, MAX_BYTES = "prompts.toml", 2**16
BUILT_IN = RESOURCES / "prompts" / NAME


def _names_the_label(template: str) -> str:
    if "{label}" not in template:
        raise ValueError("it must hold {label}")
    return template


Template = Annotated[str, AfterValidator(_names_the_label)]


class Prompts(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    in_favour: Template = Field(alias="for")
    against: Template
    most_tokens: int = Field(ge=1, le=1024)
    present: Template
    absent: Template


def fill(template: str, subject: str, label: str) -> str:
    return label.join(part.replace("{subject}", subject) for part in template.split("{label}"))


def prompt_text(folder: Path) -> str:
    return read_text(folder / NAME if (folder / NAME).exists() else BUILT_IN, MAX_BYTES)


def parse_prompts(text: str) -> Prompts:
    """Whatever the text leaves out stays as built in."""
    try:
        return Prompts.model_validate(tomllib.loads(BUILT_IN.read_text("utf-8")) | tomllib.loads(text))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise HdmError(f"{NAME} is not valid TOML: {error}.") from error
    except ValidationError as error:
        raise HdmError(f"{NAME}: {error.errors()[0]['loc'][0]}: {error.errors()[0]['msg']}.") from error
