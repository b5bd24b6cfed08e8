"""The three things that a plugin can provide."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hdm_desktop.domain.exports import Export
from hdm_desktop.domain.records import ImageFile, Model

BUILT_IN = "transformers"
BICUBIC = 3  # Pillow's number for it


@dataclass(frozen=True)
class Question:
    """What a scorer is asked. `labels` are a classifier's own names, or a zero-shot model's texts."""

    model: Model
    single: bool = False
    labels: tuple[str, ...] = ()
    negatives: tuple[str, ...] = ()


@dataclass(frozen=True)
class Network:
    """`run` maps (N, height, width, 3) pixels to (N, D): a score for each label asked, then any embedding."""

    size: tuple[int, int]  # width, height
    run: Callable[[NDArray[np.uint8]], NDArray[Any]]
    resample: int = BICUBIC


@dataclass(frozen=True)
class Written:
    """Each prompt's answer so far, and its length in tokens."""

    texts: tuple[str, ...]
    tokens: tuple[int, ...]


Write = Callable[[ImageFile, Sequence[str], int], Iterator[Written]]


@dataclass(frozen=True)
class Scorer:
    """`load` is also told the torch device. First use offers it to tasks whose subject it `suits`."""

    name: str
    about: str
    find: Callable[[str], Model]
    load: Callable[[Question, str], Network]
    suits: str = ""


@dataclass(frozen=True)
class Writer:
    name: str
    about: str
    find: Callable[[str], Model]
    load: Callable[[Model, str], Write]


@dataclass(frozen=True)
class Exporter:
    """It is chosen by `name` or by a file's `ending`, for one of the `kinds` of export."""

    name: str
    about: str
    write: Callable[[Export, Path], None]
    ending: str = ""
    kinds: tuple[str, ...] = ("decisions", "reads", "references", "trail", "changes", "names")
