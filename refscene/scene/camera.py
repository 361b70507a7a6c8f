"""Pinhole cameras."""

import math
from functools import lru_cache
from typing import Annotated, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field, model_validator

from refscene.scene.pose import apply, look_along, transform
from refscene.scene.values import Array, Direction, Frozen, Number, Vec3

Pixels = Annotated[int, Field(strict=True, ge=32, le=4096)]


class Camera(Frozen):
    """Square pixels, with their edges at integers and the principal point at the image's centre."""

    eye: Vec3
    target: Vec3 | None = None
    forward: Direction | None = None
    roll_deg: Number = 0.0
    """Anticlockwise, as seen from behind the camera."""
    fovy_deg: Annotated[float, Field(strict=True, ge=1, le=160)]
    width: Pixels
    height: Pixels
    rendered: bool = True
    """False for a camera that is only written to the USD."""

    @model_validator(mode="after")
    def _aimed(self) -> Self:
        if (self.target is None) == (self.forward is None):
            raise ValueError("give either target or forward, and set the other to null")
        if self.target == self.eye:
            raise ValueError("the target is at the eye; move one of them")
        return self

    @property
    def focal_px(self) -> float:
        return self.height / 2 / math.tan(math.radians(self.fovy_deg) / 2)

    def usd_to_world(self) -> Array:
        """x right, y up, z backwards."""
        return _usd_to_world(self).copy()

    def opencv_to_world(self) -> Array:
        """x right, y down, z forwards."""
        return self.usd_to_world() @ np.diag([1.0, -1.0, -1.0, 1.0])

    def project(self, points: ArrayLike) -> Array:
        """The pixel coordinates (u, v) of world points; NaN for a point behind the camera."""
        local = apply(np.linalg.inv(self.opencv_to_world()), points)
        depth = np.where(local[..., 2:] > 0, local[..., 2:], np.nan)
        return self.focal_px * local[..., :2] / depth + (self.width / 2, self.height / 2)


@lru_cache(maxsize=64)
def _usd_to_world(camera: Camera) -> Array:
    forward = camera.forward if camera.target is None else np.subtract(camera.target, camera.eye)
    return transform(camera.eye, look_along(np.asarray(forward), camera.roll_deg))
