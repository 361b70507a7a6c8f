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
"""The credit of an object that is being carried. An object in its place has a credit of 1."""


class _Fault(NamedTuple):
    start: int
    end: int
    kind: str
    subject: int


class Handling(Plugin):
    """The base of plugins for pick-and-place tasks.

    Progress is the sum of the objects' credits. In the phase `retry`, a hand comes back to the object of a fault.
    """

    corrections = ("retry",)
    patience_s = 15.0

    @abstractmethod
    def objects(self, trace: Trace) -> list[str]:
        """Return the names of the bodies that the task is about."""

    @abstractmethod
    def placed(self, trace: Trace, poses: Array, held: Array) -> Array:
        """Return whether each object is in its place. `poses`, `held` and the result are (objects, samples, ...)."""

    def states(self, trace: Trace) -> States:
        time_s, arms = trace.time_s, list(trace.arms.values())
        poses = np.array([trace.pose(name) for name in self.objects(trace)])
        places, indices = poses[..., :3], np.arange(len(poses))[:, None]
        gaps = np.array([np.linalg.norm(places - arm.tcp, axis=-1) for arm in arms])
        holds = np.zeros(gaps.shape, bool)
        for arm, gap, arm_holds in zip(arms, gaps, holds, strict=True):
            squeezing = signals.squeezing(arm, time_s)
            gap[indices != _at_hand(gap, squeezing)] = np.inf
            arm_holds[:] = [bridged(row, time_s) for row in (gap < _IN_HAND_M) & squeezing]
        held, near = holds.max(axis=0), (gaps < _AT_IT_M).max(axis=0)
        placed = np.array([lasting(bridged(row, time_s), time_s, _PLACED_S) for row in self.placed(trace, poses, held)])
        carried, credits = np.zeros_like(held), np.zeros(held.shape)
        faults = self._arm_faults(trace, places, holds)
        for index in range(len(poses)):
            faults += self._object_faults(
                trace, index, places[index], holds[:, index], placed[index], carried[index], credits[index]
            )
        phase, adverse = np.full(len(trace), "reach", "U12"), np.full(len(trace), "", "U16")
        for name, condition in (("approach", near), ("withdraw", near & placed), ("grasp", held), ("carry", carried)):
            phase[condition[self.handled(trace)].any(axis=0)] = name
        for fault in sorted(faults):
            adverse[fault.start : fault.end] = fault.kind
            until = min((f.start for f in faults if f.subject == fault.subject and f.start >= fault.end), default=None)
            near_after = near[fault.subject, fault.end - 1 : until]
            comes_back = [run for run in runs(near_after) if run[0]] or runs(held[fault.subject, fault.end - 1 : until])
            for start, end in comes_back[:1]:
                stretch = slice(fault.end - 1 + start, fault.end - 1 + end)
                phase[stretch][~(carried | placed)[fault.subject, stretch]] = "retry"
        return States(phase, np.where(placed, 1.0, credits)[self.counted(trace)].sum(axis=0), adverse)

    def handled(self, trace: Trace) -> slice:
        """Return the slice of `objects` that decides the phase."""
        return slice(None)

    def counted(self, trace: Trace) -> slice:
        """Return the slice of `objects` whose credits add up to the progress."""
        return slice(None)

    def _arm_faults(self, trace: Trace, places: Array, holds: Array) -> list[_Fault]:
        """Find the missed grasps and the stalls, each with the object that the hand was nearest to."""
        faults, time_s = [], trace.time_s
        for arm, arm_holds in zip(trace.arms.values(), holds, strict=True):
            spans = [
                (at, _after(time_s, at, _FAULT_S), "missed_grasp")
                for at in signals.closed_on_nothing(arm, arm_holds.any(axis=0))
            ]
            for start, end, kind in [*spans, *((*run, "stall") for run in runs(signals.stalled(arm, time_s)))]:
                # The object that the hand was reaching for may have been knocked away, so look back in time too.
                earlier = np.searchsorted(time_s, time_s[start] - 2 * _LANDING_S)
                gaps = np.linalg.norm(places[:, earlier : start + 1] - arm.tcp[start], axis=-1).min(axis=1)
                if kind == "stall" or gaps.min() < _IN_HAND_M:
                    faults.append(_Fault(start, end, kind, int(gaps.argmin())))
        return faults

    def _object_faults(
        self, trace: Trace, index: int, place: Array, holds: Array, placed: Array, carried: Array, credit: Array
    ) -> list[_Fault]:
        """Find where one object slipped, was misplaced or was displaced. Fill in `carried` and `credit` in place."""
        time_s, arms, held, lost = trace.time_s, list(trace.arms.values()), holds.max(axis=0), []
        changes = [(end, 0.0) for _, end in runs(placed) if end < len(held) and not held[end]]
        lost += [(at, "displaced") for at, _ in changes]
        for start, end in runs(held):
            if placed[max(start - 1, 0)]:
                changes.append((start, _CARRIED))
            for risen in np.flatnonzero(place[start:end, 2] > place[start, 2] + _RISEN_M)[:1] + start:
                carried[risen:end] = True
                credited = _after(time_s, risen, _CARRY_S)
                if credited < end:
                    changes.append((credited, _CARRIED))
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
    """Return the index of the object that a hand is at, for each sample.

    This is the nearest object, except that one which the hand has taken hold of stays so if another is put inside it.
    """
    nearest = gaps.argmin(axis=0)
    for start, end in runs(squeezing):
        nearest[start:end][gaps[nearest[start], start:end] < _IN_HAND_M] = nearest[start]
    return np.asarray(nearest)


def _after(time_s: Array, sample: int, seconds: float) -> int:
    """Return the index of the first sample that is at least `seconds` after `sample`."""
    return int(np.searchsorted(time_s, time_s[sample] + seconds))
