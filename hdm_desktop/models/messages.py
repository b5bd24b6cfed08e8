"""What passes between the program and the worker."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hdm_desktop.domain.records import ImageFile, Model
from hdm_desktop.hooks.parts import Question


@dataclass(frozen=True)
class Describe:
    """Replies once, with the device and precision in words."""


@dataclass(frozen=True)
class Find:
    """Replies once, with the `Model` that a plugin makes of what the user typed."""

    plugin: str
    spec: str
    guidance: bool


@dataclass(frozen=True)
class Score:
    """Replies with a `Scored` for each batch."""

    question: Question
    images: dict[int, ImageFile]


@dataclass(frozen=True)
class Occlude:
    """Replies with lists of outputs: for the whole image, then with each square of a grid blurred out."""

    question: Question
    image: ImageFile
    grid: int


@dataclass(frozen=True)
class Scored:
    outputs: dict[int, NDArray[np.float32]]
    failures: dict[int, str]


@dataclass(frozen=True)
class Write:
    """Replies with a `Written` after each token."""

    model: Model
    image: ImageFile
    prompts: tuple[str, ...]
    most_tokens: int


Request = Describe | Find | Score | Occlude | Write


@dataclass(frozen=True)
class Finished:
    """Ends the replies to a request."""

    error: str = ""
