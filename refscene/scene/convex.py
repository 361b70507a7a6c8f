"""Bodies as convex pieces in the world, to measure the gaps between them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from refscene.scene.linkage import motion
from refscene.scene.mesh import hull_planes
from refscene.scene.parts import corners_of
from refscene.scene.pose import apply
from refscene.scene.schema import Body, Joint, Shape
from refscene.scene.values import Array

_STOPS = 9
"""The number of positions, from one limit to the other, at which a body on a joint is tried."""


@dataclass(frozen=True)
class Piece:
    """One shape as a convex cloud of world points."""

    body: Body
    shape: Shape
    points: Array

    def __str__(self) -> str:
        return f"{self.body.name}/{self.shape.name}"

    def gap(self, other: "Piece") -> float:
        """Return the widest gap across any plane between two pieces. If they overlap, it is minus the depth."""
        return float(hull_planes((self.points[:, None] - other.points).reshape(-1, 3))[:, 3].max())


def pieces_of(body: Body, shapes: Iterable[Shape] | None = None) -> list[Piece]:
    """Place some of a body's shapes in the world. By default they are its colliders."""
    chosen = body.colliders if shapes is None else shapes
    return [Piece(body, shape, apply(body.pose.matrix() @ shape.pose.matrix(), corners_of(shape))) for shape in chosen]


def swept(joint: Joint, child: Body) -> Iterator[Piece]:
    """Yield the colliders of a joint's child at positions over the joint's range."""
    if joint.kind == "fixed":
        return
    frame, pieces = child.pose.matrix() @ joint.frame.matrix(), pieces_of(child)
    for position in np.linspace(*joint.limits, _STOPS):
        moved = motion(joint, frame, position)
        yield from (replace(piece, points=apply(moved, piece.points)) for piece in pieces)


def near(firsts: list[Piece], seconds: list[Piece], within_m: float) -> Iterator[tuple[Piece, Piece]]:
    """Yield the pairs of different bodies' pieces whose bounding boxes are within a distance of each other."""
    if not (firsts and seconds):
        return
    (lows, highs), (other_lows, other_highs) = (
        [np.array([end(piece.points, axis=0) for piece in pieces]) for end in (np.min, np.max)]
        for pieces in (firsts, seconds)
    )
    apart = np.maximum(lows[:, None] - other_highs, other_lows - highs[:, None]).max(axis=-1)
    for row, column in np.argwhere(apart <= within_m):
        if firsts[row].body.name != seconds[column].body.name:
            yield firsts[row], seconds[column]


def closer_than(firsts: list[Piece], seconds: list[Piece], gap_m: float) -> Iterator[tuple[Piece, Piece]]:
    """Yield the pairs of different bodies' pieces with less than a gap between them. A negative gap is an overlap."""
    return (pair for pair in near(firsts, seconds, gap_m) if pair[0].gap(pair[1]) < gap_m)
