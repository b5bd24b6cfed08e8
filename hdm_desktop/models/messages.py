"""What passes between the program and the worker."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from hdm_desktop.domain.records import ImageFile


@dataclass(frozen=True)
class Describe:
    """Replies once, with the device and precision in words."""


@dataclass(frozen=True)
class Score:
    """Replies with a `Scored` for each batch."""

    folder: Path
    images: dict[int, ImageFile]


@dataclass(frozen=True)
class Scored:
    outputs: dict[int, NDArray[np.float32]]
    failures: dict[int, str]


@dataclass(frozen=True)
class Write:
    """Replies with a `Written` after each token."""

    folder: Path
    image: ImageFile
    prompts: tuple[str, ...]
    most_tokens: int


@dataclass(frozen=True)
class Written:
    """Each prompt's answer so far."""

    texts: tuple[str, ...]
    tokens: tuple[int, ...]


Request = Describe | Score | Write


@dataclass(frozen=True)
class Finished:
    """Ends the replies to a request."""

    error: str = ""
