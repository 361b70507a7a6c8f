"""Remark on the values in a USD file that look unset, or that no real object could have."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from refscene.scene.pose import apply
from refscene.scene.values import Array
from refscene.usd.read_mass import solid_of
from refscene.usd.saved import UNBOUND, SavedBody, SavedCollider, SavedPhysics

_AIR, _OSMIUM = 1.2, 22_600.0
"""The densities, in kg/m³, between which every solid object lies."""
_SLACK = 1.01
_CORNERS = np.array(np.meshgrid(*[(-0.5, 0.5)] * 3)).reshape(3, -1).T


def implausible(saved: SavedPhysics) -> Iterator[str]:
    """Yield a sentence for each value that looks unset or impossible."""
    colliders = defaultdict(list)
    for collider in saved.colliders.values():
        colliders[collider.body].append(collider)
    for name, body in saved.bodies.items():
        if not body.is_kinematic:
            yield from (f"The body {name} has {problem}." for problem in _of_body(body, colliders[name]))
    for material in dict.fromkeys(c.material for c in saved.colliders.values() if c.material != UNBOUND):
        static, dynamic = material.static_friction, material.dynamic_friction
        problems = {
            "no friction at all, which is the default of UsdPhysics": static == dynamic == 0,
            "frictions of 0.5, which are the defaults of PhysX": static == dynamic == 0.5,
            "more dynamic friction than static friction": dynamic > static,
            "static friction, and no dynamic friction": static > dynamic == 0,
            "a negative friction": min(static, dynamic) < 0,
            "a restitution that is not between 0 and 1": not 0 <= material.restitution <= 1,
        }
        yield from (f"The material {material.name} has {problem}." for problem, found in problems.items() if found)
    for name, joint in saved.joints.items():
        if joint.kind in ("prismatic", "revolute"):
            resistances = (joint.stiffness, joint.damping, joint.static_friction, joint.dynamic_friction)
            problems = {
                "no drive, damping or friction": not any(resistances),
                "a negative stiffness, damping or friction": min(resistances) < 0,
                "a lower limit above its upper one": joint.limits[0] > joint.limits[1],
            }
            yield from (f"The joint {name} has {problem}." for problem, found in problems.items() if found)


def _of_body(body: SavedBody, colliders: list[SavedCollider]) -> Iterator[str]:
    mass, (least, middle, most) = body.mass.mass, sorted(body.mass.principal_inertia)
    if not mass > 0:
        yield f"a mass of {mass:g} kg"
        return
    if not least > 0 or most > _SLACK * (least + middle):
        yield "an impossible inertia: each principal moment must be above zero, and at most the sum of the other two"
    if not (volume := sum(solid_of(collider)[0] for collider in colliders)):
        return
    if not _AIR <= (density := mass / volume) <= _OSMIUM:
        beyond = "less than air" if density < _AIR else "more than any material"
        yield f"{density:.3g} kg/m³ over its colliders, which is {beyond}"
    points = np.vstack([apply(collider.to_body, _outline(collider)) for collider in colliders])
    center, margin = np.array(body.mass.center_of_mass), (_SLACK - 1) * np.ptp(points, axis=0).max()
    if (center < points.min(axis=0) - margin).any() or (center > points.max(axis=0) + margin).any():
        yield "its centre of mass outside the box round its colliders"
    if most > _SLACK * mass * np.square(points - center).sum(axis=1).max():
        yield "more inertia than it would have with all its mass at the furthest point of its colliders"


def _outline(collider: SavedCollider) -> Array:
    return _CORNERS * collider.size if collider.points is None else collider.points
