"""Newton's laws for the bench's experiments, in forms that need nothing of a body's shape.

Each law predicts one record from some physical values. Steps are taken as the bench's engine takes them: first the
velocity, and then the position.
"""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from refscene.observe.bench.experiments import Drive, Experiment
from refscene.observe.bench.sheets import BenchSheet
from refscene.scene.pose import apply
from refscene.scene.values import Array

_IMPACT_S = 0.008
"""The time after an impact during which the body still touches the bench."""
_SKIPPING = {"launch": 0.02, "": 0.002}
"""The share of a slide's length by which skipping can change it. A body that starts at speed skips most."""


@dataclass(frozen=True)
class Record:
    """The measured motion in one experiment."""

    experiment: Experiment
    times: Array
    values: Array
    """At each time, a joint's position, or the position of a body's `point` in the bench's frame."""
    noise: float
    point: tuple[float, ...] = (0.0, 0.0, 0.0)
    """The point that was followed, in the body's own frame."""
    turns: Array | None = None
    """The body's rotation matrix at each time, if it is not guided."""

    def where(self, is_kept: Array) -> "Record":
        turns = None if self.turns is None else self.turns[is_kept]
        return replace(self, times=self.times[is_kept], values=self.values[is_kept], turns=turns)


class BodyValues(NamedTuple):
    mass: float
    center: Array
    friction: float
    restitution: float
    impact_s: float
    """How long the body stays on the bench as it bounces."""


class JointValues(NamedTuple):
    inertia: float
    damping: float
    friction: float
    stiffness: float
    weight: tuple[float, float]
    """The effort that holds the joint against gravity: at zero, and for a hinge, a quarter turn on."""


def law_of(experiment: Experiment) -> str | None:
    """Name the law that describes an experiment: `flight`, `slide`, `drop` or `joint`. Some experiments have none."""
    if experiment.kind == "drive":
        return "joint" if min(experiment.efforts) >= 0 else None
    if experiment.kind == "toss" or (experiment.kind == "push" and experiment.height):
        return "flight"
    if experiment.kind == "strike" or not getattr(experiment, "guided", True):
        return None
    if experiment.kind == "push" and (experiment.force[0] < 0 or any(experiment.force[1:])):
        return None
    return "drop" if experiment.kind == "drop" else "slide"


def predict(sheet: BenchSheet, record: Record, body: BodyValues) -> Array:
    """Return where a body's followed point is at a record's times."""
    experiment, dt = record.experiment, 1 / sheet.steps_per_second
    start, law = sheet.bodies[experiment.subject].start(experiment), law_of(experiment)
    if law == "flight":
        return _flight(sheet, record, body, start)
    moved = np.zeros((len(record.times), 3))
    if experiment.kind == "drop":
        landing = math.sqrt(2 * experiment.height / sheet.gravity)
        falling, rising = record.times + dt / 2, record.times + dt / 2 - landing - body.impact_s
        bounce = sheet.gravity * rising * (body.restitution * landing - rising / 2) - experiment.height
        moved[:, 2] = np.where(falling < landing, -sheet.gravity * falling**2 / 2, bounce)
    else:
        moved[:, 0] = _slide(sheet, experiment, record.times, body)
    return apply(start, record.point) + moved


def gaps(sheet: BenchSheet, record: Record, body: BodyValues) -> Array:
    """Return how far a record is from its law, in units of its noise."""
    law, off = law_of(record.experiment), record.values - predict(sheet, record, body)
    if law == "slide":  # a body that skips as it slides pays for its height in distance
        start = apply(sheet.bodies[record.experiment.subject].matrix(), record.point)
        skipping = _SKIPPING.get(record.experiment.kind, _SKIPPING[""]) * (record.values[:, 0] - start[0]).clip(0)
        return (off[:, 0] + body.friction * off[:, 2]) / np.hypot(record.noise, skipping)
    return (off[:, 2] if law == "drop" else off.ravel()) / record.noise


