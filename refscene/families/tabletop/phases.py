"""The task-graph plugin of the push."""

import numpy as np

from refscene.taskgraph import signals
from refscene.taskgraph.plugin import Plugin, States, register_plugin
from refscene.taskgraph.trace import Trace

_MOVING_M_S, _BESIDE_M, _ASTRAY_M, _DRAWN_BACK_M = 0.003, 0.08, 0.015, 0.01


@register_plugin("push")
class Pushing(Plugin):
    """The plugin that labels each sample as approach, beside, push or push_again, and finds the faults."""

    corrections = ("push_again",)

    def states(self, trace: Trace) -> States:
        (arm,), time_s, goal = trace.arms.values(), trace.time_s, trace.goal
        place, offset = trace.pose(goal["pose_A_params"]["spawnable_name"])[:, :3], goal["pose_B_params"]["offset"]
        remaining_m = np.linalg.norm(place - place[0] - offset, axis=1) - goal["position_tolerance"]
        steps = np.linalg.norm(np.diff(place, axis=0, prepend=place[:1]), axis=1)
        moving = signals.bridged(steps > _MOVING_M_S * np.diff(time_s, prepend=0), time_s)
        beside = np.linalg.norm(arm.tcp - place, axis=1) < _BESIDE_M
        astray = signals.bridged(
            (np.diff(remaining_m, prepend=remaining_m[0]) > 0)
            & moving
            & (remaining_m > np.minimum.accumulate(remaining_m) + _ASTRAY_M),
            time_s,
        )
        adverse = np.select([astray, signals.stalled(arm, time_s) & ~moving], ["astray", "stall"], "")
        backwards = np.diff(arm.tcp, axis=0, prepend=arm.tcp[:1]) @ offset / -np.linalg.norm(offset)
        again, behind = np.zeros(len(trace), bool), np.cumsum(backwards * beside)
        for start, _ in signals.runs(adverse != ""):  # a script that merely goes on does not draw back
            again[start:] = signals.most_rise(behind[start:]) > _DRAWN_BACK_M
        phase = np.select(
            [beside & moving & again, beside & moving, beside], ["push_again", "push", "beside"], "approach"
        )
        return States(phase, signals.stepped(1 - remaining_m / remaining_m[0]), adverse)
