"""Choose a scene's clips and its lab's bounds. They follow from its shapes and priors, and never from θ."""

import math
from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np

from refscene.errors import ConfigError
from refscene.observe.auto_probes import at_prior, efforts_of
from refscene.observe.bench.experiments import (
    FRAMES,
    LEAD_S,
    METHODS,
    Drive,
    Drop,
    Experiment,
    Launch,
    Push,
    Strike,
    Tilt,
    Toss,
)
from refscene.observe.bench.running import ENGINE, Bench
from refscene.observe.bench.sheets import BodyBounds, LabSheet
from refscene.observe.levels import Level
from refscene.observe.probes import Gauge
from refscene.scene.convex import pieces_of
from refscene.scene.pose import Pose, apply
from refscene.scene.quantities import CENTER_OF_MASS
from refscene.scene.values import Array, significant, tidy

_DROP_M, _TOSS_S, _TOSS_M_S2, _SPIN_RAD_S = 0.13, 0.45, 4.0, 8.0
_BALL_M, _APPROACH_M = (0.01, 0.02), 0.12
_STRONGEST_M_S2 = 30.0
"""The acceleration that the largest force of the lab gives the heaviest body that the prior allows."""


def outline(bench: Bench, label: str) -> Array:
    """Return the corners of a free body's colliders, in its own frame."""
    return np.vstack([piece.points for piece in pieces_of(bench.body(label).model_copy(update={"pose": Pose()}))])


def shared_fields(bench: Bench, about: str, kinds: set[str]) -> dict[str, Any]:
    """Return the fields of a `BenchSheet`, for these kinds of experiment."""
    physics = bench.labelled.scene.physics
    if not (bench.bodies or bench.joints) or not physics.gravity:
        raise ConfigError("Videos and the lab need a scene with gravity, and with a free body or a joint.")
    return {
        "about": f"{about} {FRAMES}",
        "methods": {kind: text for kind, text in METHODS.items() if kind in kinds},
        "engine": ENGINE,
        "steps_per_second": physics.steps_per_second,
        "gravity": physics.gravity,
        "bodies": bench.bodies,
        "joints": bench.joints,
    }


def filmed_experiments(bench: Bench) -> dict[str, Experiment]:
    """Return the experiment of each clip, as `<label>-<name>`."""
    found = [(label, *each) for label in bench.bodies for each in _of_body(bench, label)]
    found += [(label, *each) for label in bench.joints for each in _of_joint(bench, label)]
    return {f"{label}-{name}": experiment for label, name, experiment in found}


def _masses(bench: Bench, label: str) -> list[float]:
    """Return the least, the middle and the greatest mass that a body's prior allows."""
    return [at_prior(bench.labelled.scene, part).value_of(f"{bench.name(label)}.mass") for part in (0.0, 0.5, 1.0)]


def _of_body(bench: Bench, label: str) -> Iterator[tuple[str, Experiment]]:
    gravity, (lightest, typical, _) = bench.labelled.scene.physics.gravity, _masses(bench, label)
    own = outline(bench, label)
    points = apply(bench.bodies[label].matrix(), own)
    yield (
        "drop",
        Drop(subject=label, height=_DROP_M, guided=True, watch_s=round(3.2 * math.sqrt(2 * _DROP_M / gravity), 1)),
    )
    yield "push", Launch(subject=label, speed=1.0, lead_s=LEAD_S, watch_s=0.6)
    yield "tilt", Tilt(subject=label, angle_deg=55.0, guided=True, watch_s=1.0)
    radius = significant(np.clip(0.45 * np.ptp(points[:, 2]), *_BALL_M), 2)
    nearest = points[points[:, 0] < points[:, 0].min() + 1e-3].mean(axis=0)
    start = tidy([nearest[0] - radius - _APPROACH_M, nearest[1], max(nearest[2], 1.05 * radius)], 4)
    yield (
        "strike",
        Strike(subject=label, mass=significant(typical, 1), radius=radius, start=start, speed=1.0, watch_s=0.5),
    )
    has_center = any(f"{label}.{axis.name}" in bench.labelled.theta for axis in CENTER_OF_MASS)
    for name, yaw_deg in (("toss", 0.0), ("toss_turned", 90.0))[: 1 + has_center]:
        yield (
            name,
            Toss(
                subject=label,
                yaw_deg=yaw_deg,
                start=(0.0, 0.0, round(1.5 * np.linalg.norm(own, axis=1).max() + 0.02, 2)),
                velocity=(0.0, 0.0, significant(1.05 * gravity * _TOSS_S / 2, 2)),
                spin=_SPIN_RAD_S,
                force=significant(_TOSS_M_S2 * lightest, 1),
                watch_s=_TOSS_S,
            ),
        )