def _flight(sheet: BenchSheet, record: Record, body: BodyValues, start: Array) -> Array:
    """The centre of mass follows the force and gravity, and the followed point turns round it."""
    experiment, dt, times = record.experiment, 1 / sheet.steps_per_second, record.times
    steps = np.arange(math.ceil(experiment.watch_s / dt) + 1) * dt
    turns = start[None, :3, :3] if record.turns is None else record.turns
    if experiment.kind == "toss":
        force, acting, velocity = np.array([experiment.force, 0, 0]), np.ones(len(steps)), np.array(experiment.velocity)
        cos, sin, zero = np.cos(experiment.spin * times), np.sin(experiment.spin * times), 0 * times
        turns = np.moveaxis(np.array([[cos, zero, sin], [zero, zero + 1, zero], [-sin, zero, cos]]), -1, 0) @ turns
    else:
        assert experiment.kind == "push"
        force, acting, velocity = (
            np.array(experiment.force),
            ((experiment.duration_s - steps) / dt).clip(0, 1),
            np.zeros(3),
        )
    pushed = np.interp(times, steps, np.append(0, np.cumsum(np.cumsum(acting)))[:-1] * dt**2)
    fallen = np.interp(times, steps, steps * (steps + dt) / 2)
    center = apply(start, body.center) + np.outer(times, velocity) + np.outer(pushed, force / body.mass)
    return center - np.outer(fallen, (0, 0, sheet.gravity)) + turns @ (record.point - body.center)


def _slide(sheet: BenchSheet, experiment: Experiment, times: Array, body: BodyValues) -> Array:
    """A guided body slides along +x under Coulomb's friction, and never back."""
    dt, lead_s, speed = (
        1 / sheet.steps_per_second,
        getattr(experiment, "lead_s", 0.0),
        getattr(experiment, "speed", 0.0),
    )
    steps = np.arange(math.ceil(experiment.watch_s / dt) + 1) * dt
    angle = experiment.angle_at(steps + dt / 2) if experiment.kind == "tilt" else 0 * steps
    gain = sheet.gravity * (np.sin(angle) - body.friction * np.cos(angle))
    if experiment.kind == "push":
        gain += experiment.force[0] / body.mass * ((experiment.duration_s - steps) / dt).clip(0, 1)
    free = speed + np.cumsum(gain) * dt
    velocity = free - np.minimum.accumulate(free.clip(max=0))
    return np.interp(times - lead_s, steps, np.append(0, np.cumsum(velocity))[:-1] * dt) + speed * (
        times - lead_s
    ).clip(max=0)


def swing(sheet: BenchSheet, drive: Drive, times: Array, joint: JointValues) -> Array:
    """Return a joint's position at some times. It stops at zero, and has no other limit."""
    dt, (inertia, damping, friction, stiffness, (weight, turned)) = 1 / sheet.steps_per_second, joint
    steps = np.arange(math.ceil(times[-1] / dt) + 1 if len(times) else 1) * dt
    is_hinge, held = sheet.joints[drive.subject].kind == "revolute", inertia + damping * dt + stiffness * dt**2
    position, velocity, positions = 0.0, 0.0, []
    for effort in drive.effort_at(steps + dt / 2).tolist():
        positions.append(position)
        load = weight * math.cos(position) + turned * math.sin(position) if is_hinge else weight
        momentum = inertia * velocity + dt * (effort - load - stiffness * position)
        velocity = math.copysign(max(abs(momentum) - dt * friction, 0.0), momentum) / held
        position += dt * velocity
        if position < 0:
            position = velocity = 0.0
    return np.interp(times, steps, positions)


def lawful_part(sheet: BenchSheet, record: Record, limit: float) -> Record:
    """Cut a record to the samples that its law describes.

    `limit` is the position at which a joint may meet its stop, or the height at which a body may touch the bench.
    """
    experiment, times, values = record.experiment, record.times, record.values
    law = law_of(experiment)
    if law == "joint":
        is_back = (np.maximum.accumulate(values) > 30 * record.noise) & (values < 5 * record.noise)
        return record.where(~np.logical_or.accumulate((values > limit) | is_back))
    if law == "flight":
        return record.where(~np.logical_or.accumulate(values[:, 2] < limit))
    if experiment.kind == "drop":
        landing, rest = (
            math.sqrt(2 * experiment.height / sheet.gravity),
            apply(sheet.bodies[experiment.subject].start(experiment), record.point),
        )
        is_after = times > landing + _IMPACT_S
        apex = (values[is_after, 2] - rest[2] + experiment.height).max(initial=0.0)
        in_air = is_after & (times < landing + 1.9 * math.sqrt(2 * apex / sheet.gravity))
        return record.where((times < landing - _IMPACT_S) | in_air)
    return record
