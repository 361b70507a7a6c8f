"""Pinhole cameras."""

import math
from functools import lru_cache
from typing import Annotated, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field, model_validator

from refscene.scene.pose import apply, look_along, transform
from refscene.scene.values import Array, Direction, Frozen, Number, Vec3, tidy

Pixels = Annotated[int, Field(strict=True, ge=32, le=4096)]
"""The width or height of an image, in pixels."""


class Camera(Frozen):
    """A pinhole camera, aimed by either `target` or `forward`.

    Pixels are square, their edges lie at integer coordinates, and the principal point is the image's centre.

    Examples:
        >>> from refscene import kit
        >>> camera = kit.Camera(eye=(2, 0, 1), target=(0, 0, 1), fovy_deg=90, width=640, height=480)
        >>> camera.project((0, 0, 2)).round().tolist()
        [320.0, 120.0]
    """

    eye: Vec3
    """The camera's position in the world frame, in metres."""
    target: Vec3 | None = None
    """The world point that the camera looks at, or None if `forward` is given."""
    forward: Direction | None = None
    """The world direction that the camera looks along, or None if `target` is given."""
    roll_deg: Number = 0.0
    """The camera's rotation about its viewing axis, anticlockwise as seen from behind the camera."""
    fovy_deg: Annotated[float, Field(strict=True, ge=1, le=160)]
    """The vertical field of view, from 1 to 160 degrees."""
    width: Pixels
    """The image's width, from 32 to 4096 pixels."""
    height: Pixels
    """The image's height, from 32 to 4096 pixels."""
    rendered: bool = True
    """Whether the run renders this camera. If not, the camera is only written to the USD."""

    @model_validator(mode="after")
    def _aimed(self) -> Self:
        if (self.target is None) == (self.forward is None):
            raise ValueError("give either target or forward, and set the other to null")
        if self.target == self.eye:
            raise ValueError("the target is at the eye; move one of them")
        return self

    @property
    def focal_px(self) -> float:
        """The focal length, in pixels."""
        return self.height / 2 / math.tan(math.radians(self.fovy_deg) / 2)

    def usd_to_world(self) -> Array:
        """Return the 4×4 camera-to-world matrix in USD's convention: x right, y up, z backwards."""
        return _usd_to_world(self).copy()

    def opencv_to_world(self) -> Array:
        """Return the 4×4 camera-to-world matrix in OpenCV's convention: x right, y down, z forwards."""
        return self.usd_to_world() @ np.diag([1.0, -1.0, -1.0, 1.0])

    def framing(self, points: Array, margin: float, forward: ArrayLike | None = None) -> "Camera":
        """Return a camera with the same lens, moved until some points fill its frame.

        Args:
            points: The points in the world frame, with shape (n, 3).
            margin: How much wider than the points the frame is. At 1, the outermost touch its edge.
            forward: The unit vector to look along. By default the camera keeps its direction.
        """
        ahead = -self.usd_to_world()[:3, 2] if forward is None else np.asarray(forward)
        axes = look_along(ahead, self.roll_deg)
        local = points @ axes
        center = (local.min(axis=0) + local.max(axis=0)) / 2
        half_frame = np.array([self.width, self.height]) / 2 / self.focal_px / margin
        distance = (np.abs(local - center)[:, :2] / half_frame + (local - center)[:, 2:]).max()
        target = axes @ center
        aim = {"eye": tidy(target - distance * ahead, 4), "target": tidy(target, 4), "forward": None}
        return self.model_copy(update=aim)

    def project(self, points: ArrayLike) -> Array:
        """Project world points into the image.

        Args:
            points: The points in the world frame, in metres, with shape (..., 3).

        Returns:
            The pixel coordinates (u, v) from the top left corner, with shape (..., 2). They are NaN for a point
            behind the camera.
        """
        local = apply(np.linalg.inv(self.opencv_to_world()), points)
        depth = np.where(local[..., 2:] > 0, local[..., 2:], np.nan)
        return self.focal_px * local[..., :2] / depth + (self.width / 2, self.height / 2)


@lru_cache(maxsize=64)
def _usd_to_world(camera: Camera) -> Array:
    forward = camera.forward if camera.target is None else np.subtract(camera.target, camera.eye)
    return transform(camera.eye, look_along(np.asarray(forward), camera.roll_deg))
