"""Screen an episode for recoveries: a fault, then a correction with a changed command, then progress.

The screening finds candidates for recoveries. It does not show that a correction caused the progress.
"""

from collections.abc import Collection

import numpy as np

from refscene.episodes.tasks.results import Label
from refscene.scene.values import Array, Frozen
from refscene.taskgraph.segments import Segment

_CHANGED = 1e-3
"""How much some joint's command must differ from that at the fault to count as changed, in radians or metres."""
_STRONGEST_FIRST: tuple[Label, ...] = ("recovered", "attempted_not_recovered", "needs_review")


class Fault(Frozen):
    """A fault and what came of it. `at`, `correction` and `recovery` are indices into the episode's segments."""

    kind: str
    at: int
    correction: int | None = None
    recovery: int | None = None
    outcome: Label
    reason: str = ""


def find_faults(segments: list[Segment], commands: Array, corrections: Collection[str]) -> list[Fault]:
    """Find each fault and its outcome. `commands` has a row for each sample.

    A fault's correction must come before the next fault, so that no correction serves two.
    """
    onsets, states = list[int](), [segment.state for segment in segments]
    for index, (earlier, state) in enumerate(zip([None, *states], states, strict=False)):
        before = earlier and earlier.progress
        fell = before is not None and state.progress is not None and state.progress < before
        if (state.adverse or fell) and not (earlier and earlier.adverse):
            onsets.append(index)
    ends = [*onsets[1:], len(segments)]
    return [_follow(segments, at, end, commands, corrections) for at, end in zip(onsets, ends, strict=False)]


def _follow(segments: list[Segment], at: int, end: int, commands: Array, corrections: Collection[str]) -> Fault:
    """Look for the correction and the recovery of the fault at segment `at`, among the segments before `end`."""
    kind, commands_at_fault = segments[at].state.adverse or "regression", commands[segments[at].samples[0]]

    def corrects(segment: Segment) -> bool:
        state, segment_commands = segment.state, commands[slice(*segment.samples)]
        return (
            state.phase in corrections
            and not state.adverse
            and bool((np.abs(segment_commands - commands_at_fault) > _CHANGED).any())
        )

    correction = next((index for index in range(at + 1, end) if corrects(segments[index])), None)
    if correction is None:
        return Fault(kind=kind, at=at, outcome="needs_review", reason="No correction with a changed command follows.")
    levels = np.array([segment.state.progress for segment in segments[max(at - 1, 0) : end]], dtype=float)
    offset = correction - max(at - 1, 0)
    if np.isnan(levels[: offset + 1]).any():
        return Fault(kind=kind, at=at, correction=correction, outcome="needs_review", reason="Progress is not known.")
    before, lost = levels[0], levels[: offset + 1].min() < levels[0]
    later = levels[offset + 1 :]
    for step in np.flatnonzero((later > levels[offset]) & ((later >= before) if lost else (later > before)))[:1]:
        return Fault(kind=kind, at=at, correction=correction, recovery=correction + 1 + int(step), outcome="recovered")
    if np.isnan(later).any():
        return Fault(kind=kind, at=at, correction=correction, outcome="needs_review", reason="Progress is not known.")
    return Fault(kind=kind, at=at, correction=correction, outcome="attempted_not_recovered")


def screen(segments: list[Segment], faults: list[Fault]) -> tuple[Label, str]:
    """Return an episode's label, which is its faults' strongest outcome, and the reason. Success plays no part."""
    for label in _STRONGEST_FIRST:
        for fault in faults:
            if fault.outcome == label:
                return label, fault.reason
    if any(segment.state.progress is None for segment in segments):
        return "needs_review", "Progress is not known throughout, so a fault could have been missed."
    return "no_failure_observed", ""
