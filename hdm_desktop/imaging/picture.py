"""Decoded pixels, and the one way from them to 8 bits: modality transform, VOI, then one inversion."""

from dataclasses import dataclass, replace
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


@dataclass(frozen=True, eq=False)
class Picture:
    """One frame at full depth. `stored` is (rows, columns), or (rows, columns, 3) for colour."""

    stored: Pixels
    voi: Window | Table
    modality: Rescale | Table = Rescale()
    inverted: bool = False
    aspect: float = 1.0  # a pixel's height over its width
    frames: int = 1

    @property
    def window(self) -> Window:
        """The window that adjusting starts from."""
        if isinstance(self.voi, Window):
            return self.voi
        return Window(self.voi.first, self.voi.first + len(self.voi.entries) - 1)

    def render(self, window: Window | None = None) -> NDArray[np.uint8]:
        """8-bit pixels as first shown, or under another window."""
        kind = self.stored.dtype
        if kind.kind not in "iu" or kind.itemsize > 2:
            return self._grey(self.stored, window)
        # Transforming every possible value once is far cheaper than transforming every pixel.
        unsigned = np.dtype(f"u{kind.itemsize}")
        table = self._grey(np.arange(256**kind.itemsize).astype(unsigned).view(kind), window)
        return table.take(self.stored.view(unsigned))

    def halved(self) -> "Picture":
        """Half the size, each pixel the mean of four. An odd last row or column is doubled first."""
        rows, columns = self.stored.shape[:2]
        even = np.pad(self.stored, [(0, rows % 2), (0, columns % 2), (0, 0)][: self.stored.ndim], "edge")
        pairs = even[::2].astype(np.float32) + even[1::2]
        mean = (pairs[:, ::2] + pairs[:, 1::2]) / 4
        return replace(self, stored=(mean if even.dtype.kind == "f" else np.rint(mean)).astype(even.dtype))

    def part(self, top: int, bottom: int, left: int, right: int) -> "Picture":
        return replace(self, stored=self.stored[top:bottom, left:right])

    def _grey(self, stored: Pixels, window: Window | None) -> NDArray[np.uint8]:
        shade = (window or self.voi)(np.nan_to_num(self.modality(stored)))
        grey: NDArray[np.uint8] = np.rint(255 * (1 - shade if self.inverted else shade)).astype(np.uint8)
        return grey


def full_range(values: Pixels) -> Window:
    """The window for an image that names none: its darkest to its brightest value."""
    finite = values[np.isfinite(values)] if values.dtype.kind == "f" else values
    return Window(float(finite.min()), float(finite.max())) if finite.size else Window(0, 1)
