"""Make an experiment on the hidden scene, and turn its exact motion into what an agent may get."""

from functools import cached_property
from typing import Any

import numpy as np

from refscene.observe.bench.experiments import Experiment
from refscene.observe.bench.running import Bench, Motion
from refscene.observe.bench.sheets import LabSheet
from refscene.observe.labelled import LabelledScene
from refscene.observe.pinhole import Pinhole
from refscene.scene.pose import rotation
from refscene.scene.values import Array
from refscene.sets.reference import Reference

_GRAIN = 1.5
"""The standard deviation of the noise in a frame, in grey levels."""
_DECIMALS = 6


class Apparatus:
    """The only part of a lab that holds θ."""

    def __init__(self, reference: Reference, sheet: LabSheet) -> None:
        self._reference, self._sheet = reference, sheet
        self._bench = Bench(LabelledScene(reference.scene, reference.record.labels))

    def measure(self, experiment: Experiment, random: np.random.Generator) -> str:
        """Return the CSV text of an experiment's noisy measurements."""
        gauge, joint = self._sheet.gauge, self._sheet.joints.get(experiment.subject)
        times, motion = experiment.times(gauge.rate_hz), self._bench.run(experiment, gauge.rate_hz)
        if joint:
            heading, noise = (
                ("position_m", gauge.noise_m) if joint.kind == "prismatic" else ("angle_rad", gauge.noise_rad)
            )
            columns = random.normal(np.nan_to_num(np.array(motion.joint)), noise)
        else:
            heading, poses = "x_m,y_m,z_m,qw,qx,qy,qz", _finite(motion.poses[self._bench.name(experiment.subject)])
            errors = np.column_stack([np.ones(len(times)), random.normal(0, gauge.noise_rad / 2, (len(times), 3))])
            turns = (rotation(errors) * rotation(poses[:, 3:])).as_quat(scalar_first=True)
            columns = np.hstack([random.normal(poses[:, :3], gauge.noise_m), turns])
        rows = np.column_stack([times, columns])
        return "\n".join([f"time_s,{heading}", *(",".join(f"{value:z.{_DECIMALS}f}" for value in row) for row in rows)])

    def film(self, experiment: Experiment, random: np.random.Generator) -> tuple[bytes, dict[str, Any]]:
        """Return a JPEG of evenly timed frames, and what is known of them. With no time to watch, there is one."""
        from refscene.observe.bench.filming import SHEET_FRAMES, draw_frames, sheet_of

        stage, rate_hz = self._stages.of(experiment), (SHEET_FRAMES - 1) / (experiment.watch_s or 1)
        times = experiment.times(rate_hz)
        motion = self._bench.run(experiment, rate_hz) if experiment.watch_s else self._bench.at_rest(experiment)
        motion = Motion({name: _finite(poses) for name, poses in motion.poses.items()})
        frames = np.array(list(draw_frames(self._bench, stage, experiment, motion, times)), np.float32)
        frames += _GRAIN * random.standard_normal((*frames.shape[:3], 1), np.float32)
        camera = Pinhole.of("", stage.camera).model_dump(mode="json", exclude={"image"})
        facts = {"times_s": times.round(4).tolist(), "marker": list(stage.marker), "camera": camera}
        return sheet_of(list(frames.round().clip(0, 255).astype(np.uint8))), facts

    @cached_property
    def _stages(self) -> Any:
        from refscene.observe.bench.stage import Stages
        from refscene.usd.read_visuals import read_visuals

        return Stages(self._bench, read_visuals(self._reference.run.usd), self._sheet.width_px)


def _finite(poses: Array) -> Array:
    """Hold the last good pose if a simulation diverges, since an error that only some θ give would be a leak."""
    is_good = np.logical_and.accumulate(np.isfinite(poses).all(axis=1))
    return poses[np.minimum(np.arange(len(poses)), max(is_good.sum() - 1, 0))]
