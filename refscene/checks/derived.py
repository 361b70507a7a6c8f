"""The checks that follow from a scene's θ, so that a family needs none of its own."""

from collections.abc import Iterator
from functools import cache

import numpy as np

from refscene.checks.arm import HomeLimits
from refscene.checks.free_laws import Bench
from refscene.checks.joint_laws import Pushes
from refscene.checks.joints import MassLimits, body_reads_back, joint_reads_back
from refscene.checks.record import Check, Criterion, at_most, below, none_of, noted, of_part, relative_error
from refscene.checks.rollout import wait
from refscene.checks.trial import Trial
from refscene.engines.protocol import Simulation
from refscene.scene.linkage import carried
from refscene.scene.pose import turn_deg
from refscene.scene.quantities import CONTACT_FRICTION, Quantity, split_key
from refscene.scene.values import Duration, Frozen, Positive
from refscene.usd.read_physics import read_physics

_MARK_IT = "Mark it inert, with the reason"


class DerivedLimits(Frozen):
    """The limits of `derived_checks`. The defaults are the ones that refscene's own families are held to.

    Examples:
        >>> from refscene import kit
        >>> kit.DerivedLimits(friction=0.01).mass_relative
        0.02
    """

    rest_s: Duration = 1.0
    """How long the scene is left alone."""
    rest_m: Positive = 0.001
    """How far a body may move in that time."""
    rest_deg: Positive = 1.0
    """How far a body may turn in that time."""
    robot: HomeLimits = HomeLimits(joint_error_rad=0.01, hand_error_m=0.005, hand_error_deg=1.0, readback_relative=1e-5)
    """How well each robot must hold its home pose in that time."""
    readback: MassLimits = MassLimits(mass_relative=1e-5, center_m=1e-5, inertia_relative=1e-3, material_relative=1e-5)
    """The limits on the values that the engine holds. `material_relative` is for joints' values too."""
    mass_relative: Positive = 0.02
    """The limit on the relative error of a mass that is measured from motion."""
    center_m: Positive = 0.001
    """The limit on the error of each measured coordinate of a centre of mass."""
    friction: Positive = 0.02
    """The limit on the error of a measured coefficient of friction."""
    restitution: Positive = 0.03
    """The limit on the error of a measured coefficient of restitution."""
    joint_relative: Positive = 0.05
    """The limit on the relative error of a joint's measured damping, friction and stiffness."""


def derived_checks(trial: Trial, limits: DerivedLimits | None = None) -> list[Check]:
    """Prove that a scene behaves as its θ says, for bodies of any shape and joints at any angle.

    There are three checks. In `rests`, nothing moves while the scene is left alone. In `holds`, the engine reads back
    every body's, joint's and material's values. In `acts`, each parameter of θ is measured from the motion in a probe
    that depends on it. A parameter on which no probe depends fails `acts`, unless it has a `Parameter.inert`.

    Args:
        trial: The scene and the engine, as `Family.check` is given them.
        limits: The limits. By default they are those of `DerivedLimits()`.

    Examples:
        ```python
        def check(self, trial, limits):
            return kit.Outcome(kit.derived_checks(trial))
        ```
    """
    limits = limits or DerivedLimits()
    with trial.load() as simulation:
        return [
            Check.of("rests", "the scene is at rest", *_rests(trial, simulation, limits)),
            Check.of("holds", "the engine holds θ", *_holds(trial, simulation, limits.readback)),
            Check.of("acts", "each parameter of θ governs the motion", *_acts(trial, simulation, limits)),
        ]


def _rests(trial: Trial, simulation: Simulation, limits: DerivedLimits) -> Iterator[Criterion]:
    rollout = wait(simulation, limits.rest_s)
    for body in (body for body in trial.scene.bodies if body.mass and body.shapes):
        poses = rollout.pose(body.name)
        moved = np.linalg.norm(poses[:, :3] - body.pose.position, axis=1).max()
        yield below(f"{body.name}.moved_m", moved, limits.rest_m)
        yield below(f"{body.name}.turned_deg", turn_deg(poses[:, 3:], body.pose.orientation).max(), limits.rest_deg)
    for robot in trial.scene.robots:
        arm = trial.arm(robot.name)
        base = below("base_error_m", arm.base_error(rollout)[0], limits.rest_m)
        drives = arm.reads_back(simulation, limits.robot.readback_relative)
        yield from of_part(robot.name, [base, *arm.holds_pose(rollout, limits.robot), *drives])


