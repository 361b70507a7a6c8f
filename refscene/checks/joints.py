"""Probes of a passive joint and the body on it, for drawers and doors alike. Units are the joint's own."""

import numpy as np

from refscene.checks.record import Criterion, at_most, below, noted, relative_error
from refscene.checks.rollout import place_joint, push_joint
from refscene.engines.protocol import Simulation
from refscene.scene.parts import inertia_tensor
from refscene.scene.schema import Joint, Scene
from refscene.scene.values import Duration, Fraction, Frozen, Positive

_UNITS = {"prismatic": "m", "revolute": "rad"}
_LONGEST_PUSH_S = 0.5


class StopLimits(Frozen):
    effort: Positive
    push_s: Duration
    error: Positive
    overshoot: Positive


class MassLimits(Frozen):
    mass_relative: Positive
    center_m: Positive
    inertia_relative: Positive
    material_relative: Positive


class DynamicsLimits(Frozen):
    readback_relative: Positive
    hold_fraction: Fraction
    """Of the joint's friction: a push that must not move it."""
    hold_s: Duration
    creep: Positive
    speed: Positive
    """The steady speed that the second push should give."""
    run_s: Duration
    speed_relative: Positive


class InertiaLimits(Frozen):
    speed: Positive
    """The steady speed that the push would give in the end."""
    inertia_relative: Positive


def stops_at_limits(simulation: Simulation, joint: Joint, limits: StopLimits) -> list[Criterion]:
    (lower, upper), unit = joint.limits, _UNITS[joint.kind]
    place_joint(simulation, joint.name, lower)
    out, back = (
        push_joint(simulation, joint.name, sign * limits.effort, limits.push_s).position(joint.name) for sign in (1, -1)
    )
    return [
        below(f"upper_error_{unit}", abs(out[-1] - upper), limits.error),
        below(f"lower_error_{unit}", abs(back[-1] - lower), limits.error),
        below(f"overshoot_{unit}", np.max([0.0, out.max() - upper, lower - back.min()]), limits.overshoot),
    ]


def body_reads_back(simulation: Simulation, scene: Scene, name: str, limits: MassLimits) -> list[Criterion]:
    """The engine holds the body's mass properties, and the material of each of its colliders."""
    body, held = scene.body(name), simulation.read_body(name)
    assert body.mass is not None
    inertia = inertia_tensor(body.mass)
    meant = [scene.materials[shape.material] for shape in body.shapes if shape.material]

    def material_error(quantity: str) -> float:
        values, expected = (sorted(getattr(m, quantity) for m in materials) for materials in (held.materials, meant))
        return np.max([0.0, *map(relative_error, values, expected)]) if len(values) == len(expected) else np.nan

    return [
        noted("mass_kg", held.mass),
        at_most("mass_relative_error", relative_error(held.mass, body.mass.mass), limits.mass_relative),
        below("center_error_m", np.linalg.norm(held.center_of_mass - body.mass.center_of_mass), limits.center_m),
        below(
            "inertia_relative_error",
            np.abs(np.linalg.solve(inertia, held.inertia - inertia)).max(),
            limits.inertia_relative,
        ),
        at_most("friction_relative_error", material_error("friction"), limits.material_relative),
        at_most("restitution_relative_error", material_error("restitution"), limits.material_relative),
    ]


def joint_reads_back(simulation: Simulation, joint: Joint, limit: float) -> list[Criterion]:
    held = simulation.read_joint(joint.name)
    friction_error = np.max([relative_error(f, joint.friction) for f in (held.static_friction, held.dynamic_friction)])
    return [
        at_most("damping_relative_error", relative_error(held.damping, joint.damping), limit),
        at_most("friction_relative_error", friction_error, limit),
    ]


def damping_and_friction_act(simulation: Simulation, joint: Joint, limits: DynamicsLimits) -> list[Criterion]:
    """They read back; a push below the friction moves nothing; a push above it gives the predicted speed."""
    unit = _UNITS[joint.kind]
    place_joint(simulation, joint.name, joint.limits[0])
    creep = push_joint(simulation, joint.name, limits.hold_fraction * joint.friction, limits.hold_s)
    run = push_joint(simulation, joint.name, joint.friction + limits.speed * joint.damping, limits.run_s)
    speed = run.velocity(joint.name)[-1]
    return [
        *joint_reads_back(simulation, joint, limits.readback_relative),
        below(f"creep_{unit}", np.abs(creep.position(joint.name) - joint.limits[0]).max(), limits.creep),
        noted(f"speed_{unit}_s", speed),
        below("speed_relative_error", relative_error(speed, limits.speed), limits.speed_relative),
    ]


def mass_acts(simulation: Simulation, scene: Scene, joint: Joint, limits: InertiaLimits) -> list[Criterion]:
    """Pushed from rest for half its time constant, the body gains the speed that its mass allows.

    The joint must be level (a slide) or upright (a hinge), and carry that one body.
    """
    mass = scene.body(joint.child).mass
    assert mass is not None
    inertia, frame = mass.mass, joint.frame.matrix()
    if joint.kind == "revolute":
        axis = frame[:3, "XYZ".index(joint.axis)]
        arm = np.cross(axis, mass.center_of_mass - frame[:3, 3])
        inertia = axis @ inertia_tensor(mass) @ axis + mass.mass * arm @ arm
    place_joint(simulation, joint.name, joint.limits[0])
    seconds = min(inertia / joint.damping / 2, _LONGEST_PUSH_S)
    speed = push_joint(simulation, joint.name, joint.friction + limits.speed * joint.damping, seconds).velocity(
        joint.name
    )
    with np.errstate(divide="ignore", invalid="ignore"):
        found = -joint.damping * len(speed) * simulation.dt / np.log1p(-speed[-1] / limits.speed)
    name = "mass_kg" if joint.kind == "prismatic" else "inertia_kg_m2"
    return [noted(name, found), below("relative_error", relative_error(found, inertia), limits.inertia_relative)]
