"""Decoded pixels, and the one way from them to 8 bits: modality transform, VOI, then one inversion."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hdm_desktop.domain.errors import ImageError

Pixels = NDArray[Any]
MAX_PIXELS = 200_000_000


def check_size(rows: int, columns: int) -> None:
    """Refuse absurd dimensions before anything is decoded."""
    if not 0 < rows * columns <= MAX_PIXELS:
        raise ImageError(f"{columns} x {rows} pixels is outside the limit of {MAX_PIXELS:,} a frame")


@dataclass(frozen=True)
class Window:
    """Values from `low` to `high` run from black to white, along a line or a sigmoid."""

    low: float
    high: float
    sigmoid: bool = False

    def __call__(self, values: Pixels) -> Pixels:
        ramp = (values - self.low) / max(self.high - self.low, 1e-12)
        return 0.5 + 0.5 * np.tanh(2 * ramp - 1) if self.sigmoid else np.clip(ramp, 0, 1)


@dataclass(frozen=True, eq=False)
class Table:
    """A DICOM lookup table: values below `first` or past the end take the nearest entry."""

    first: int
    entries: Pixels

    def __call__(self, values: Pixels) -> Pixels:
        found: Pixels = self.entries.take(np.rint(values).astype(np.int64) - self.first, mode="clip")
        return found


@dataclass(frozen=True)
class Rescale:
    slope: float = 1.0
    intercept: float = 0.0

    def __call__(self, values: Pixels) -> Pixels:
        return values.astype(np.float64) * self.slope + self.intercept


@dataclass(frozen=True)
class Scale:
    """A pixel's height and width: in millimetres if `basis` says where they hold, else in pixel widths."""

    down: float = 1.0
    across: float = 1.0
    basis: str = ""

    @property
    def aspect(self) -> float:
        return self.down / self.across

    def length(self, across: float, down: float) -> float:
        return math.hypot(across * self.across, down * self.down)

    def in_words(self, length: float) -> str:
        return f"{length:.1f} mm ({self.basis})" if self.basis else f"{length:.0f} px (no scale in the file)"


@dataclass(frozen=True)
class Caption:
    patient_name: str = ""
    patient_id: str = ""
    side: str = ""
    modality: str = ""


Voi = Window | Table


@dataclass(frozen=True, eq=False)
class Picture:
    """One frame at full depth. `stored` is (rows, columns), or (rows, columns, 3) for colour.

    `choices` are the VOIs that the file names. `shutter` and `overlay` are masks of the frame's size.
    """

    stored: Pixels
    voi: Voi
    modality: Rescale | Table = Rescale()
    inverted: bool = False
    frames: int = 1
    scale: Scale = Scale()
    caption: Caption = Caption()
    choices: tuple[tuple[str, Voi], ...] = ()
    shutter: Pixels | None = None
    shutter_grey: int = 0
    overlay: Pixels | None = None

    def render(
        self, voi: Voi | None = None, negative: bool = False, overlays: bool = False
    ) -> NDArray[np.uint8]:
        """8-bit pixels as first shown, or under another VOI."""
        kind, how = self.stored.dtype, (self.modality, voi or self.voi, self.inverted != negative)
        if kind.kind in "iu" and kind.itemsize <= 2:
            grey = _every_grey(kind, *how).take(self.stored.view(f"u{kind.itemsize}"))
        else:
            grey = _grey(self.stored, *how)
        if self.shutter is not None:
            grey[self.shutter] = self.shutter_grey
        if overlays and self.overlay is not None:
            grey[self.overlay] = 255
        return grey

    def halved(self) -> "Picture":
        """Half the size, each pixel the mean of four. An odd last row or column is doubled first."""

        def quarters(values: Pixels) -> list[Pixels]:
            odd = [(0, values.shape[0] % 2), (0, values.shape[1] % 2), (0, 0)][: values.ndim]
            even = np.pad(values, odd, "edge") if odd[0][1] or odd[1][1] else values
            return [even[down::2, across::2] for down in (0, 1) for across in (0, 1)]

        first, *rest = quarters(self.stored)
        mean = sum(rest, first.astype(np.result_type(first, np.float32))) / 4
        stored = (mean if first.dtype.kind == "f" else np.rint(mean)).astype(first.dtype)
        return self._with_masks(stored, lambda mask: np.asarray(np.any(quarters(mask), axis=0)))

    def part(self, top: int, bottom: int, left: int, right: int) -> "Picture":
        return self._with_masks(
            self.stored[top:bottom, left:right], lambda mask: mask[top:bottom, left:right]
        )

    def _with_masks(self, stored: Pixels, change: Callable[[Pixels], Pixels]) -> "Picture":
        shutter, overlay = (None if mask is None else change(mask) for mask in (self.shutter, self.overlay))
        return replace(self, stored=stored, shutter=shutter, overlay=overlay)


def as_window(voi: Voi) -> Window:
    """The window that adjusting starts from."""
    return voi if isinstance(voi, Window) else Window(voi.first, voi.first + len(voi.entries) - 1)


def _grey(stored: Pixels, modality: Rescale | Table, voi: Voi, inverted: bool) -> NDArray[np.uint8]:
    values = modality(stored)
    shade = voi(np.nan_to_num(values) if stored.dtype.kind == "f" else values)
    grey: NDArray[np.uint8] = np.rint(255 * (1 - shade if inverted else shade)).astype(np.uint8)
    return grey


@lru_cache(maxsize=8)
def _every_grey(
    kind: np.dtype[Any], modality: Rescale | Table, voi: Voi, inverted: bool
) -> NDArray[np.uint8]:
    """Transforming every possible value once is far cheaper than transforming every pixel."""
    return _grey(
        np.arange(256**kind.itemsize).astype(f"u{kind.itemsize}").view(kind), modality, voi, inverted
    )


def full_range(values: Pixels) -> Window:
    """The window for an image that names none: its darkest to its brightest value."""
    finite = values[np.isfinite(values)] if values.dtype.kind == "f" else values
    return Window(float(finite.min()), float(finite.max())) if finite.size else Window(0, 1)
