"""Give a laid-out scene its physical values: the priors that follow from its looks, and θ drawn from them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from refscene.errors import ConfigError
from refscene.families.declared.config import AUTO, JointSpec, Valued
from refscene.families.declared.making import Item
from refscene.scene.convex import pieces_of
from refscene.scene.linkage import free_bodies, load_on, span_of
from refscene.scene.pose import Pose
from refscene.scene.quantities import (
    CENTER_OF_MASS,
    CONTACT_FRICTION,
    JOINT_DAMPING,
    JOINT_FRICTION,
    JOINT_STIFFNESS,
    MASS,
    RESTITUTION,
    split_key,
)
from refscene.scene.schema import Body, Joint, Scene
from refscene.scene.support import standing_margin
from refscene.scene.theta import Parameter, draw
from refscene.scene.values import Range, significant

_OFF_CENTRE = 0.12
"""How far hidden contents move a centre of mass each way, as a fraction of the body's size along that axis."""
_LEAST_OFF_CENTRE_M = 0.001
_DAMPING_PER_S, _STIFFNESS_PER_S2, _FRICTION_PER_S2 = (2.0, 8.0), (10.0, 30.0), (0.4, 1.6)
"""The ranges of a joint's values, as multiples of the inertia that it carries and, for friction, of its travel."""
_FRICTION_OF_WEIGHT, _FRICTION_THAT_HOLDS = (0.04, 0.16), (1.2, 2.4)
"""A joint's friction as a share of gravity's effort: where a stop bears that effort, and where only friction can."""


@dataclass(frozen=True)
class _Value:
    """One physical value before it is drawn."""

    ends: Range
    is_hidden: bool
    inert: str | None = None

    @property
    def middle(self) -> float:
        return significant(sum(self.ends) / 2)


def with_theta(scene: Scene, items: list[Item], joints: Mapping[str, JointSpec], random: np.random.Generator) -> Scene:
    """Draw θ and set the other physical values, in a scene whose bodies all weigh 1 kg."""
    free, values = {body.name for body in free_bodies(scene)}, dict[str, _Value]()
    for item in items:
        values |= _chosen(item.spec, dict(_of_item(item, scene, free)))
    heaviest = scene.with_values({key: value.ends[1] for key, value in values.items() if key.endswith(".mass")})
    typical = scene.with_values({key: value.middle for key, value in values.items()})
    for item in (item for item in items if item.joints):
        springs = {item.label(name) for name in item.thing.springs}
        offered = [_of_joint(joint, typical, heaviest, joint.name in springs) for joint in item.joints[1:]]
        values |= _chosen(item.spec, {key: offer for each in offered for key, offer in each.items()})
    for name, spec in joints.items():
        values |= _chosen(spec, _of_joint(scene.joint(name), typical, heaviest, False))
    for item in items:
        owners = {item.label(part.name) for part in item.thing.parts} | {joint.name for joint in item.joints}
        _require_used(
            f"The body {item.name}", item.spec, {key: v for key, v in values.items() if split_key(key)[0] in owners}
        )
    for name, spec in joints.items():
        _require_used(f"The joint {name}", spec, {key: v for key, v in values.items() if split_key(key)[0] == name})
    drawn = {key: draw(random, each.ends, "").value if each.is_hidden else each.middle for key, each in values.items()}
    scene, theta = scene.with_values(drawn), {}
    for key in (key for key, value in values.items() if value.is_hidden):
        owner, quantity = split_key(key)
        unit = quantity.unit_on(scene.joint(owner).kind) if quantity.owner == "joint" else quantity.unit
        inert = values[key].inert or _masked(scene, key, free)
        theta[key] = Parameter(value=drawn[key], unit=unit, prior=values[key].ends, inert=inert)
    return Scene(**dict(scene) | {"theta": theta})


def _require_used(subject: str, spec: Valued, values: Mapping[str, _Value]) -> None:
    """Refuse a config that names a value which the object does not have, such as the mass of a fixed body."""
    kinds = {split_key(key)[1].name: value.is_hidden for key, value in values.items()}
    for kind in (kind for kind in (*(spec.theta or ()), *spec.values) if kind not in kinds):
        raise ConfigError(
            f"{subject} has no {kind}: only what moves has a mass, and only a joint has a joint's values."
        )
    for kind in (kind for kind in spec.inert if not kinds.get(kind)):
        raise ConfigError(f"{subject} marks {kind} as inert, and that is not in its theta.")


