"""What a reviewer reads of an episode. Its size is bounded, and it has no field for a coordinate."""

from collections import defaultdict

from refscene.episodes.tasks.results import Label, Split
from refscene.scene.stored import Stored
from refscene.scene.values import Frozen
from refscene.taskgraph.analysis import EpisodeAnalysis
from refscene.taskgraph.segments import Segment

MOST_CYCLES, MOST_EVENTS, MOST_PHASES, LAST_PHASES, MOST_FAULTS = 8, 4, 8, 12, 8
_MOST_CHARACTERS = 60


class Stretch(Frozen):
    actions: tuple[int, int]
    time_s: tuple[float, float]
    progress: tuple[float | None, float | None]
    """At its start and at its end."""


class Loop(Frozen):
    path: list[str]
    repeats: int
    events: list[Stretch]
    phases_left_out: int
    events_left_out: int


class Phase(Stretch):
    phase: str


class Incident(Frozen):
    kind: str
    outcome: Label
    fault: Stretch
    correction: Stretch | None
    recovery: Stretch | None


class Summary(Stored):
    """What is left out did happen all the same."""

    source: str
    """The hash of the record.h5 that its actions and times refer to."""
    task: str
    plugin: str
    split: Split | None
    eligible_for_improvement: bool
    success: bool | None
    score: float | None
    end_reason: str | None
    label: Label
    faults: list[Incident]
    cycles: list[Loop]
    last_phases: list[Phase]
    left_out: dict[str, int]


def _words(segment: Segment) -> str:
    state = segment.state
    return (f"{state.phase} ({state.adverse})" if state.adverse else state.phase)[:_MOST_CHARACTERS]


def summarise(episode: EpisodeAnalysis) -> Summary:
    segments, result = episode.segments, episode.result

    def stretch(first: int, last: int) -> Stretch:
        a, b = segments[first], segments[last]
        return Stretch(
            actions=(a.actions[0], b.actions[1]),
            time_s=(a.time_s[0], b.time_s[1]),
            progress=(a.state.progress, b.state.progress),
        )

    alike = defaultdict(list)
    for cycle in episode.cycles:
        alike[tuple(map(_words, segments[cycle.first : cycle.last + 1]))].append(cycle)
    ranked = sorted(alike.items(), key=lambda item: (not any("(" in word for word in item[0]), -len(item[1])))
    loops = [
        Loop(
            path=list(path[:MOST_PHASES]),
            repeats=len(own),
            events=[stretch(cycle.first, cycle.last) for cycle in own[:MOST_EVENTS]],
            phases_left_out=len(path[MOST_PHASES:]),
            events_left_out=len(own[MOST_EVENTS:]),
        )
        for path, own in ranked[:MOST_CYCLES]
    ]
    incidents = [
        Incident(
            kind=fault.kind[:_MOST_CHARACTERS],
            outcome=fault.outcome,
            fault=stretch(max(fault.at - 1, 0), fault.at),
            correction=None if fault.correction is None else stretch(fault.correction, fault.correction),
            recovery=None if fault.recovery is None else stretch(fault.recovery, fault.recovery),
        )
        for fault in episode.faults[:MOST_FAULTS]
    ]
    last = range(len(segments))[-LAST_PHASES:]
    return Summary(
        source=episode.source,
        task=episode.task,
        plugin=episode.plugin,
        split=episode.split,
        eligible_for_improvement=episode.eligible,
        success=result.success if result else None,
        score=result.score if result else None,
        end_reason=result.end_reason if result else None,
        label=episode.label,
        faults=incidents,
        cycles=loops,
        last_phases=[Phase(phase=_words(segments[index]), **dict(stretch(index, index))) for index in last],
        left_out={
            "faults": len(episode.faults) - len(incidents),
            "cycles": len(ranked) - len(loops),
            "phases": len(segments) - len(last),
        },
    )
