"""Simulate a model (see model.py), for its motion under probes and for whether it stays at rest."""

from collections.abc import Mapping

import numpy as np

from refscene.engines.loading import loaded
from refscene.engines.protocol import Engine
from refscene.observe.labelled import LabelledScene
from refscene.observe.probes import Probe, Rig
from refscene.scene.pose import turn_deg
from refscene.scene.schema import Scene
from refscene.scene.values import Array
from refscene.scoring.results import WORST

RATE_HZ = 120
_SETTLE_S = 1.0
_MOVED_M, _TURNED_DEG, _SPEED_M_S = 0.005, 2.0, 0.01


def motion(
    engine: Engine,
    model: Scene,
    probes: Mapping[str, Probe],
    like: Mapping[str, Array] | None = None,
    rate_hz: float = RATE_HZ,
) -> dict[str, Array]:
    """Measure the motion under each probe whose subject the model has.

    If `like` holds other records of the same probes, each new record gets the length of the one there.
    """
    free_bodies = LabelledScene(model, {}).free_bodies
    with loaded(engine, model) as simulation:
        rig = Rig(simulation, free_bodies, {})
        return {
            name: rig.measure(probe, rate_hz, len(like[name]) if like else None)
            for name, probe in probes.items()
            if probe.subject in (simulation.joint_names if probe.kind == "joint" else free_bodies)
        }


def motion_errors(
    probes: Mapping[str, Probe], truth: Mapping[str, Array], found: Mapping[str, Array]
) -> dict[str, float]:
    """Return each probe's root mean square gap from the true motion, in units of the probe's reach or height.

    No gap counts for more than 1, and a probe that `found` lacks gets 1.
    """
    errors = dict.fromkeys(probes, WORST)
    for name, positions in found.items():
        probe = probes[name]
        gap = np.abs(positions - truth[name]) / (probe.height if probe.kind == "drop" else probe.reach)
        errors[name] = round(float(np.sqrt(np.mean(np.fmin(gap, WORST) ** 2))), 6)
    return errors


def settle(engine: Engine, model: Scene) -> tuple[bool, float | None]:
    """Return whether a model stays at rest as authored, and the furthest that a body moves (None if it diverges)."""
    if not any(body.mass for body in model.bodies):
        return True, 0.0
    with loaded(engine, model) as simulation:
        before = simulation.body_poses()
        for _ in range(round(_SETTLE_S / simulation.dt)):
            simulation.step()
        after, speeds = simulation.body_poses(), np.linalg.norm(simulation.body_velocities()[:, :3], axis=1)
        moved = float(np.linalg.norm(after[:, :3] - before[:, :3], axis=1).max())
        turned = turn_deg(before[:, 3:], after[:, 3:]).max()
    settles = moved <= _MOVED_M and turned <= _TURNED_DEG and speeds.max() <= _SPEED_M_S
    return bool(settles), round(moved, 6) if np.isfinite(moved) else None
