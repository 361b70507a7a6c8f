"""Experiments on a passive joint and the body that it carries, for drawers and doors alike.

Units are the joint's own: metres and newtons for a slide, and radians and newton metres for a hinge.
"""

import numpy as np

from refscene.checks.record import Criterion, at_most, below, noted, relative_error
from refscene.checks.rollout import place_joint, push_joint
from refscene.engines.protocol import Simulation
from refscene.scene.mass import inertia_tensor
from refscene.scene.schema import Joint, Scene
from refscene.scene.values import Duration, Fraction, Frozen, Positive

_UNITS = {"prismatic": "m", "revolute": "rad"}
_LONGEST_PUSH_S = 0.5
_LONGEST_RISE_S = 2.0
"""A joint with little or no damping is pushed hard enough to gain the aimed-for speed in this time."""


class StopLimits(Frozen):
    """The settings and limits of `stops_at_limits`, which pushes a joint against each end of its range.

    Examples:
        >>> from refscene import kit
        >>> limits = kit.StopLimits(effort=3.0, push_s=3.0, error=0.005, overshoot=0.01)
    """

    effort: Positive
    """The force or torque of each push, in N for a slide and in N m for a hinge. It must overcome the friction."""
    push_s: Duration
    """The duration of each push, which must be long enough for the joint to cross its range and settle."""
    error: Positive
    """The limit on the joint's distance from the stop at the end of each push, in metres or radians."""
    overshoot: Positive
    """The limit on how far the joint passes a stop at any step, in metres or radians."""


class MassLimits(Frozen):
    """The limits of `body_reads_back`, which compares what an engine holds for a body with the scene's values.

    Examples:
        >>> from refscene import kit
        >>> limits = kit.MassLimits(mass_relative=1e-5, center_m=1e-5, inertia_relative=1e-4, material_relative=1e-5)
    """

    mass_relative: Positive
    """The limit on the relative error of the mass."""
    center_m: Positive
    """The limit on the distance between the engine's centre of mass and the scene's."""
    inertia_relative: Positive
    """The limit on the relative error of the inertia tensor, which is the largest entry of I⁻¹ ΔI in magnitude."""
    material_relative: Positive
    """The limit on the relative error of each collider's friction and restitution."""


class DynamicsLimits(Frozen):
    """The settings and limits of `damping_and_friction_act`, which pushes a joint below and then above its friction.

    Examples:
        >>> from refscene import kit
        >>> limits = kit.DynamicsLimits(
        ...     readback_relative=1e-5,
        ...     hold_fraction=0.5,
        ...     hold_s=1.0,
        ...     creep=0.001,
        ...     speed=0.2,
        ...     run_s=5.0,
        ...     speed_relative=0.05,
        ... )
    """

    readback_relative: Positive
    """The limit on the relative error of the damping and the friction that the engine holds."""
    hold_fraction: Fraction
    """The effort of the first push, which must not move the joint, as a fraction of the joint's friction."""
    hold_s: Duration
    """The duration of the first push."""
    creep: Positive
    """The limit on how far the joint moves during the first push, in metres or radians."""
    speed: Positive
    """The steady speed that the second push aims for, in m/s or rad/s. Its effort is friction + speed × damping."""
    run_s: Duration
    """The duration of the second push: long enough to reach the steady speed, but not the joint's upper stop."""
    speed_relative: Positive
    """The limit on the relative error of the speed at the end of the second push."""


class InertiaLimits(Frozen):
    """The setting and the limit of `mass_acts`, which infers a body's inertia from how its joint gains speed.

    Examples:
        >>> from refscene import kit
        >>> limits = kit.InertiaLimits(speed=0.5, inertia_relative=0.05)
    """

    speed: Positive
    """The steady speed that the push would reach, in m/s or rad/s. Its effort is friction + speed × damping.

    With little or no damping, the push is instead the one that would reach this speed in 2 s.
    """
    inertia_relative: Positive
    """The limit on the relative error of the inferred mass (on a slide) or moment of inertia (on a hinge)."""


def stops_at_limits(simulation: Simulation, joint: Joint, limits: StopLimits) -> list[Criterion]:
    """Push a joint from its lower limit to its upper one and back, and measure whether it stops at each.

    Args:
        simulation: The loaded scene.
        joint: A slide or a hinge of the scene.
        limits: The effort and duration of the pushes, and the limits on where the joint stops.

    Returns:
        The criteria, for `Check.of`.

    Examples:
        ```python
        criteria = kit.stops_at_limits(simulation, trial.scene.joint("hinge"), limits.D2)
        check = kit.Check.of("D2", "the door stops at its limits", *criteria)
        ```
    """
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
    """Measure whether the engine holds a body's mass properties and the material of each of its colliders.

    The simulation does not step. `mass_acts` and `friction_acts` show that the values also govern the motion.

    Args:
        simulation: The loaded scene.
        scene: The scene with the values that the engine should hold, which is `Trial.scene`.
        name: The name of a body that has a mass.
        limits: The limits on the differences.

    Returns:
        The criteria, for `Check.of`.

    Examples:
        ```python
        criteria = kit.body_reads_back(simulation, trial.scene, "door", limits.D1)
        check = kit.Check.of("D1", "the door has its mass", *criteria)
        ```
    """
    body, held = scene.body(name), simulation.read_body(name)
    assert body.mass is not None
    inertia = inertia_tensor(body.mass)
    in_scene = [scene.materials[shape.material] for shape in body.shapes if shape.material]

    def material_error(quantity: str) -> float:
        values, expected = (sorted(getattr(m, quantity) for m in materials) for materials in (held.materials, in_scene))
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
    """Measure whether the engine holds a joint's damping, friction and any spring, to the relative error `limit`."""
    held = simulation.read_joint(joint.name)
    friction_error = np.max([relative_error(f, joint.friction) for f in (held.static_friction, held.dynamic_friction)])
    criteria = [
        at_most("damping_relative_error", relative_error(held.damping, joint.damping), limit),
        at_most("friction_relative_error", friction_error, limit),
    ]
    if joint.stiffness or held.stiffness:
        criteria.append(at_most("stiffness_relative_error", relative_error(held.stiffness, joint.stiffness), limit))
    return criteria


