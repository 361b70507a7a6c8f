"""What a `-probes` package adds: the probes, and their motion as a noisy gauge measured it."""

import csv
import io
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np

from refscene.observe.geometry import Geometry
from refscene.observe.labelled import LabelledScene
from refscene.observe.probes import Gauge, Probe, Rig, effort_at
from refscene.scene.stored import Stored
from refscene.scene.values import Array, Frozen, Name

_COLUMNS = {"m": ("time_s", "force_n", "position_m"), "rad": ("time_s", "torque_n_m", "angle_rad")}
_DECIMALS = 6
METHODS = {
    "joint": "The joint starts at rest at zero. Each of `efforts` in turn acts along it for `each_s`. Its position is "
    "measured, until that passes `reach`.",
    "slide": "The body is set down on `surface` at the x and y of `start`, and given `speed` towards `direction_deg` "
    "(from +x towards +y). Each of `efforts` in turn pushes its centre of mass that way for `each_s`. How far it has "
    "gone that way is measured, until that passes `reach`.",
    "drop": "The body is let go at `height` above where it would rest on `surface`, at the x and y of `start`. Its "
    "height above that place is measured for `duration_s`.",
    "toss": "The body is let go in mid-air with its centre of mass at rest. It is kept turning at `spin` rad/s about "
    "the level axis across `direction_deg`, as if it rolled that way. Each of `efforts` in turn pushes its centre of "
    "mass that way for `each_s`. How far the origin of its frame has gone that way is measured, until that passes "
    "`reach`.",
}
"""The description of each kind of probe that an agent reads in `probes.json`."""
_OPTIONS = {
    "lowered": "How far below its height in the scene the body is set down.",
    "slope_deg": "The angle by which the direction of the speed, the pushes and the measurement rises above level.",
}
"""The description of each field that only some probes have."""


class Experiment(Frozen):
    """One probe in a package, with the unit, the noise and the CSV file of its measurements."""

    probe: Probe
    unit: Literal["m", "rad"]
    noise: float
    """The standard deviation of each measurement."""
    file: str
    is_level: bool = True
    """Whether the surface is level, or gravity does not drive the joint. Only `false` is written."""


class ProbeSheet(Stored):
    """The contents of `probes.json`: the experiments, and how they were simulated and measured."""

    about: str = (
        "Experiments on this scene, simulated without its robot and with one loose body at a time. Units are SI. "
        "Each measured position has Gaussian noise, whose standard deviation is `noise`."
    )
    methods: dict[str, str]
    engine: Name
    steps_per_second: int
    gravity: float
    rate_hz: int
    experiments: dict[str, Experiment]


@dataclass(frozen=True)
class Evidence:
    """The experiments of a `-probes` package, with their noisy measurements."""

    sheet: ProbeSheet
    positions: dict[str, Array]
    """The measured positions of each experiment. Sample k is taken at k / rate_hz seconds."""
    geometry: Geometry | None = None
    """The scene's colliders and joints, if its family makes them public."""

    def table(self, name: str) -> str:
        """Return the CSV text of one experiment, with columns for time, effort and position."""
        experiment, positions = self.sheet.experiments[name], self.positions[name]
        times = np.arange(len(positions)) / self.sheet.rate_hz
        text = io.StringIO()
        writer = csv.writer(text, lineterminator="\n")
        writer.writerow(_COLUMNS[experiment.unit])
        for time, effort, position in zip(times, effort_at(experiment.probe, times), positions, strict=True):
            writer.writerow([f"{time:.{_DECIMALS}f}", f"{effort:g}", f"{position:.{_DECIMALS}f}"])
        return text.getvalue()


def gather(
    rig: Rig,
    probes: Mapping[str, Probe],
    labelled: LabelledScene,
    engine: str,
    gauge: Gauge,
    random: np.random.Generator,
) -> Evidence:
    """Run the probes and add the gauge's noise."""
    scene, hinges = labelled.scene, {label for label, joint in labelled.joints.items() if joint.kind == "revolute"}
    experiments, positions = {}, {}
    for name, probe in probes.items():
        turns = probe.subject in hinges
        noise, exact = gauge.noise_rad if turns else gauge.noise_m, rig.measure(probe, gauge.rate_hz)
        experiments[name] = Experiment(
            probe=probe,
            unit="rad" if turns else "m",
            noise=noise,
            file=f"probes/{name}.csv",
            is_level=labelled.is_level(probe),
        )
        positions[name] = np.round(exact + random.normal(0, noise, len(exact)), _DECIMALS) + 0.0
    sheet = ProbeSheet(
        methods={probe.kind: METHODS[probe.kind] for probe in probes.values()}
        | {name: text for name, text in _OPTIONS.items() if any(getattr(p, name, 0) for p in probes.values())},
        engine=engine,
        steps_per_second=scene.physics.steps_per_second,
        gravity=scene.physics.gravity,
        rate_hz=gauge.rate_hz,
        experiments=experiments,
    )
    return Evidence(sheet, positions)
