"""An episode as stretches of one state, and the cycles among them."""

import numpy as np

from refscene.scene.values import Frozen
from refscene.taskgraph.plugin import State, States
from refscene.taskgraph.trace import Trace


class Segment(Frozen):
    state: State
    samples: tuple[int, int]
    """The first, and the one after the last. So it is with `actions`."""
    actions: tuple[int, int]
    time_s: tuple[float, float]
    video_s: float


class Cycle(Frozen):
    """A return to a state, with no progress beyond the best so far on the way."""

    first: int
    last: int
    """These are segments, and have the same state."""


def compress(states: States, trace: Trace) -> list[Segment]:
    count, result = len(trace), trace.manifest.result
    phase, progress, adverse = (
        np.broadcast_to(np.asarray(own, dtype=kind), count)
        for own, kind in ((states.phase, str), (states.progress, float), (_kinds(states.adverse), str))
    )
    known = np.isfinite(progress)
    levels = np.where(known, progress.round(6), np.inf)
    changes = np.any([own[1:] != own[:-1] for own in (phase, levels, adverse)], axis=0)
    starts = np.unique([0, *(np.flatnonzero(changes) + 1), count - 1])
    edges, actions = [*starts.tolist(), count], [*trace.actions[starts].tolist(), result.actions]
    times = [*trace.time_s[starts].round(4).tolist(), round(result.duration_s, 4)]
    frames = np.searchsorted(trace.tables["frames/step"], trace.tables["states/step"][starts], side="right") - 1
    return [
        Segment.model_construct(
            state=State(
                str(phase[at]),
                float(levels[at]) if known[at] else None,
                str(adverse[at]),
                ("success" if result.success else "failure") * (at == count - 1),
            ),
            samples=(at, edges[index + 1]),
            actions=(actions[index], actions[index + 1]),
            time_s=(times[index], times[index + 1]),
            video_s=float(trace.tables["frames/video_time_s"][frames[index]]),
        )
        for index, at in enumerate(edges[:-1])
    ]


def _kinds(adverse: object) -> object:
    """A plugin may mark faults with True."""
    own = np.asarray(adverse)
    return own if own.dtype.kind in "UO" else np.where(own, "fault", "")


def find_cycles(segments: list[Segment]) -> list[Cycle]:
    """They do not overlap, so there are fewer than there are segments."""
    cycles, seen, best = [], dict[State, int](), -np.inf
    for index, state in enumerate(segment.state for segment in segments):
        if state.progress is not None and state.progress > best:
            best, seen = state.progress, {}
        if state in seen:
            cycles.append(Cycle(first=seen[state], last=index))
            seen = {}
        seen[state] = index
    return cycles
