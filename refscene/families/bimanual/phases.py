"""The task-graph plugins of the five tasks. They judge by geometry, and so are not the environment's verdict."""

import numpy as np

from refscene.families.bimanual.goals import LEAST_DEPTH_M, InAreaConfig
from refscene.scene.values import Array
from refscene.taskgraph.handling import Handling
from refscene.taskgraph.plugin import register_plugin
from refscene.taskgraph.trace import Trace

_RESTING_M = 0.008


class _OfTheGoal(Handling):
    """A plugin that follows the objects which the task's goal names."""

    def objects(self, trace: Trace) -> list[str]:
        return list(trace.goal["sizes"])


def _sizes(trace: Trace) -> Array:
    return np.array(list(trace.goal["sizes"].values()))


@register_plugin("center_three", "align")
class Arranging(_OfTheGoal):
    def placed(self, trace: Trace, poses: Array, held: Array) -> Array:
        down = np.abs(poses[..., 2] - poses[:, :1, 2]) < _RESTING_M
        return InAreaConfig.model_validate(trace.goal).is_there(poses) & down & ~held


@register_plugin("instructed_pick")
class Picking(_OfTheGoal):
    def placed(self, trace: Trace, poses: Array, held: Array) -> Array:
        wanted = np.arange(len(poses))[:, None] == 0
        return wanted & held & (poses[..., 2] - poses[:, :1, 2] >= trace.goal["height_m"])

    def counted(self, trace: Trace) -> slice:
        return slice(1)


@register_plugin("stack")
class Stacking(_OfTheGoal):
    def placed(self, trace: Trace, poses: Array, held: Array) -> Array:
        halves, offsets = _sizes(trace)[:, 2:] / 2, np.diff(poses[..., :3], axis=0)
        over = np.linalg.norm(offsets[..., :2], axis=-1) < halves[:-1]
        resting = np.abs(offsets[..., 2] - halves[:-1] - halves[1:]) < _RESTING_M
        return np.vstack([np.zeros_like(held[:1]), np.logical_and.accumulate(over & resting & ~held[1:])])

    def counted(self, trace: Trace) -> slice:
        return slice(1, None)


@register_plugin("pen_holder")
class Inserting(_OfTheGoal):
    patience_s = 25.0

    def placed(self, trace: Trace, poses: Array, held: Array) -> Array:
        """Mark where each pen is in the holder, and where the holder has been let go of with every pen in it."""
        (*pens, holder), offsets = _sizes(trace), poses[:-1, :, :3] - poses[-1, :, :3]
        within = np.linalg.norm(offsets[..., :2], axis=-1) < holder[0] / 2
        deep = offsets[..., 2] < (holder[2] + pens[0][0]) / 2 - LEAST_DEPTH_M
        inside = within & deep & (offsets[..., 2] > -holder[2] / 4) & ~held[:-1]
        return np.vstack([inside, inside.all(axis=0) & ~held[-1]])

    def handled(self, trace: Trace) -> slice:
        return slice(-1)
