"""The task-graph plugin of the pull."""

import numpy as np

from refscene.taskgraph import signals
from refscene.taskgraph.plugin import Plugin, States, register_plugin
from refscene.taskgraph.trace import Trace

_MOVING_M_S, _FAULT_S, _REOPENED_M = 0.005, 0.2, 0.005


@register_plugin("pull")
class Pulling(Plugin):
    """The plugin that labels each sample as approach, grasp, pull, withdraw or regrasp, and finds the faults."""

    corrections = ("regrasp",)

    def states(self, trace: Trace) -> States:
        (arm,), time_s, opened = trace.arms.values(), trace.time_s, trace.joint(trace.goal["joint_name"])
        held = signals.squeezing(arm, time_s)
        moving = signals.bridged(np.diff(opened, prepend=opened[0]) > _MOVING_M_S * np.diff(time_s, prepend=0), time_s)
        adverse = np.where(signals.stalled(arm, time_s) & ~moving, "stall", "").astype("U16")
        slips = [end for _, end in signals.runs(held) if end < len(held) and not signals.let_go(arm, end)]
        for kind, samples in (("missed_grasp", signals.closed_on_nothing(arm, held)), ("slip", slips)):
            for at in samples:
                adverse[at : np.searchsorted(time_s, time_s[at] + _FAULT_S)] = kind
        phase = np.select(
            [held & moving, held, np.logical_or.accumulate(held)], ["pull", "grasp", "withdraw"], "approach"
        )
        phase = phase.astype("U12")
        for start, end in signals.runs(held):
            for fault, _ in signals.runs(adverse[:start] != "")[-1:]:
                # A script that merely goes on after a fault does not open the fingers again.
                reopened = signals.most_rise(arm.commanded_opening[fault:start]) > _REOPENED_M
                phase[fault:start][reopened] = "regrasp"
                phase[start:end][reopened[-1] & ~np.logical_or.accumulate(moving[start:end])] = "regrasp"
        return States(phase, signals.stepped(opened / trace.goal["at_least"]), adverse)