def damping_and_friction_act(simulation: Simulation, joint: Joint, limits: DynamicsLimits) -> list[Criterion]:
    """Measure whether a joint's damping and friction govern its motion, starting from its lower limit.

    The engine must hold both values. A push below the friction must not move the joint, and a push above it must
    give the steady speed that the damping predicts. A joint with no damping is started at that speed, and must keep it
    under a push that only cancels its friction. Gravity must not drive the joint.

    Args:
        simulation: The loaded scene.
        joint: A slide or a hinge of the scene.
        limits: The efforts and durations of the pushes, and the limits on the motion.

    Returns:
        The criteria, for `Check.of`.

    Examples:
        ```python
        criteria = kit.damping_and_friction_act(simulation, trial.scene.joint("hinge"), limits.D3)
        check = kit.Check.of("D3", "damping and friction act", *criteria)
        ```
    """
    unit = _UNITS[joint.kind]
    place_joint(simulation, joint.name, joint.limits[0])
    creep = push_joint(simulation, joint.name, limits.hold_fraction * joint.friction, limits.hold_s)
    run_s = limits.run_s
    if not joint.damping:
        place_joint(simulation, joint.name, joint.limits[0], limits.speed)
        run_s = min(run_s, 0.8 * (joint.limits[1] - joint.limits[0]) / limits.speed)
    run = push_joint(simulation, joint.name, joint.friction + limits.speed * joint.damping, run_s)
    speed = run.velocity(joint.name)[-1]
    return [
        *joint_reads_back(simulation, joint, limits.readback_relative),
        below(f"creep_{unit}", np.abs(creep.position(joint.name) - joint.limits[0]).max(), limits.creep),
        noted(f"speed_{unit}_s", speed),
        below("speed_relative_error", relative_error(speed, limits.speed), limits.speed_relative),
    ]


def mass_acts(simulation: Simulation, scene: Scene, joint: Joint, limits: InertiaLimits) -> list[Criterion]:
    """Measure whether the body on a joint gains speed as its mass or moment of inertia predicts.

    The joint is pushed from rest at its lower limit for half its time constant (inertia / damping), and for at most
    0.5 s. The inertia is inferred from the speed that the joint reaches.

    Args:
        simulation: The loaded scene.
        scene: The scene with the mass that the body should have, which is `Trial.scene`.
        joint: A level slide or an upright hinge that carries only one body.
        limits: The speed that sets the push's effort, and the limit on the inferred inertia.

    Returns:
        The criteria, for `Check.of`.

    Examples:
        ```python
        criteria = kit.mass_acts(simulation, trial.scene, trial.scene.joint("hinge"), limits.D4)
        check = kit.Check.of("D4", "the door's mass acts", *criteria)
        ```
    """
    mass = scene.body(joint.child).mass
    assert mass is not None
    inertia, frame = mass.mass, joint.frame.matrix()
    if joint.kind == "revolute":
        axis = frame[:3, "XYZ".index(joint.axis)]
        lever = np.cross(axis, mass.center_of_mass - frame[:3, 3])
        inertia = axis @ inertia_tensor(mass) @ axis + mass.mass * lever @ lever
    place_joint(simulation, joint.name, joint.limits[0])
    seconds = min(inertia / joint.damping / 2, _LONGEST_PUSH_S) if joint.damping else _LONGEST_PUSH_S
    net_effort = limits.speed * max(joint.damping, inertia / _LONGEST_RISE_S)
    speed = push_joint(simulation, joint.name, joint.friction + net_effort, seconds).velocity(joint.name)
    of_steady = speed[-1] * joint.damping / net_effort
    with np.errstate(divide="ignore", invalid="ignore"):
        undamped = net_effort * len(speed) * simulation.dt / speed[-1]
        found = undamped * -of_steady / np.log1p(-of_steady) if of_steady else undamped
    name = "mass_kg" if joint.kind == "prismatic" else "inertia_kg_m2"
    return [noted(name, found), below("relative_error", relative_error(found, inertia), limits.inertia_relative)]
