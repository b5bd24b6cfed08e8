"""A frontal chest as layers of attenuation. Side -1 is the left of the image, the patient's right."""

import math
from collections.abc import Iterator, Mapping

import numpy as np
from numpy.typing import NDArray

from hdm_desktop.imaging.phantom.canvas import (
    Layer,
    Stroke,
    X,
    Y,
    curve,
    dome,
    inside,
    profile,
    radius,
    strokes,
    texture,
)

FINDINGS = (
    "Cardiomegaly",
    "Consolidation",
    "Lung Lesion",
    "Pleural Effusion",
    "Pneumothorax",
    "Support Devices",
)


def draw_chest(rng: np.random.Generator, findings: Mapping[str, float]) -> NDArray[np.uint16]:
    """12-bit pixels. `findings` maps each planted finding to how plain it is, from 0 to 1."""
    width, base, build = rng.uniform(0.73, 0.79), rng.uniform(1.42, 1.53), rng.uniform(0.86, 0.97)
    sides = {name: int(rng.choice((-1, 1))) for name in FINDINGS}
    wall = width * profile(
        (0.2, 0.2), (0.27, 0.5), (0.42, 0.72), (0.7, 0.89), (1.1, 0.98), (1.8, 1.02), (2, 1)
    )
    heart = _heart(rng, base, findings.get("Cardiomegaly"))
    spine = X - 0.012 * rng.standard_normal() * np.sin(3 * Y)
    left = profile((0.2, 0.2), (0.34, 0.1), (0.54, 0.11), (0.64, 0.2), (0.76, 0.14), (0.95, 0.17), (2, 0.08))
    right = profile((0.2, 0.2), (0.34, 0.1), (0.7, 0.13), (1.0, 0.14), (2, 0.08))
    midline = inside(left - X, 0.016) * inside(X + right, 0.016)

    image = _body(build)
    for side in (-1, 1):
        here = {name: plain for name, plain in findings.items() if sides[name] == side}
        floor = base + 0.025 * side + 1.45 * (side * X - 0.36) ** 2
        lung = inside(wall - side * X, 0.018) * inside(floor - Y) * inside(side * X) * (1 - midline)
        lung *= inside(Y - 0.22, 0.02) * (0.72 + 0.28 * inside(wall - side * X - 0.07, 0.09))
        image = image - lung * (0.56 - 0.12 * Y + 0.1 * inside(Y - 0.5, 0.2)) * (1 - 0.8 * heart)
        image = image + lung * _lung_contents(rng, side, wall, base, here) * (1 - 0.7 * heart)
    image += 0.07 * midline * inside(Y - 0.25, 0.2) + 0.05 * heart
    image += 0.07 * inside(0.075 - abs(spine), 0.012) * (0.65 + 0.35 * inside(0.8 - np.cos(Y * 58), 0.3))
    image -= 0.15 * strokes([(curve((0, 0), (0, 0.4), (-0.01, 0.72)), 0.065)], 3)
    image -= 0.07 * strokes(
        [(curve((-0.01, 0.7), (0.08 * s, 0.8), (0.2 * s, 0.9)), 0.04) for s in (-1, 1)], 3
    )
    image -= (
        rng.uniform(0.05, 0.22) * dome(radius(0.38, base + 0.17, 0.15, 0.09)) * inside(base + 0.2 - Y, 0.03)
    )
    image += _bones(rng, width) * (1.25 - image)
    if plain := findings.get("Support Devices"):
        image += (0.2 + 0.25 * plain) * _pacemaker(rng, base)
    image += 0.012 * texture(rng, 12) + 0.005 * texture(rng, 320)
    return (4095 * np.clip(image, 0, 1) ** rng.uniform(1.0, 1.2)).astype(np.uint16)


def _body(build: float) -> Layer:
    outline = profile(
        (0, 0.22), (0.08, 0.28), (0.15, 0.6), (0.27, 1.15), (0.55, 1.2), (0.8, build), (2, build - 0.02)
    )
    depth = np.clip((outline - abs(X)) / 0.3, 0, 1)
    body: Layer = 0.03 + inside(outline - abs(X), 0.015) * (0.14 + np.sqrt(depth) * (0.4 + 0.12 * Y))
    return body


def _heart(rng: np.random.Generator, base: float, enlarged: float | None) -> Layer:
    size = rng.uniform(0.29, 0.33) + (0.07 + 0.12 * enlarged if enlarged else 0)
    radii = radius(0.12, base - 0.16, size, 0.26 + size / 2.5, shear=0.16)
    return inside(1 - radii, 0.025) * (0.78 + 0.22 * dome(radii))


def _vessels(rng: np.random.Generator, x: float, y: float, angle: float, width: float) -> Iterator[Stroke]:
    length = rng.uniform(0.08, 0.15)
    end = x + length * math.cos(angle), y + 1.2 * length * math.sin(angle)
    yield [(x, y), end], width
    for turn in (-1, 1) if width > 0.0055 else ():
        yield from _vessels(
            rng, *end, angle + turn * rng.uniform(0.08, 0.45), width * rng.uniform(0.55, 0.75)
        )


