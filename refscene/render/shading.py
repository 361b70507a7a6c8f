"""The light that surfaces send to the camera: diffuse, with GGX highlights, from the room and from each lamp.

Every number here is float32, so that the compiler works on many places at once.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy import float32

from refscene.render.compiled import compiled, inlined
from refscene.render.lighting import Lighting
from refscene.render.surfaces import ALBEDO, METALLIC, NORMAL, PLAIN_REFLECTANCE, POSITION, ROUGHNESS
from refscene.render.tone import TONES, TONES_PER_UNIT
from refscene.scene.values import Array

_HEADLIGHT = float32(0.12)
"""The light that comes from the camera itself, which gives shape to what no lamp reaches."""
_ROOM_GAIN, _LAMP_GAIN = 0.8, 1.8
"""The room's light casts no shadows here, so some of it is handed to the lamps, whose shadows would else be faint."""
_ZERO, _ONE, _TINY = float32(0), float32(1), float32(1e-12)


def shade(found: Array, eye: Array, lighting: Lighting, visible: Sequence[Array]) -> Array:
    """Return the sRGB bytes of some places, shaped (places, 3).

    Args:
        found: The places, as `Surfaces.describe` gives them.
        eye: The camera's position in the world frame.
        lighting: The scene's lights.
        visible: For each lamp, how much of it each place sees.
    """
    view = _view(found, eye.astype(float32))
    radiance = _from_room(found, view, (_ROOM_GAIN * lighting.ambient).astype(float32))
    for (to_world, strength, radius_m), seen in zip(lighting.lamps, visible, strict=True):
        lamp = np.array([*to_world[:3, 3], *to_world[:3, 2], *(_LAMP_GAIN * strength), radius_m], float32)
        _add_lamp(found, view, lamp, seen, radiance)
    return _toned(radiance, TONES)


@inlined
def _dot(a: Any, b: Any) -> Any:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inlined
def _rows(array: Array, first: int, n: int) -> tuple[Any, Any, Any]:
    return array[first, n], array[first + 1, n], array[first + 2, n]


@compiled
def _view(found: Array, eye: Array) -> Array:
    """Return four rows: the direction to the eye, and 1 or -1 for the side of the surface that the eye sees."""
    view, (eye_x, eye_y, eye_z) = np.empty((4, found.shape[1]), float32), eye
    for n in range(found.shape[1]):
        x, y, z = eye_x - found[POSITION, n], eye_y - found[POSITION + 1, n], eye_z - found[POSITION + 2, n]
        scale = _ONE / np.sqrt(x * x + y * y + z * z + _TINY)
        towards = x * scale, y * scale, z * scale
        view[0, n], view[1, n], view[2, n] = towards
        # At an outline, a smooth normal leans a little away from the eye without being a back face.
        view[3, n] = _ONE if _dot(towards, _rows(found, NORMAL, n)) > float32(-0.2) else -_ONE
    return view


@compiled
def _from_room(found: Array, view: Array, ambient: Array) -> Array:
    radiance, (red, green, blue) = np.empty((3, found.shape[1]), float32), ambient
    for n in range(found.shape[1]):
        normal, metallic = _rows(found, NORMAL, n), found[METALLIC, n]
        facing = _dot(normal, _rows(view, 0, n))
        mirrored_z = float32(2) * facing * normal[2] - view[2, n]
        diffuse, mirrored = (
            float32(0.75) + float32(0.25) * view[3, n] * normal[2],
            float32(0.6) + float32(0.4) * mirrored_z,
        )
        tinted, head = diffuse + metallic * (mirrored - diffuse), _HEADLIGHT * abs(facing) * (_ONE - metallic)
        plain = PLAIN_REFLECTANCE * mirrored * (_ONE - metallic)
        radiance[0, n] = found[ALBEDO, n] * (red * tinted + head) + red * plain
        radiance[1, n] = found[ALBEDO + 1, n] * (green * tinted + head) + green * plain
        radiance[2, n] = found[ALBEDO + 2, n] * (blue * tinted + head) + blue * plain
    return radiance


@compiled
def _add_lamp(found: Array, view: Array, lamp: Array, visible: Array, radiance: Array) -> None:
    lamp_x, lamp_y, lamp_z, back_x, back_y, back_z, red, green, blue, radius = lamp
    for n in range(found.shape[1]):
        normal, towards, metallic = _rows(found, NORMAL, n), _rows(view, 0, n), found[METALLIC, n]
        offset = lamp_x - found[POSITION, n], lamp_y - found[POSITION + 1, n], lamp_z - found[POSITION + 2, n]
        squared = _dot(offset, offset) + _TINY
        scale = _ONE / np.sqrt(squared)
        lit, facing = max(view[3, n] * _dot(normal, offset) * scale, _ZERO), abs(_dot(normal, towards))
        shone = max(_dot(offset, (back_x, back_y, back_z)) * scale, _ZERO)
        arriving = visible[n] * lit * shone / (squared + float32(0.5) * radius * radius)
        # A large lamp spreads a highlight as a rougher surface would.
        alpha = min(found[ROUGHNESS, n] ** 2 + float32(0.4) * radius * scale + float32(0.01), _ONE)
        half_squared = min((lit + facing) ** 2 / (float32(2) * (_ONE + _dot(offset, towards) * scale) + _TINY), _ONE)
        peak = half_squared * (alpha * alpha - _ONE) + _ONE
        masking = float32(2) * (float32(2) * lit * facing * (_ONE - alpha) + (lit + facing) * alpha)
        highlight = alpha * alpha / (peak * peak * masking + _TINY)
        tinted = arriving * (_ONE + metallic * (highlight - _ONE))
        plain = arriving * highlight * PLAIN_REFLECTANCE * (_ONE - metallic)
        radiance[0, n] += red * (found[ALBEDO, n] * tinted + plain)
        radiance[1, n] += green * (found[ALBEDO + 1, n] * tinted + plain)
        radiance[2, n] += blue * (found[ALBEDO + 2, n] * tinted + plain)


@compiled
def _toned(radiance: Array, tones: Array) -> Array:
    flat, last = radiance.ravel(), float32(len(tones) - 1)
    indices = np.empty(len(flat), np.uint32)
    for n in range(len(flat)):
        place = float32(TONES_PER_UNIT) * np.sqrt(flat[n] if flat[n] > 0 else _ZERO)
        indices[n] = np.int32(place if place < last else last)
    by_channel, colors = indices.reshape(radiance.shape), np.empty((radiance.shape[1], 3), np.uint8)
    for n in range(len(colors)):
        for channel in range(3):
            colors[n, channel] = tones[by_channel[channel, n]]
    return colors
