"""Geometry from calibrated pictures. Its results are only as accurate as the pixels that it is given."""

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
    """One camera image, with the calibration that relates its pixels to the world frame.

    The camera's frame is OpenCV's: x is to the right, y is down, and z is forwards.

    Examples:
        >>> import numpy as np
        >>> from refscene.agent import Picture
        >>> intrinsics = np.array([[500.0, 0, 320], [0, 500, 240], [0, 0, 1]])
        >>> picture = Picture("head", 0.0, np.zeros((480, 640, 3), np.uint8), intrinsics, np.eye(4))
        >>> picture.project([0.25, 0.0, 1.0]).tolist()
        [445.0, 240.0]
        >>> origin, direction = picture.ray([445, 240])
        >>> direction.tolist()
        [0.25, 0.0, 1.0]
    """

    camera: str
    """The name of the camera."""
    time_s: float
    """The simulation time at which the picture was taken, in seconds."""
    rgb: Array
    """The colour image, as `uint8` of shape (height, width, 3)."""
    intrinsics: Array
    """The 3×3 camera matrix, in pixels."""
    world_to_camera: Array
    """The 4×4 transform from the world frame to the camera's frame."""
    depth_m: Array | None = None
    """Each pixel's depth along the camera's z axis, in metres. It is None in the pictures that a planner is shown."""

    def ray(self, pixel: ArrayLike) -> tuple[Array, Array]:
        """Return the ray through a pixel, in the world frame.

        Args:
            pixel: The pixel (u, v), from the top left corner, or an array with one such row for each ray.

        Returns:
            The ray's origin in metres, and its direction, which is scaled to gain one metre of depth.

        Raises:
            ToolRefusal: A pixel is outside the picture.
        """
        uv, to_world = np.asarray(pixel, dtype=float), np.linalg.inv(self.world_to_camera)
        if (uv < 0).any() or (uv > self.rgb.shape[1::-1]).any():
            raise ToolRefusal(
                "bad_argument", "The pixel is outside the {} by {} picture.".format(*self.rgb.shape[1::-1])
            )
        flat = (uv - self.intrinsics[:2, 2]) / np.diag(self.intrinsics)[:2]
        return to_world[:3, 3], flat @ to_world[:3, :2].T + to_world[:3, 2]

    def project(self, point: ArrayLike) -> Array:
        """Return the pixel (u, v) at which the camera sees a point. The pixel may lie outside the picture.

        Args:
            point: The point in the world frame, in metres.

        Raises:
            ToolRefusal: The point is behind the camera.
        """
        u, v, depth = self.intrinsics @ (self.world_to_camera @ np.append(point, 1))[:3]
        if depth <= 0:
            raise ToolRefusal("no_intersection", "The point is behind the camera.")
        return np.array([u, v]) / depth


def on_plane(origin: Array, direction: Array, height_m: float) -> Array:
    """Return the point at which a ray meets the horizontal plane at `height_m`."""
    if (height_m - origin[2]) * direction[2] <= 0:
        raise ToolRefusal("no_intersection", "The ray never reaches that height.")
    return origin + direction * (height_m - origin[2]) / direction[2]


def triangulate(first: tuple[Array, Array], second: tuple[Array, Array]) -> tuple[Array, float]:
    """Return the point nearest to two rays, and the distance by which the rays miss each other."""
    a, b = (direction / np.linalg.norm(direction) for _, direction in (first, second))
    if np.linalg.norm(np.cross(a, b)) < _PARALLEL:
        raise ToolRefusal("no_intersection", "The rays are parallel.")
    along = np.linalg.lstsq(np.column_stack([a, -b]), second[0] - first[0])[0]
    if (along < _PARALLEL).any():
        raise ToolRefusal("no_intersection", "The rays do not meet in front of both cameras.")
    ends = np.array([first[0] + along[0] * a, second[0] + along[1] * b])
    return ends.mean(axis=0), float(np.linalg.norm(ends[0] - ends[1]))


def detect(picture: Picture, surface: Surface) -> list[dict[str, Any]]:
    """Find the coloured objects that stand out from the table, and describe each by the rectangle round its top."""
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
            blob = chosen[parts[rows[chosen], columns[chosen]] == part]
            pixel_m = float(depths[blob].mean() / picture.intrinsics[0, 0])
            if len(blob) * pixel_m**2 >= _LEAST_M2:
                pixel = [round(float(axis[blob].mean()) + 0.5) for axis in (columns, rows)]
                found.append({"color": color, **_top(points[blob], pixel_m), "pixel": pixel})
    return found


def _top(points: Array, pixel_m: float) -> dict[str, Any]:
    """Fit the rectangle of least area round the highest of an object's points."""
    height = float(np.quantile(points[:, 2], 0.98))
    flat, angles = points[points[:, 2] > height - _TOP_M, :2], np.radians(np.arange(0, 90, 0.5))
    axes = np.array([[np.cos(angles), np.sin(angles)], [-np.sin(angles), np.cos(angles)]])
    along = np.einsum("pk,ika->pia", flat, axes)
    least, most = along.min(axis=0), along.max(axis=0)
    best = int((most - least).prod(axis=0).argmin())
    edges_m = (most - least)[:, best] + pixel_m / 2
    yaw_deg = float(np.degrees(angles[best])) + 90 * int(edges_m.argmax())
    return top_of([*(least + most)[:, best] / 2 @ axes[..., best], height], yaw_deg, edges_m.max(), edges_m.min())


def top_of(center: ArrayLike, yaw_deg: float, length_m: float, width_m: float) -> dict[str, Any]:
    """Describe an object's top face as `detect_objects` reports it, with a heading from −90° to 90°."""
    return {
        "top": np.asarray(center).round(4).tolist(),
        "yaw_deg": round((yaw_deg + 90) % 180 - 90, 1),
        "length_m": round(float(length_m), 4),
        "width_m": round(float(width_m), 4),
    }
