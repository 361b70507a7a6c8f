"""Orbit, pan and zoom a browser's camera. The scene's own cameras never move."""

from typing import NamedTuple

import numpy as np

from refscene.scene.camera import Camera
from refscene.scene.pose import look_along
from refscene.scene.values import Array

PAN_M, ZOOM = 0.1, 0.8
_STEEPEST = np.radians(89)


class Sight(NamedTuple):
    """A browser camera's position and the point that it looks at, both in the world frame."""

    eye: Array
    target: Array

    @classmethod
    def of(cls, camera: Camera) -> "Sight":
        """Take a scene camera's view. The target is the point of its axis that is nearest to the scene's middle."""
        eye, ahead = np.array(camera.eye), -camera.usd_to_world()[:3, 2]
        return cls(eye, eye + ahead * max(((0, 0, 0.5) - eye) @ ahead, 0.5))

    def orbit(self, right_deg: float, up_deg: float) -> "Sight":
        """Move the eye round the target, and stop short of looking straight up or down."""
        x, y, z = offset = self.eye - self.target
        azimuth = np.arctan2(y, x) + np.radians(right_deg)
        elevation = np.clip(np.arctan2(z, np.hypot(x, y)) + np.radians(up_deg), -_STEEPEST, _STEEPEST)
        direction = np.array([*np.cos(elevation) * np.array([np.cos(azimuth), np.sin(azimuth)]), np.sin(elevation)])
        return Sight(self.target + np.linalg.norm(offset) * direction, self.target)

    def pan(self, right: float, up: float) -> "Sight":
        """Shift the eye and the target across the view, in steps of `PAN_M`."""
        shift = look_along(self.target - self.eye) @ (PAN_M * right, PAN_M * up, 0)
        return Sight(self.eye + shift, self.target + shift)

    def zoom(self, factor: float) -> "Sight":
        """Multiply the eye's distance from the target by a factor."""
        return Sight(self.target + factor * (self.eye - self.target), self.target)

    def focus(self, middle: Array, size: float) -> "Sight":
        """Look at a part from the same direction, at a distance that fits its size."""
        offset = self.eye - self.target
        return Sight(middle + offset / np.linalg.norm(offset) * max(2 * size, 0.3), middle)
