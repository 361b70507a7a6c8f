"""The plugin for episodes on hardware, which have no object's pose and no goal: it reads the arms alone."""

import numpy as np

from refscene.taskgraph.plugin import Plugin, States, register_plugin
from refscene.taskgraph.signals import closed_on_nothing, lasting, let_go, runs, squeezing, stalled
from refscene.taskgraph.trace import Trace

_BRIEF_S = 0.3


@register_plugin("hardware")
class ArmsAlone(Plugin):
    """The phases are `carry` while fingers hold something, and `reach` otherwise. Grasps and releases are progress."""

    corrections = ("reach",)

    def states(self, trace: Trace) -> States:
        holds, gains, adverse = np.zeros(len(trace), bool), np.zeros(len(trace)), np.full(len(trace), "", dtype=object)
        for arm in trace.arms.values():
            held = lasting(squeezing(arm, trace.time_s), trace.time_s, _BRIEF_S)
            adverse[lasting(stalled(arm, trace.time_s), trace.time_s, _BRIEF_S)] = "stall"
            adverse[closed_on_nothing(arm, held)] = "missed_grasp"
            holds |= held
            for start, end in runs(held):
                gains[start] += 1
                if end < len(trace):
                    is_meant = let_go(arm, end)
                    gains[end], adverse[end] = (
                        gains[end] + (1 if is_meant else -1),
                        adverse[end] if is_meant else "slip",
                    )
        return States(np.where(holds, "carry", "reach"), gains.cumsum(), adverse.astype(str))