def _holds(trial: Trial, simulation: Simulation, limits: MassLimits) -> Iterator[Criterion]:
    scene = trial.scene
    for body in (body for body in scene.bodies if body.mass):
        yield from of_part(body.name, body_reads_back(simulation, scene, body.name, limits))
    for joint in (joint for joint in scene.joints if joint.kind != "fixed"):
        yield from of_part(joint.name, joint_reads_back(simulation, joint, limits.material_relative))
    moving = {shape.material for body in scene.bodies if body.mass for shape in body.colliders}
    keys = [key for key in scene.theta if split_key(key)[1].owner == "material" and split_key(key)[0] not in moving]
    # PhysX does not give out a static collider's material, so that is read from the file.
    saved = {c.material.name: c.material for c in read_physics(trial.usd).colliders.values()} if keys else {}
    for key in keys:
        owner, quantity = split_key(key)
        held = quantity.read(saved[owner], quantity.saved_field) if owner in saved else np.nan
        yield at_most(f"{key}_relative_error", relative_error(held, trial.theta(key)), limits.material_relative)


def _acts(trial: Trial, simulation: Simulation, limits: DerivedLimits) -> Iterator[Criterion]:
    scene, bench, idle = trial.scene, Bench(simulation, trial.scene), []
    flight = cache(lambda name: bench.flight(scene.body(name)))

    @cache
    def pushes(name: str) -> Pushes:
        bench.clear()
        return Pushes.measure(simulation, scene, scene.joint(name))

    for key, parameter in scene.theta.items():
        if parameter.inert:
            continue
        owner, quantity = split_key(key)
        moving = [joint for joint in scene.joints if joint.kind != "fixed"]
        holders = [j for j in moving if j.name == owner or owner in carried(scene.joints, j.child)]
        shown: float | None = None
        if quantity.owner == "material":
            shown = _contact_value(bench, owner, quantity)
        elif holders:
            nearest = min(holders, key=lambda joint: len(carried(scene.joints, joint.child)))
            shown = pushes(nearest.name).value_shown(scene, key)
        elif any(body.name == owner for body in bench.free):
            mass, center = flight(owner)
            shown = mass if quantity.component is None else center[quantity.component]
        if shown is None:
            idle.append(f"no probe depends on {key}. {_MARK_IT}")
        else:
            yield from (noted(key, shown), _within(key, quantity, shown, parameter.value, limits))
    yield none_of("without_effect", idle)


def _within(key: str, quantity: Quantity, shown: float, value: float, limits: DerivedLimits) -> Criterion:
    if quantity.error_scale == "log":
        limit = limits.joint_relative if quantity.owner == "joint" else limits.mass_relative
        return below(f"{key}_relative_error", relative_error(shown, value), limit)
    of_material = limits.friction if quantity is CONTACT_FRICTION else limits.restitution
    return below(f"{key}_error", abs(shown - value), limits.center_m if quantity.owner == "body" else of_material)


def _contact_value(bench: Bench, material: str, quantity: Quantity) -> float | None:
    """Measure a material's friction or restitution, between a free body and a static one. The larger of two acts."""
    scene = bench.scene
    value = {name: quantity.read(each) for name, each in scene.materials.items()}
    measure = bench.friction if quantity is CONTACT_FRICTION else bench.restitution
    surfaces = [(body, shape) for body in reversed(bench.fixtures) if not body.mass for shape in body.colliders]
    for body in bench.free:
        own = {str(shape.material) for shape in body.colliders}
        for surface, shape in surfaces:
            meeting = own | {str(shape.material)}
            is_certain = material == shape.material or own == {material}
            if is_certain and all(value[name] <= value[material] for name in meeting):
                for spot in bench.spots(surface, shape):
                    if (shown := measure(body, spot)) is not None:
                        return shown
    return None
