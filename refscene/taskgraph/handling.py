"""A plugin for tasks in which objects are grasped, carried and put somewhere."""

from abc import abstractmethod
from typing import NamedTuple

import numpy as np

from refscene.scene.values import Array
from refscene.taskgraph import signals
from refscene.taskgraph.plugin import Plugin, States
from refscene.taskgraph.signals import bridged, lasting, runs
from refscene.taskgraph.trace import Trace

_IN_HAND_M, _AT_IT_M = 0.04, 0.07
_RISEN_M = 0.015
_CARRY_S, _PLACED_S, _LANDING_S, _FAULT_S = 0.4, 0.15, 1.0, 0.2
_CARRIED = 0.5
"""An object's credit, which is 1 once it is in its place."""


class _Fault(NamedTuple):
    start: int
    end: int
    kind: str
    subject: int


class Handling(Plugin):
    """Progress is the sum of the objects' credits. To `retry` is to come back to the object of a fault."""

    corrections = ("retry",)

    @abstractmethod
    def objects(self, trace: Trace) -> list[str]: ...

    @abstractmethod
    def placed(self, trace: Trace, poses: Array, held: Array) -> Array:
        """Whether each object is in its place. All three are shaped (objects, samples, ...)."""

    def states(self, trace: Trace) -> States:
        time_s, arms = trace.time_s, list(trace.arms.values())
        poses = np.array([trace.pose(name) for name in self.objects(trace)])
        places, numbers = poses[..., :3], np.arange(len(poses))[:, None]
        gaps = np.array([np.linalg.norm(places - arm.tcp, axis=-1) for arm in arms])
        holds = np.zeros(gaps.shape, bool)
        for arm, gap, own in zip(arms, gaps, holds, strict=True):
            squeezing = signals.squeezing(arm, time_s)
            gap[numbers != _at_hand(gap, squeezing)] = np.inf
            own[:] = [bridged(row, time_s) for row in (gap < _IN_HAND_M) & squeezing]
        held, near = holds.max(axis=0), (gaps < _AT_IT_M).max(axis=0)
        placed = np.array([lasting(bridged(own, time_s), time_s, _PLACED_S) for own in self.placed(trace, poses, held)])
        carried, credits = np.zeros_like(held), np.zeros(held.shape)
        faults = self._of_the_arms(trace, places, holds)
        for index in range(len(poses)):
            faults += self._follow(
                trace, index, places[index], holds[:, index], placed[index], carried[index], credits[index]
            )
        phase, adverse = np.full(len(trace), "reach", "U12"), np.full(len(trace), "", "U16")
        for name, condition in (("approach", near), ("withdraw", near & placed), ("grasp", held), ("carry", carried)):
            phase[condition[self.handled(trace)].any(axis=0)] = name
        for fault in sorted(faults):
            adverse[fault.start : fault.end] = fault.kind
            until = min((f.start for f in faults if f.subject == fault.subject and f.start >= fault.end), default=None)
            own = near[fault.subject, fault.end - 1 : until]
            comes_back = [run for run in runs(own) if run[0]] or runs(held[fault.subject, fault.end - 1 : until])
            for start, end in comes_back[:1]:
                stretch = slice(fault.end - 1 + start, fault.end - 1 + end)
                phase[stretch][~(carried | placed)[fault.subject, stretch]] = "retry"
        return States(phase, np.where(placed, 1.0, credits)[self.counted(trace)].sum(axis=0), adverse)

    def handled(self, trace: Trace) -> slice:
        """The objects that give the phase."""
        return slice(None)

    def counted(self, trace: Trace) -> slice:
        """The objects that give the progress."""
        return slice(None)

    def _of_the_arms(self, trace: Trace, places: Array, holds: Array) -> list[_Fault]:
        faults, time_s = [], trace.time_s
        for arm, own in zip(trace.arms.values(), holds, strict=True):
            spans = [
                (at, _after(time_s, at, _FAULT_S), "missed_grasp")
                for at in signals.closed_on_nothing(arm, own.any(axis=0))
            ]
            for start, end, kind in [*spans, *((*run, "stall") for run in runs(signals.stalled(arm, time_s)))]:
                # What it was after may have been knocked away since.
                earlier = np.searchsorted(time_s, time_s[start] - 2 * _LANDING_S)
                gaps = np.linalg.norm(places[:, earlier : start + 1] - arm.tcp[start], axis=-1).min(axis=1)
                if kind == "stall" or gaps.min() < _IN_HAND_M:
                    faults.append(_Fault(start, end, kind, int(gaps.argmin())))
        return faults

    def _follow(
        self, trace: Trace, index: int, place: Array, holds: Array, placed: Array, carried: Array, credit: Array
    ) -> list[_Fault]:
        """One object's faults. It fills in `carried` and `credit`."""
        time_s, arms, held, lost = trace.time_s, list(trace.arms.values()), holds.max(axis=0), []
        changes = [(end, 0.0) for _, end in runs(placed) if end < len(held) and not held[end]]
        lost += [(at, "displaced") for at, _ in changes]
        for start, end in runs(held):
            changes += [(start, _CARRIED)] * bool(placed[max(start - 1, 0)])
            for risen in np.flatnonzero(place[start:end, 2] > place[start, 2] + _RISEN_M)[:1] + start:
                carried[risen:end] = True
                changes += [(at, _CARRIED) for at in [_after(time_s, risen, _CARRY_S)] if at < end]
            if end == len(held):
                continue
            landed = min(_after(time_s, end, _LANDING_S), len(held) - 1)
            if not signals.let_go(arms[int(holds[:, end - 1].argmax())], end):
                lost.append((end, "slip"))
            elif place[end - 1, 2] - place[landed, 2] > _RISEN_M and not (placed | held)[end : landed + 1].any():
                lost.append((landed, "misplaced"))
        for at, value in sorted([*changes, *((at, 0.0) for at, _ in lost)]):
            credit[at:] = value
        return [_Fault(at, _after(time_s, at, _FAULT_S), kind, index) for at, kind in lost]


def _at_hand(gaps: Array, squeezing: Array) -> Array:
    """The one object that a hand is at: the nearest, but what it has taken hold of even if another is put inside."""
    nearest = gaps.argmin(axis=0)
    for start, end in runs(squeezing):
        nearest[start:end][gaps[nearest[start], start:end] < _IN_HAND_M] = nearest[start]
    return np.asarray(nearest)


def _after(time_s: Array, sample: int, seconds: float) -> int:
    return int(np.searchsorted(time_s, time_s[sample] + seconds))
