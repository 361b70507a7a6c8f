"""Where a stage's prims are, in metres and with z up, whatever units and up axis the stage has."""

from typing import Any, NamedTuple

import numpy as np
from pxr import UsdGeom, UsdPhysics

from refscene.scene.pose import transform
from refscene.scene.values import Array
from refscene.usd.stage import split_scale, to_world

_Y_TO_Z = np.array([[1.0, 0, 0], [0, 0, -1], [0, 1, 0]])


class Placed(NamedTuple):
    """A prim's transform, split into a rigid pose and the metres that one of its units spans along each axis."""

    pose: Array
    scale: Array
    """The scale, whose x is negative if the transform mirrors."""
    is_skewed: bool
    """Whether the transform shears or flattens, so that only the position of `pose` holds."""


class Frames:
    """The transforms and the units of one stage.

    They are read in double precision. usd-core's physics parser gives poses too, but only in single precision.
    """

    def __init__(self, stage: Any) -> None:
        self.metres, self.kilograms = UsdGeom.GetStageMetersPerUnit(stage), UsdPhysics.GetStageKilogramsPerUnit(stage)
        turn = _Y_TO_Z if UsdGeom.GetStageUpAxis(stage) == "Y" else np.eye(3)
        self.stage_to_world, self._cache = transform(axes=self.metres * turn), UsdGeom.XformCache()

    def matrix(self, prim: Any) -> Array:
        """Return the matrix that takes a prim's own points to the world. The stage's own frame has no prim."""
        return self.stage_to_world @ to_world(prim, self._cache) if prim else self.stage_to_world

    def place(self, prim: Any) -> Placed:
        matrix = self.matrix(prim)
        with np.errstate(all="ignore"):
            pose, scale = split_scale(matrix)
        if not np.abs(pose[:3, :3].T @ pose[:3, :3] - np.eye(3)).max() <= 1e-3:
            return Placed(transform(matrix[:3, 3]), scale, is_skewed=True)
        handed = np.array([np.sign(np.linalg.det(pose[:3, :3])), 1.0, 1.0])
        scale[np.abs(scale - 1) < 1e-6] = 1.0
        return Placed(pose * np.append(handed, 1.0), scale * handed, is_skewed=False)


def wxyz(quaternion: Any) -> tuple[float, float, float, float]:
    """Convert a USD quaternion. One of all zeros, which is how UsdPhysics says "not set", gives no rotation."""
    values = (quaternion.GetReal(), *quaternion.GetImaginary())
    return values if any(values) else (1.0, 0.0, 0.0, 0.0)
