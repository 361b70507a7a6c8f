"""Find the surface under a point, and set a body down on it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from refscene.scene.mesh import hull_planes
from refscene.scene.parts import bounds
from refscene.scene.pose import Pose, transform, turning
from refscene.scene.schema import Body, Shape
from refscene.scene.sight import first_below, solid
from refscene.scene.values import Array

CLEARANCE_M = 1e-4
"""The gap that is left under a body that is set down, so that rounding never starts it inside its support."""
_APART_M = 1e-4
_FLAT_M = 3e-5
"""How far above a body's lowest point another may be, and still count as one that the body stands on."""


@dataclass(frozen=True)
class Spot:
    """A point on the upper side of a collider."""

    body: Body
    shape: Shape
    point: Array
    normal: Array

    @property
    def frame(self) -> Array:
        """The frame at the point whose z is the normal. It is the world's, tilted by the least angle."""
        return transform(self.point, turning((0, 0, 1), self.normal))

    def under(self, body: Body, axes: Array) -> Array:
        """Return the pose that sets a body down with its origin over the spot. `axes` are its own, in `frame`."""
        lowest = bounds(body.model_copy(update={"pose": Pose.from_matrix(transform(axes=axes))}))[0, 2]
        return self.frame @ transform((0, 0, CLEARANCE_M - lowest), axes)


def spot_below(bodies: Sequence[Body], point: ArrayLike) -> Spot | None:
    """Find where a ray straight down from a world point first meets one of the bodies' colliders, if it does."""
    found, height = first_below(bodies, point)
    if not found:
        return None
    here, down = np.array(point, float), np.array([[0.0, 0.0, -1.0]])
    drops = [solid(*found).entry(here + step, down)[0] for step in _APART_M * np.eye(3)[:2]]
    if not np.isfinite(drops).all():  # the very edge of a collider holds nothing up
        return None
    normal = np.append((np.array(drops) - (here[2] - height)) / _APART_M, 1.0).round(7)
    return Spot(*found, np.array([*here[:2], height]), normal / np.linalg.norm(normal))


def standing_margin(points: Array, center: ArrayLike) -> float:
    """Return how far a centre of mass is inside the outline of a solid's lowest points. It tips if that is negative."""
    from scipy.spatial import QhullError

    feet = points[points[:, 2] < points[:, 2].min() + _FLAT_M, :2]
    try:
        edges = hull_planes(feet)
    except (QhullError, ValueError):  # it stands on a point or on a line
        return 0.0
    return float(-(edges[:, :2] @ np.asarray(center)[:2] + edges[:, 2]).max())
