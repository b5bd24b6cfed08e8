"""What passes between the program and the worker."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from hdm_desktop.domain.records import ImageFile, ModelKind


@dataclass(frozen=True)
class Describe:
    """Replies once, with the device and precision in words."""


@dataclass(frozen=True)
class Scorer:
    """`labels` are a zero-shot model's texts, with a negative for each, or a classifier's own names."""

    folder: Path
    kind: ModelKind = ModelKind.ENCODER
    single: bool = False
    labels: tuple[str, ...] = ()
    negatives: tuple[str, ...] = ()


@dataclass(frozen=True)
class Score:
    """Replies with a `Scored` for each batch."""

    scorer: Scorer
    images: dict[int, ImageFile]


@dataclass(frozen=True)
class Occlude:
    """Replies with lists of outputs: for the whole image, then with each square of a grid blurred out."""

    scorer: Scorer
    image: ImageFile
    grid: int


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
    bits: int = 0


@dataclass(frozen=True)
class Written:
    """Each prompt's answer so far."""

    texts: tuple[str, ...]
    tokens: tuple[int, ...]


Request = Describe | Score | Occlude | Write


@dataclass(frozen=True)
class Finished:
    """Ends the replies to a request."""

    error: str = ""