def _lung_contents(
    rng: np.random.Generator, side: int, wall: Layer, base: float, here: Mapping[str, float]
) -> Layer:
    angles = np.array([-1.2, -0.65, -0.1, 0.45, 0.9, 1.25]) + rng.normal(0, 0.08, 6)
    tree = [v for a in angles.tolist() for v in _vessels(rng, 0.19, 0.9 + 0.04 * a, a, 0.025 + 0.005 * a)]
    markings = 0.11 * strokes([([(side * x, y) for x, y in line], width) for line, width in tree], 1.8)
    contents: Layer = (
        markings + 0.13 * np.exp(-(radius(0.2 * side, 0.92, 0.11, 0.2) ** 2)) + 0.013 * texture(rng, 90)
    )
    if plain := here.get("Pneumothorax"):
        pleura = wall - (0.1 + 0.24 * plain) * np.clip(1.35 - 0.62 * Y, 0, 1) - side * X
        pleura = -0.06 * np.logaddexp(
            -pleura / 0.06, (0.26 + 0.25 * plain - Y) / 0.06
        )  # rounded off at the apex
        contents = (contents + 0.17 + 0.06 * plain) * inside(pleura, 0.004) - 0.13
        contents += 0.07 * np.exp(-((pleura / 0.006) ** 2))
    if plain := here.get("Consolidation"):
        patch = radius(
            side * rng.uniform(0.42, 0.54), rng.uniform(0.6, 1.1), 0.13 + 0.1 * plain, 0.13 + 0.12 * plain
        )
        contents += (
            (0.18 + 0.2 * plain)
            * inside(1 - patch + 0.16 * texture(rng, 30), 0.35)
            * (1 + 0.2 * texture(rng, 70))
        )
    if plain := here.get("Lung Lesion"):
        size = 0.035 + 0.06 * plain
        lesion = radius(side * rng.uniform(0.33, 0.55), rng.uniform(0.55, 1.1), size, size) + 0.05 * texture(
            rng, 50
        )
        contents += (0.16 + 0.14 * plain) * inside(1 - lesion, 0.12) * (0.6 + 0.4 * dome(lesion))
    if plain := here.get("Pleural Effusion"):
        surface = base - 0.02 - 0.36 * plain - 0.9 * np.maximum(side * X - 0.35, 0) ** 2
        fluid = inside(Y - surface, 0.05)
        contents = contents * (1 - fluid) + 0.47 * fluid
    return contents


def _bones(rng: np.random.Generator, width: float) -> Layer:
    back, front, collar, gap = [], [], [], rng.uniform(0.138, 0.15)
    for side in (-1, 1):
        for rib in range(11):
            y = 0.25 + gap * rib * (0.8 + 0.02 * rib) + rng.normal(0, 0.004)
            x = side * width * (1.04 - 0.56 * math.exp(-rib / 2.2))
            turn = x, y + 0.14 + 0.017 * rib
            back.append((curve((0.07 * side, y), (0.45 * x, y - 0.09), (x, y), turn), 0.036 + 0.0017 * rib))
            if rib < 8:
                front.append((curve(turn, (0.98 * x, y + 0.32), (0.45 * x, y + 0.36 + 0.02 * rib)), 0.05))
        lift = rng.uniform(0, 0.03)
        collar.append(
            (
                curve(
                    (0.09 * side, 0.46), (0.35 * side, 0.42), (0.5 * side, 0.27), (0.9 * side, 0.27 - lift)
                ),
                0.052,
            )
        )
    blades = [
        (curve((0.66 * s, 0.36), (0.62 * s, 0.7), (0.76 * s, 0.98), (0.9 * s, 0.5)), 0.05) for s in (-1, 1)
    ]
    shoulders = dome(radius(-1, 0.45, 0.13, 0.14)) + dome(radius(1, 0.45, 0.13, 0.14))
    ribs = 0.14 * strokes(back, 1.3, hollow=True) + 0.055 * strokes(front, 2.5)
    bones: Layer = (
        ribs + 0.2 * strokes(collar, 1.3, hollow=True) + 0.05 * strokes(blades, 4) + 0.2 * shoulders
    )
    return bones


def _pacemaker(rng: np.random.Generator, base: float) -> Layer:
    x, y = rng.uniform(0.5, 0.62), rng.uniform(0.58, 0.75)
    lead = curve((x, y), (0.4, 0.3), (-0.2, 0.35), (-0.1, 0.9), (-0.3, base), (0.25, base - 0.03))
    return inside(1 - radius(x, y, 0.1, 0.085), 0.04) + 0.7 * strokes([(lead, 0.009)], 0.7)