def _efforts(bench: Bench, label: str) -> tuple[float, float, float]:
    scene = bench.labelled.scene
    return efforts_of(at_prior(scene, 0.5), at_prior(scene, 1.0), bench.name(label), label)


def _of_joint(bench: Bench, label: str) -> Iterator[tuple[str, Experiment]]:
    usual, greatest, swing = _efforts(bench, label)
    plans: dict[str, tuple[Any, float]] = {
        "pull": ([greatest + swing / 2], 0.5),
        "flick": ([greatest + 2.5 * swing], 0.1),
        "rising": (np.linspace(0.6 * usual, greatest + swing / 2, 5), 0.2),
    }
    for name, (efforts, each_s) in plans.items():
        rounded = tuple(significant(effort, 2) for effort in efforts)
        yield name, Drive(subject=label, efforts=rounded, each_s=each_s, watch_s=1.0)


def lab_sheet(bench: Bench, gauge: Gauge, level: Level) -> LabSheet:
    """Describe a scene's lab at a level of difficulty. `gauge` is the config's."""
    bounds = {}
    for label in bench.bodies:
        points = outline(bench, label)
        bounds[label] = BodyBounds(
            low=tidy(np.floor(100 * points.min(axis=0) + 1e-6) / 100),
            high=tidy(np.ceil(100 * points.max(axis=0) - 1e-6) / 100),
            max_force=significant(_STRONGEST_M_S2 * _masses(bench, label)[2], 1),
        )
    about = (
        "A laboratory, in which you may make `budget` experiments on this scene. Each starts from rest. Positions and "
        "angles are measured at the rate of the `gauge`, with fresh Gaussian noise of its standard deviation."
    )
    kinds = {*(("push", "drop", "tilt") if bench.bodies else ()), *(("drive",) if bench.joints else ())}
    return LabSheet(
        **shared_fields(bench, about, kinds),
        budget=level.budget * (len(bench.bodies) + len(bench.joints)),
        gauge=level.scaled(gauge),
        width_px=level.width_px,
        bounds=bounds,
        max_effort={label: significant(np.dot(_efforts(bench, label), (0, 1.5, 3)), 1) for label in bench.joints},
    )


def lab_menu(sheet: LabSheet, label: str, *, standard: bool = False) -> list[Experiment]:
    """List experiments on one subject that spread over what its lab allows. `standard` keeps one of each sort."""

    def some(*values: float) -> tuple[float, ...]:
        return values[len(values) // 2 :][:1] if standard else values

    if label in sheet.joints:
        shares, durations = (0.3, 0.6) if standard else (0.1, 0.2, 0.3, 0.45, 0.7, 1.0), some(0.1, 0.3, 0.8)
        return [
            Drive(
                subject=label, efforts=(significant(share * sheet.max_effort[label], 3),), each_s=seconds, watch_s=1.0
            )
            for share, seconds in product(shares, durations)
        ]
    bounds, axes = sheet.bounds[label], sheet.bodies[label].matrix()[:3, :3]
    middle, half = np.add(bounds.low, bounds.high) / 2, np.subtract(bounds.high, bounds.low) / 2

    def push(share: float, along: Array, point: Array, *, in_the_air: bool) -> Push:
        force = tidy(significant(share * bounds.max_force, 3) * along)
        height, seconds = (1.5, 0.45) if in_the_air else (0.0, 0.25)
        fields = {"force": force, "point": tidy(point), "height": height, "guided": not in_the_air}
        return Push(subject=label, duration_s=seconds, watch_s=0.45 if in_the_air else 0.6, **fields)

    level = np.eye(3)[:2]
    raised = middle + 0.3 * half.min() * axes[2]  # a force through this point turns the body gently
    return [
        *(Drop(subject=label, height=height, guided=True, watch_s=0.8) for height in some(0.04, 0.13, 0.4)),
        *(Tilt(subject=label, angle_deg=angle, guided=True, watch_s=1.0) for angle in some(30.0, 60.0)),
        *(push(share, level[0], middle, in_the_air=False) for share in ([] if standard else (0.1, 0.25, 0.5))),
        *(push(share, along, raised, in_the_air=True) for share, along in product(some(0.03, 0.1, 0.25), level)),
    ]