def _chosen(spec: Valued, offered: Mapping[str, tuple[Range | None, bool]]) -> dict[str, _Value]:
    """Apply what a config says to the values of one object.

    `offered` has each value's automatic range, or None if it can have none, and whether it is hidden by default. A
    value that is not hidden takes the middle of its range if it is hidden by default, and else stays as it is.
    """
    found, theta = {}, spec.theta
    for key, (automatic, by_default) in offered.items():
        kind = split_key(key)[1].name
        given = (theta or {}).get(kind, AUTO if theta is None and by_default else None)
        if kind in spec.values:
            found[key] = _Value((spec.values[kind], spec.values[kind]), False)
        elif isinstance(given, tuple):
            found[key] = _Value(given, True, spec.inert.get(kind))
        elif given and automatic:
            found[key] = _Value(automatic, True, spec.inert.get(kind))
        elif given and theta:
            raise ConfigError(f"{key} has no automatic range, because the body would not stay at rest. Give one.")
        elif automatic and by_default and split_key(key)[1].component is None:
            found[key] = _Value(automatic, False)
    return found


def _of_item(item: Item, scene: Scene, free: set[str]) -> Iterator[tuple[str, tuple[Range | None, bool]]]:
    """Yield the values that an object's bodies and surfaces can have, in the form that `_chosen` takes."""
    for part in item.thing.parts:
        body = scene.body(item.label(part.name))
        if body.mass and not (item.joints and body.name == item.name):
            yield f"{body.name}.{MASS.name}", (item.mass_range(part), True)
            has_contents = body.name in free and bool(part.room_m3 or item.spec.file)
            for quantity, ends in zip(CENTER_OF_MASS, _center_ranges(body, body.name in free), strict=True):
                yield f"{body.name}.{quantity.name}", (ends, has_contents)
        yield f"{body.name}.{CONTACT_FRICTION.name}", (item.material.friction, body.name in free)
        yield f"{body.name}.{RESTITUTION.name}", (item.material.restitution, body.name in free)


def _center_ranges(body: Body, must_stand: bool) -> list[Range | None]:
    """Return the range of each coordinate of a centre of mass. Anywhere in them, a free body stands as it did."""
    assert body.solid is not None
    points = np.vstack([piece.points for piece in pieces_of(body.model_copy(update={"pose": Pose()}))])
    center, reach = body.solid.center_of_mass, _OFF_CENTRE * np.ptp(points, axis=0)
    if must_stand:
        margin = standing_margin(points, center)
        reach = np.minimum(reach, margin * np.array([0.5, 0.5, 2.0]))
    return [
        (round(middle - half, 4) + 0.0, round(middle + half, 4) + 0.0) if half >= _LEAST_OFF_CENTRE_M else None
        for middle, half in zip(center, reach.tolist(), strict=True)
    ]


def _of_joint(joint: Joint, typical: Scene, heaviest: Scene, has_spring: bool) -> dict[str, tuple[Range | None, bool]]:
    """Return a joint's automatic ranges. They scale with what it carries, so a lid and a door move alike."""
    inertia, span = load_on(typical, joint)[0], span_of(joint)
    weight = max(abs(load_on(typical, joint, position)[1]) for position in np.linspace(0, span, 5))
    at_rest = load_on(heaviest, joint)[1]
    unborne = 0.0 if at_rest > 0 and not joint.limits[0] else abs(at_rest)
    friction = np.multiply(_FRICTION_PER_S2, inertia * span) + np.multiply(_FRICTION_OF_WEIGHT, weight)
    ranges = {
        JOINT_DAMPING.name: np.multiply(_DAMPING_PER_S, inertia + weight / span / _STIFFNESS_PER_S2[1]),
        JOINT_FRICTION.name: friction + np.multiply(_FRICTION_THAT_HOLDS, unborne),
        JOINT_STIFFNESS.name: np.multiply(_STIFFNESS_PER_S2, inertia),
    }
    return {
        f"{joint.name}.{kind}": (
            (significant(low, 3), significant(high, 3)),
            has_spring or kind != JOINT_STIFFNESS.name,
        )
        for kind, (low, high) in ranges.items()
    }


def _masked(scene: Scene, key: str, free: set[str]) -> str | None:
    """Say why a surface's value is inert in this draw, if all that it can meet has a larger one."""
    owner, quantity = split_key(key)
    if quantity.owner != "material":
        return None
    met = [body.name for body in scene.bodies if (not body.mass if owner in free else body.name in free)]
    if met and all(scene.value_of(f"{name}.{quantity.name}") > scene.value_of(key) for name in met):
        return "Everything that can slide or fall against it has a larger value, and the larger of two acts."
    return None
