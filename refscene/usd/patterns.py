"""Procedural texture patterns. Each repeats seamlessly, and runs from 0 (an appearance's colour) to 1 (its accent)."""

from collections.abc import Callable

import numpy as np

from refscene.scene.values import Array

_SIZE = 1024
_V, _U = (np.mgrid[:_SIZE, :_SIZE] + 0.5) / _SIZE
Random = np.random.Generator


def _noise(random: Random, along_u: float, along_v: float, falloff: float = 1.5) -> Array:
    """Make periodic noise of unit variance, with about `along_u` by `along_v` large features and finer ones on them."""
    frequency = np.hypot(np.fft.rfftfreq(_SIZE, along_u / _SIZE), np.fft.fftfreq(_SIZE, along_v / _SIZE)[:, None])
    field = np.fft.irfft2(np.fft.rfft2(random.standard_normal((_SIZE, _SIZE))) / (1 + frequency**2) ** falloff)
    return (field - field.mean()) / field.std()


def _wood(random: Random) -> Array:
    """Make wood whose grain runs along u."""
    rings = (34 * _V + 1.3 * _noise(random, 1, 4, 2.2)) % 1
    late_wood = rings**3 * np.minimum(1, 8 * (1 - rings))
    return 0.22 + 0.55 * late_wood + 0.1 * _noise(random, 1, 8) + 0.09 * _noise(random, 8, 220)


def _marble(random: Random) -> Array:
    def veins(waves: Array, wander: float, width: float) -> Array:
        line = np.abs(np.sin(np.pi * (waves + wander * _noise(random, 2, 2, 1.25))))
        return (np.exp(-line / width) + 0.25 * np.exp(-line / (6 * width))) * (0.55 + 0.3 * _noise(random, 3, 3)).clip(
            0
        )

    return 0.08 + 0.05 * _noise(random, 4, 4, 1.0) + veins(2 * _U + _V, 0.3, 0.06) + 0.5 * veins(_U + 4 * _V, 0.5, 0.04)


def _granite(random: Random) -> Array:
    return 0.3 + 0.3 * np.tanh(1.5 * _noise(random, 130, 130)) + 0.07 * _noise(random, 6, 6, 1.0)


def _laid(random: Random, columns: int, shifts: Array, joint: float, shades: float) -> tuple[Array, Array, Array]:
    """Lay shifted rows of pieces. Return images of the joints between them, each piece's shade, and the row number."""
    row, v = np.divmod(_V * len(shifts), 1)
    row = row.astype(int)
    column, u = np.divmod((_U * columns + shifts[row]) % columns, 1)
    to_joint = np.minimum((0.5 - np.abs(u - 0.5)) / columns, (0.5 - np.abs(v - 0.5)) / len(shifts))
    joints = (0.5 + (joint / 2 - to_joint) * _SIZE).clip(0, 1)
    return joints, random.uniform(0, shades, (len(shifts), columns))[row, column.astype(int)], row


def _planks(random: Random) -> Array:
    joints, shade, row = _laid(random, 1, random.random(12), 0.002, 0.35)
    slid = (np.arange(_SIZE) + random.integers(_SIZE, size=12)[row]) % _SIZE
    return np.maximum(joints, shade + 0.55 * np.take_along_axis(_wood(random), slid, axis=1))


def _tiles(random: Random) -> Array:
    joints, shade, _ = _laid(random, 4, np.zeros(4), 0.006, 0.12)
    return np.maximum(joints, 0.04 + shade + 0.03 * _noise(random, 8, 8, 1.0))


def _bricks(random: Random) -> Array:
    joints, shade, _ = _laid(random, 4, np.arange(8) % 2 / 2, 0.007, 0.15)
    return np.maximum(joints, 0.03 + shade + 0.02 * _noise(random, 8, 8, 1.0))


def _checker(random: Random) -> Array:
    joints, shade, _ = _laid(random, 4, np.zeros(4), 0.003, 0.03)
    squares = np.abs((np.floor(4 * _U) + np.floor(4 * _V)) % 2 - shade - 0.02 * _marble(random))
    return squares + joints * (0.6 - squares)


def _foam(random: Random) -> Array:
    """Make open pores of two sizes."""
    return (2.2 * (_noise(random, 30, 30, 3.0) - 0.9)).clip(0) + (0.7 * (_noise(random, 90, 90, 3.0) - 0.2)).clip(0)


def _cardboard(random: Random) -> Array:
    """Make rough paper, through which the corrugation shows as ribs."""
    return 0.35 + 0.2 * np.sin(64 * np.pi * _U) + 0.1 * _noise(random, 60, 60, 1.0) + 0.07 * _noise(random, 3, 3)


def _glaze(random: Random) -> Array:
    """Make the clouds and specks of a stoneware glaze."""
    return 0.1 + 0.05 * _noise(random, 4, 4) + (3 * (_noise(random, 70, 70, 3.0) - 2.1)).clip(0)


_PATTERNS: dict[str, Callable[[Random], Array]] = {
    "wood": _wood,
    "planks": _planks,
    "marble": _marble,
    "granite": _granite,
    "tiles": _tiles,
    "bricks": _bricks,
    "checker": _checker,
    "foam": _foam,
    "cardboard": _cardboard,
    "glaze": _glaze,
}
PATTERN_NAMES = ("wood", "planks", "marble", "granite", "tiles", "bricks", "checker")
"""The patterns that `extension.look_variation` chooses among. One more would change the looks of every episode."""


def pattern(name: str, variant: int) -> Array:
    """Draw one variant of a named pattern, as bytes shaped (1024, 1024)."""
    values = _PATTERNS[name](np.random.Generator(np.random.PCG64(variant)))
    return np.round(255 * values.clip(0, 1)).astype(np.uint8)
