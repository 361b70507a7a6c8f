"""Split an episode into segments of one state, and find the cycles among them."""

import numpy as np

from refscene.scene.values import Array, Frozen
from refscene.taskgraph.plugin import State, States
from refscene.taskgraph.trace import Trace

NO_PROGRESS = "no_progress"
"""The kind of fault that is found for every task, whatever its plugin."""


class Segment(Frozen):
    """A run of consecutive samples that have the same state."""

    state: State
    samples: tuple[int, int]
    """The index of the segment's first sample, and the index after its last."""
    actions: tuple[int, int]
    """The index of the segment's first action, and the index after its last. An action is a row of a dataset."""
    time_s: tuple[float, float]
    video_s: float
    """The time in the episode's video at which the segment starts."""


class Cycle(Frozen):
    """A return to a state, with no progress beyond the best so far on the way."""

    first: int
    """The index of the segment in which the cycle starts."""
    last: int
    """The index of the segment that returns to the state of the first."""


def compress(states: States, trace: Trace, patience_s: float = np.inf) -> list[Segment]:
    """Merge consecutive samples of one state into segments. The last sample is always a segment of its own.

    The first sample after `patience_s` with neither new progress nor a fault has the fault `no_progress`.
    """
    count, result = len(trace), trace.manifest.result
    phase, progress, adverse = (
        np.broadcast_to(np.asarray(values, dtype=kind), count)
        for values, kind in ((states.phase, str), (states.progress, float), (_kinds(states.adverse), str))
    )
    known = np.isfinite(progress)
    levels = np.where(known, progress.round(6), np.inf)
    # The fault is marked only at its onset, so that a correction can follow it.
    idle_s = _idle_s(levels, adverse, trace.time_s)
    adverse = np.where(np.diff((idle_s > patience_s).astype(int), prepend=0) > 0, NO_PROGRESS, adverse)
    changes = np.any([column[1:] != column[:-1] for column in (phase, levels, adverse)], axis=0)
    starts = np.unique([0, *(np.flatnonzero(changes) + 1), count - 1])
    edges, actions = [*starts.tolist(), count], [*trace.actions[starts].tolist(), len(trace.action_steps)]
    times = [*trace.time_s[starts].round(4).tolist(), round(result.duration_s, 4)]
    frames = np.searchsorted(trace.tables["frames/step"], trace.tables["states/step"][starts], side="right") - 1
    verdict = "success" if result.success else "failure"
    return [
        Segment.model_construct(
            state=State(
                str(phase[at]),
                float(levels[at]) if known[at] else None,
                str(adverse[at]),
                verdict if at == count - 1 else "",
            ),
            samples=(at, edges[index + 1]),
            actions=(actions[index], actions[index + 1]),
            time_s=(times[index], times[index + 1]),
            video_s=float(trace.tables["frames/video_time_s"][frames[index]]),
        )
        for index, at in enumerate(edges[:-1])
    ]


def _idle_s(levels: Array, adverse: Array, time_s: Array) -> Array:
    """Return each sample's time since the last fault, new best progress, or unknown progress, which is inf."""
    known = np.isfinite(levels)
    best = np.maximum.accumulate(np.where(known, levels, -np.inf))
    fell = np.append(False, levels[1:] < levels[:-1])
    events = np.append(True, best[1:] > best[:-1]) | fell | (adverse != "") | ~known
    return time_s - np.maximum.accumulate(np.where(events, time_s, -np.inf))


def _kinds(adverse: object) -> object:
    """Return the kind of fault at each sample. Where a plugin marks faults with True, their kind is `fault`."""
    marks = np.asarray(adverse)
    return marks if marks.dtype.kind in "UO" else np.where(marks, "fault", "")


def find_cycles(segments: list[Segment]) -> list[Cycle]:
    """Find an episode's cycles. No two overlap, so there are fewer cycles than segments."""
    cycles, seen, best = [], dict[State, int](), -np.inf
    for index, state in enumerate(segment.state for segment in segments):
        if state.progress is not None and state.progress > best:
            best, seen = state.progress, {}
        if state in seen:
            cycles.append(Cycle(first=seen[state], last=index))
            seen = {}
        seen[state] = index
    return cycles
