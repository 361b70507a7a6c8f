"""Split an episode into segments of one state, and find the cycles among them."""

import numpy as np

from refscene.scene.values import Frozen
from refscene.taskgraph.plugin import State, States
from refscene.taskgraph.trace import Trace


class Segment(Frozen):
    """A run of consecutive samples that have the same state."""

    state: State
    samples: tuple[int, int]
    """The index of the segment's first sample, and the index after its last."""
    actions: tuple[int, int]
    """The index of the segment's first action, and the index after its last."""
    time_s: tuple[float, float]
    video_s: float
    """The time in the episode's video at which the segment starts."""


class Cycle(Frozen):
    """A return to a state, with no progress beyond the best so far on the way."""

    first: int
    """The index of the segment in which the cycle starts."""
    last: int
    """The index of the segment that returns to the state of the first."""


def compress(states: States, trace: Trace) -> list[Segment]:
    """Merge consecutive samples of one state into segments. The last sample is always a segment of its own."""
    count, result = len(trace), trace.manifest.result
    phase, progress, adverse = (
        np.broadcast_to(np.asarray(values, dtype=kind), count)
        for values, kind in ((states.phase, str), (states.progress, float), (_kinds(states.adverse), str))
    )
    known = np.isfinite(progress)
    levels = np.where(known, progress.round(6), np.inf)
    changes = np.any([column[1:] != column[:-1] for column in (phase, levels, adverse)], axis=0)
    starts = np.unique([0, *(np.flatnonzero(changes) + 1), count - 1])
    edges, actions = [*starts.tolist(), count], [*trace.actions[starts].tolist(), result.actions]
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
