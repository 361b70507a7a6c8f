"""Measure whether a scene's parts fit together. No engine can tell, since fixed bodies neither collide nor fall."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import product

import numpy as np

from refscene.checks.record import Criterion, none_of
from refscene.scene.parts import bounds, is_ground
from refscene.scene.pose import apply, rotation, transform
from refscene.scene.schema import Body, Joint, Scene, Shape
from refscene.scene.sight import first_below, solid
from refscene.scene.values import Array, Frozen, Positive

_LISTED = 5
_STOPS = 9
"""The number of positions, from one limit to the other, at which a body on a joint is tried."""


class LayoutLimits(Frozen):
    """The limits of `parts_fit`.

    Examples:
        >>> from refscene import kit
        >>> limits = kit.LayoutLimits(overlap_m=0.002, gap_m=0.02)
    """

    overlap_m: Positive = 0.002
    """How deep one body may reach into another."""
    gap_m: Positive = 0.02
    """How far a body or a robot's base may be from what holds it up."""


@dataclass(frozen=True)
class _Piece:
    """One shape as a convex cloud of world points."""

    body: Body
    shape: Shape
    points: Array

    def __str__(self) -> str:
        return f"{self.body.name}/{self.shape.name}"

    def gap(self, other: "_Piece") -> float:
        """Return the widest gap across any plane between two pieces. If they overlap, it is minus the depth."""
        from scipy.spatial import ConvexHull

        differences = (self.points[:, None] - other.points).reshape(-1, 3)
        return float(ConvexHull(differences).equations[:, 3].max())


def parts_fit(scene: Scene, limits: LayoutLimits) -> list[Criterion]:
    """Measure whether any body passes through another, and whether any body or robot floats.

    A body on a joint is tried over the joint's whole range. Decoration, which has no colliders, must keep out of the
    bodies that have them, but may lie in the ground or in other decoration.

    Args:
        scene: The scene, as `Family.check_layout` is given it.
        limits: The limits on overlaps and gaps.

    Returns:
        The criteria, for `Check.of`.

    Examples:
        ```python
        def check_layout(self, scene, limits):
            return [kit.Check.of("D0", "the parts fit together", *kit.parts_fit(scene, kit.LayoutLimits()))]
        ```
    """
    pieces = [piece for body in scene.bodies if body.has_physics for piece in _pieces(body, body.shapes)]
    solids = [piece for piece in pieces if piece.shape.material]
    decor = [piece for body in scene.bodies if not body.has_physics for piece in _pieces(body, body.shapes)]
    raised = [piece for piece in solids if not is_ground(piece.body)]
    gaps = [pair for pair in _near(pieces, pieces, limits.gap_m) if pair[0].body.name < pair[1].body.name]
    swept = [piece for joint in scene.joints for piece in _swept(scene, joint)]
    fixed = [piece for piece in solids if not piece.body.mass]
    clashes = [pair for pair in gaps if pair[0].shape.material and pair[1].shape.material]
    clashes += [*_near(decor, raised, -limits.overlap_m), *_near(swept, fixed, -limits.overlap_m)]
    overlaps = dict.fromkeys(f"{first} is in {second}" for first, second, gap in clashes if gap < -limits.overlap_m)

    held = {body.name for body in scene.bodies if is_ground(body)}
    touching = [{first.body.name, second.body.name} for first, second, gap in gaps if gap <= limits.gap_m]
    while more := {name for pair in touching if pair & held for name in pair} - held:
        held |= more
    floating = [body.name for body in scene.bodies if body.colliders and body.name not in held]
    for robot in scene.robots:
        x, y, z = robot.base.position
        if abs(first_below(scene.bodies, (x, y, z + 2 * limits.gap_m))[1] - z) > limits.gap_m:
            floating.append(robot.name)
    return [none_of("overlaps", [*overlaps][:_LISTED]), none_of("unsupported", floating[:_LISTED])]


def gap_under(scene: Scene, body: str, shape: str) -> float:
    """Return the gap from a body's top up to a level shape, named `body/shape`. It is infinite if that is not above."""
    owner, _, name = shape.partition("/")
    above = bounds(scene.body(owner).model_copy(update={"shapes": (scene.body(owner).shape(name),)}))
    below = bounds(scene.body(body))
    center = below.mean(axis=0)[:2]
    is_under = (above[0, :2] <= center).all() and (center <= above[1, :2]).all()
    return round(float(above[0, 2] - below[1, 2]), 6) if is_under else np.inf


@cache
def _unit_points(kind: str) -> Array:
    """Return points whose hull is nearly the unit primitive, which fills the cube from -1 to 1."""
    if kind == "box":
        return np.array(list(product((-1.0, 1.0), repeat=3)))
    turns = np.linspace(0, 2 * np.pi, 24, endpoint=False)
    ups = np.linspace(-np.pi / 2, np.pi / 2, 13)
    rings = [(1.0, -1.0), (1.0, 1.0)] if kind == "cylinder" else zip(np.cos(ups), np.sin(ups), strict=True)
    return np.array([(radius * np.cos(turn), radius * np.sin(turn), z) for (radius, z), turn in product(rings, turns)])


def _pieces(body: Body, shapes: tuple[Shape, ...]) -> list[_Piece]:
    return [_Piece(body, shape, apply(solid(body, shape).to_world, _unit_points(shape.kind))) for shape in shapes]


def _swept(scene: Scene, joint: Joint) -> Iterator[_Piece]:
    """Yield the colliders of a joint's child at positions over the joint's range."""
    if joint.kind == "fixed":
        return
    child, axis = scene.body(joint.child), np.eye(3)["XYZ".index(joint.axis)]
    frame, pieces = child.pose.matrix() @ joint.frame.matrix(), _pieces(child, child.colliders)
    for position in np.linspace(*joint.limits, _STOPS):
        turn = rotation([np.cos(position / 2), *np.sin(position / 2) * axis]).as_matrix()
        moved = transform(position * axis) if joint.kind == "prismatic" else transform(axes=turn)
        for piece in pieces:
            yield _Piece(child, piece.shape, apply(frame @ moved @ np.linalg.inv(frame), piece.points))


def _near(firsts: list[_Piece], seconds: list[_Piece], within_m: float) -> Iterator[tuple[_Piece, _Piece, float]]:
    """Yield the pairs of different bodies' pieces whose bounding boxes are within a distance, each with its gap."""
    if not (firsts and seconds):
        return
    (lows, highs), (other_lows, other_highs) = (
        [np.array([end(piece.points, axis=0) for piece in pieces]) for end in (np.min, np.max)]
        for pieces in (firsts, seconds)
    )
    apart = np.maximum(lows[:, None] - other_highs, other_lows - highs[:, None]).max(axis=-1)
    for row, column in np.argwhere(apart <= within_m):
        if firsts[row].body is not seconds[column].body:
            yield firsts[row], seconds[column], firsts[row].gap(seconds[column])
