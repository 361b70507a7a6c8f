"""The shapes of the room's props. Each fills a box that stands on the origin."""

from collections.abc import Iterator

import numpy as np

from refscene.scene.parts import around, box
from refscene.scene.pose import Pose
from refscene.scene.schema import Shape

ROUND = ("bin", "plant")


def shapes(kind: str, size: tuple[float, ...], look: str) -> tuple[Shape, ...]:
    """Build the shapes of one kind of prop, with the appearance named by `look`."""
    build = {"cabinet": _cabinet, "bin": _bin, "plant": _plant, "boxes": _boxes}[kind]
    return tuple(build(size[0], size[1], size[2], look))


def _drum(name: str, width: float, bottom: float, top: float, look: str) -> Shape:
    place = Pose.at((0, 0, (bottom + top) / 2))
    return Shape(name=name, kind="cylinder", size=(width, width, top - bottom), pose=place, appearance=look)


def _cabinet(depth: float, width: float, height: float, look: str) -> Iterator[Shape]:
    front, face = 0.4 * depth, 0.45 * depth
    yield box("carcass", (-depth / 2, front), around(0, width), (0, height), appearance=look, bevel_m=0.003)
    for index, z in enumerate(height * np.array([0.2, 0.51, 0.82])):
        y = around(0, 0.96 * width)
        yield box(f"front_{index}", (front, face), y, around(z, 0.295 * height), appearance=look, bevel_m=0.003)
        yield box(f"pull_{index}", (face, depth / 2), around(0, width / 4), around(z, 0.015), appearance="handle")


def _bin(width: float, _: float, height: float, look: str) -> Iterator[Shape]:
    yield _drum("drum", 0.94 * width, 0, 0.92 * height, look)
    yield _drum("lid", width, 0.92 * height, 0.97 * height, look)
    yield _drum("knob", 0.2 * width, 0.97 * height, height, "handle")


def _plant(width: float, _: float, height: float, look: str) -> Iterator[Shape]:
    """Yield a pot, and a clipped crown of small balls that are spread over a sphere by the golden angle."""
    crown = min(width, 0.6 * height) / 2
    yield _drum("pot", 0.7 * width, 0, 0.32 * height, look)
    yield _drum("soil", 0.62 * width, 0.3 * height, 0.325 * height, "handle")
    yield _drum("stem", 0.06 * width, 0.32 * height, height - crown, "handle")
    for index, up in enumerate(np.linspace(-0.8, 0.95, 14)):
        out, turn = np.sqrt(1 - up**2), 2.39996 * index
        center = 0.55 * crown * np.array([out * np.cos(turn), out * np.sin(turn), up]) + (0, 0, height - crown)
        yield Shape(
            name=f"leaves_{index}", kind="sphere", size=(0.9 * crown,) * 3, pose=Pose.at(center), appearance="leaves"
        )


def _boxes(depth: float, width: float, height: float, look: str) -> Iterator[Shape]:
    for name, scale, z in (("lower", 1.0, (0, 0.56 * height)), ("upper", 0.8, (0.565 * height, height))):
        x = around(0, scale * depth)
        yield box(name, x, around(0, scale * width), z, appearance=look, bevel_m=0.004)
        tape = (z[1] - 0.2 * (z[1] - z[0]), z[1] + 0.0005)
        yield box(f"{name}_tape", (x[0] - 0.0005, x[1] + 0.0005), around(0, 0.12 * width), tape, appearance="pedestal")
