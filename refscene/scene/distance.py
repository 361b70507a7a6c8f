"""Distances from points to a scene's colliders, for planning."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from refscene.scene.pose import apply
from refscene.scene.schema import Body
from refscene.scene.values import Array


@dataclass(frozen=True)
class Obstacle:
    """A collider's bounding box."""

    name: str
    world_to_box: Array
    half_size: Array

    def distance(self, points: Array) -> Array:
        """Return the signed distance from each world point to the box, which is negative inside it."""
        beyond = np.abs(apply(self.world_to_box, points)) - self.half_size
        return np.linalg.norm(np.maximum(beyond, 0), axis=-1) + np.minimum(beyond.max(axis=-1), 0)


def obstacles(bodies: Iterable[Body]) -> list[Obstacle]:
    """List the bounding box of each collider of the bodies, named `body/shape`."""
    return [
        Obstacle(
            f"{body.name}/{shape.name}",
            np.linalg.inv(body.pose.matrix() @ shape.pose.matrix()),
            np.divide(shape.size, 2),
        )
        for body in bodies
        for shape in body.shapes
        if shape.material
    ]
