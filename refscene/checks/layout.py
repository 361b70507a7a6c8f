"""Measure whether a scene's parts fit together. No engine can tell, since fixed bodies neither collide nor fall."""

import numpy as np

from refscene.checks.record import Criterion, none_of
from refscene.scene.convex import closer_than, near, pieces_of, swept
from refscene.scene.linkage import carried
from refscene.scene.parts import bounds, is_ground
from refscene.scene.schema import Scene
from refscene.scene.sight import first_below
from refscene.scene.values import Frozen, Positive

_LISTED = 5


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
    joints_hold: bool = False
    """Whether bodies that joints link count as one object. They never collide, so they may then overlap or be apart."""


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
    pieces = [piece for body in scene.bodies if body.has_physics for piece in pieces_of(body, body.shapes)]
    solids = [piece for piece in pieces if piece.shape.material]
    decor = [piece for body in scene.bodies if not body.has_physics for piece in pieces_of(body, body.shapes)]
    raised = [piece for piece in solids if not is_ground(piece.body)]
    moving = [piece for joint in scene.joints for piece in swept(joint, scene.body(joint.child))]
    fixed = [piece for piece in solids if not piece.body.mass]
    roots = [joint.child for joint in scene.joints if joint.parent is None and limits.joints_hold]
    touching = [set(carried(scene.joints, root)) for root in roots]
    clashes = [
        (first, second)
        for first, second in near(solids, solids, -limits.overlap_m)
        if first.body.name < second.body.name
        and not any({first.body.name, second.body.name} <= linked for linked in touching)
        and first.gap(second) < -limits.overlap_m
    ]
    clashes += [*closer_than(decor, raised, -limits.overlap_m), *closer_than(moving, fixed, -limits.overlap_m)]
    overlaps = dict.fromkeys(f"{first} is in {second}" for first, second in clashes)

    for first, second in near(pieces, pieces, limits.gap_m):
        pair = {first.body.name, second.body.name}
        if not any(pair <= known for known in touching) and first.gap(second) <= limits.gap_m:
            touching.append(pair)
    held = {body.name for body in scene.bodies if is_ground(body)}
    while more := {name for group in touching if group & held for name in group} - held:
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
