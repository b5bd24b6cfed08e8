"""Soft shapes on a square whose x runs from -1 to 1 and whose y runs from 0 at the top to 2."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFilter

SIZE = 512
Layer = NDArray[np.floating[Any]]
Point = tuple[float, float]
Stroke = tuple[Sequence[Point], float]
X = np.linspace(-1, 1, SIZE, dtype=np.float32)[None, :]
Y = np.linspace(0, 2, SIZE, dtype=np.float32)[:, None]


def inside(distance: Layer, softness: float = 0.008) -> Layer:
    """1 where `distance` is positive, 0 where it is negative, with a soft edge."""
    edge: Layer = 0.5 + 0.5 * np.tanh(distance / softness)
    return edge


def radius(x: float, y: float, half_width: float, half_height: float, shear: float = 0) -> Layer:
    """Below 1 within an ellipse."""
    found: Layer = np.sqrt(((X - x - shear * (Y - y)) / half_width) ** 2 + ((Y - y) / half_height) ** 2)
    return found


def dome(radii: Layer) -> Layer:
    """The thickness of an ellipsoid."""
    thickness: Layer = np.sqrt(np.maximum(1 - radii**2, 0))
    return thickness


def profile(*points: Point) -> Layer:
    """A smooth x for every y, through (y, x) points."""
    rough = np.interp(np.linspace(-0.06, 2.06, SIZE + 30), [y for y, _ in points], [x for _, x in points])
    kernel = np.hanning(31)
    return np.convolve(rough, kernel / kernel.sum(), "valid").astype(np.float32)[:, None]


def curve(*controls: Point) -> list[Point]:
    """Points along a Bezier curve."""
    t = np.linspace(0, 1, 24)[:, None, None]
    points = np.broadcast_to(np.array(controls), (24, len(controls), 2))
    while points.shape[1] > 1:
        points = points[:, :-1] * (1 - t) + points[:, 1:] * t
    return [(x, y) for x, y in points[:, 0].tolist()]


def strokes(lines: Iterable[Stroke], blur: float, hollow: bool = False) -> Layer:
    """Lines of given widths. Hollow ones are denser at their edges, as bones are."""
    image = Image.new("L", (SIZE, SIZE))
    pen = ImageDraw.Draw(image)
    for points, width in lines:
        path = [((x + 1) * SIZE / 2, y * SIZE / 2) for x, y in points]
        pixels = width * SIZE / 2
        pen.line(path, round(255 * min(1, pixels / 2)), max(1, round(pixels)))
        if hollow:
            pen.line(path, 175, max(1, round(pixels) - 4))
    return np.asarray(image.filter(ImageFilter.GaussianBlur(blur)), np.float32) / 255


def texture(rng: np.random.Generator, cells: int) -> Layer:
    """Smooth noise of about unit size with this many blobs across."""
    coarse = Image.fromarray(rng.standard_normal((cells, cells), np.float32))
    return np.asarray(coarse.resize((SIZE, SIZE), Image.Resampling.BICUBIC))
