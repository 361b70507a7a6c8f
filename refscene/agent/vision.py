"""Geometry from calibrated pictures. It is only as right as the pixels that it is given."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from refscene.agent.refusal import ToolRefusal
from refscene.episodes.tasks.task import Surface
from refscene.scene.values import Array

HUES_DEG = {"red": 0, "yellow": 52, "green": 125, "blue": 220, "purple": 285}
_SATURATED, _ABOVE_M, _TOP_M, _LEAST_M2 = 0.3, 0.005, 0.003, 1.5e-4
_PARALLEL = 1e-3


@dataclass(frozen=True)
class Picture:
    camera: str
    time_s: float
    rgb: Array
    intrinsics: Array
    world_to_camera: Array
    depth_m: Array | None = None

    def ray(self, pixel: ArrayLike) -> tuple[Array, Array]:
        """Its origin, and a direction that gains a metre of depth. `pixel` may be rows."""
        uv, to_world = np.asarray(pixel, dtype=float), np.linalg.inv(self.world_to_camera)
        if (uv < 0).any() or (uv > self.rgb.shape[1::-1]).any():
            raise ToolRefusal(
                "bad_argument", "The pixel is outside the {} by {} picture.".format(*self.rgb.shape[1::-1])
            )
        flat = (uv - self.intrinsics[:2, 2]) / np.diag(self.intrinsics)[:2]
        return to_world[:3, 3], flat @ to_world[:3, :2].T + to_world[:3, 2]

    def project(self, point: ArrayLike) -> Array:
        u, v, depth = self.intrinsics @ (self.world_to_camera @ np.append(point, 1))[:3]
        if depth <= 0:
            raise ToolRefusal("no_intersection", "The point is behind the camera.")
        return np.array([u, v]) / depth


def on_plane(origin: Array, direction: Array, height_m: float) -> Array:
    if (height_m - origin[2]) * direction[2] <= 0:
        raise ToolRefusal("no_intersection", "The ray never reaches that height.")
    return origin + direction * (height_m - origin[2]) / direction[2]


def triangulate(first: tuple[Array, Array], second: tuple[Array, Array]) -> tuple[Array, float]:
    """The point nearest to two rays, and by how much they miss each other."""
    a, b = (direction / np.linalg.norm(direction) for _, direction in (first, second))
    if np.linalg.norm(np.cross(a, b)) < _PARALLEL:
        raise ToolRefusal("no_intersection", "The rays are parallel.")
    along = np.linalg.lstsq(np.column_stack([a, -b]), second[0] - first[0])[0]
    if (along < _PARALLEL).any():
        raise ToolRefusal("no_intersection", "The rays do not meet in front of both cameras.")
    ends = np.array([first[0] + along[0] * a, second[0] + along[1] * b])
    return ends.mean(axis=0), float(np.linalg.norm(ends[0] - ends[1]))


def detect(picture: Picture, surface: Surface) -> list[dict[str, Any]]:
    """The coloured things that stand out from the table, each by the rectangle round its top."""
    from scipy import ndimage

    assert picture.depth_m is not None
    hue, saturation, _ = np.moveaxis(np.asarray(Image.fromarray(picture.rgb).convert("HSV")), -1, 0)
    rows, columns = np.nonzero((saturation > 255 * _SATURATED) & (picture.depth_m > 0))
    (origin, rays), depths = picture.ray(np.column_stack([columns, rows]) + 0.5), picture.depth_m[rows, columns]
    points = origin + rays * depths[:, None]
    low, high = np.transpose([surface.x, surface.y, (surface.height + _ABOVE_M, np.inf)])
    over_table = ((low < points) & (points < high)).all(axis=1)
    colors = np.abs((hue[rows, columns, None] * (360 / 255) - list(HUES_DEG.values()) + 180) % 360 - 180).argmin(axis=1)
    found = []
    for index, color in enumerate(HUES_DEG):
        chosen, mask = np.flatnonzero(over_table & (colors == index)), np.zeros(hue.shape, bool)
        if not chosen.size:
            continue
        mask[rows[chosen], columns[chosen]] = True
        parts, count = ndimage.label(mask, np.ones((3, 3)))
        for part in range(1, count + 1):
            own = chosen[parts[rows[chosen], columns[chosen]] == part]
            pixel_m = float(depths[own].mean() / picture.intrinsics[0, 0])
            if len(own) * pixel_m**2 >= _LEAST_M2:
                pixel = [round(float(axis[own].mean()) + 0.5) for axis in (columns, rows)]
                found.append({"color": color, **_top(points[own], pixel_m), "pixel": pixel})
    return found


def _top(points: Array, pixel_m: float) -> dict[str, Any]:
    height = float(np.quantile(points[:, 2], 0.98))
    flat, angles = points[points[:, 2] > height - _TOP_M, :2], np.radians(np.arange(0, 90, 0.5))
    axes = np.array([[np.cos(angles), np.sin(angles)], [-np.sin(angles), np.cos(angles)]])
    along = np.einsum("pk,ika->pia", flat, axes)
    least, most = along.min(axis=0), along.max(axis=0)
    best = int((most - least).prod(axis=0).argmin())
    sides = (most - least)[:, best] + pixel_m / 2
    yaw_deg = float(np.degrees(angles[best])) + 90 * int(sides.argmax())
    return top_of([*(least + most)[:, best] / 2 @ axes[..., best], height], yaw_deg, sides.max(), sides.min())


def top_of(center: ArrayLike, yaw_deg: float, length_m: float, width_m: float) -> dict[str, Any]:
    return {
        "top": np.asarray(center).round(4).tolist(),
        "yaw_deg": round((yaw_deg + 90) % 180 - 90, 1),
        "length_m": round(float(length_m), 4),
        "width_m": round(float(width_m), 4),
    }
