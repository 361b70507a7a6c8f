"""Moves of a browser's camera. None touches the scene's own cameras."""

from typing import NamedTuple

import numpy as np

from refscene.scene.camera import Camera
from refscene.scene.pose import look_along
from refscene.scene.values import Array

PAN_M, ZOOM = 0.1, 0.8
_STEEPEST = np.radians(89)


class Sight(NamedTuple):
    eye: Array
    target: Array

    @classmethod
    def of(cls, camera: Camera) -> "Sight":
        """It orbits the point of its axis that is nearest to the middle of the scene."""
        eye, ahead = np.array(camera.eye), -camera.usd_to_world()[:3, 2]
        return cls(eye, eye + ahead * max(((0, 0, 0.5) - eye) @ ahead, 0.5))

    def orbit(self, right_deg: float, up_deg: float) -> "Sight":
        x, y, z = offset = self.eye - self.target
        azimuth = np.arctan2(y, x) + np.radians(right_deg)
        elevation = np.clip(np.arctan2(z, np.hypot(x, y)) + np.radians(up_deg), -_STEEPEST, _STEEPEST)
        direction = np.array([*np.cos(elevation) * np.array([np.cos(azimuth), np.sin(azimuth)]), np.sin(elevation)])
        return Sight(self.target + np.linalg.norm(offset) * direction, self.target)

    def pan(self, right: float, up: float) -> "Sight":
        shift = look_along(self.target - self.eye) @ (PAN_M * right, PAN_M * up, 0)
        return Sight(self.eye + shift, self.target + shift)

    def zoom(self, factor: float) -> "Sight":
        return Sight(self.target + factor * (self.eye - self.target), self.target)

    def focus(self, middle: Array, size: float) -> "Sight":
        offset = self.eye - self.target
        return Sight(middle + offset / np.linalg.norm(offset) * max(2 * size, 0.3), middle)
