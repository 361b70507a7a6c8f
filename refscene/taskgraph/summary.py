"""The summary of an episode that a reviewer reads. Its size is bounded, and it has no field for a coordinate."""

from collections import defaultdict

from refscene.episodes.tasks.results import Label, Split
from refscene.scene.stored import Stored
from refscene.scene.values import Frozen
from refscene.taskgraph.analysis import EpisodeAnalysis
from refscene.taskgraph.segments import Segment

MOST_CYCLES, MOST_EVENTS, MOST_PHASES, LAST_PHASES, MOST_FAULTS = 8, 4, 8, 12, 8
_MOST_CHARACTERS = 60


class Stretch(Frozen):
    """A part of an episode, as a range of actions and of time."""

    actions: tuple[int, int]
    time_s: tuple[float, float]
    progress: tuple[float | None, float | None]
    """The progress at the start of the stretch and at its end."""


class Loop(Frozen):
    """A kind of cycle: its path of phases, how often it occurred, and its first occurrences."""

    path: list[str]
    repeats: int
    events: list[Stretch]
    phases_left_out: int
    events_left_out: int


class Phase(Stretch):
    """One segment of an episode, with the name of its phase and of any fault."""

    phase: str


class Incident(Frozen):
    """A fault and its outcome, with the stretches of the fault, its correction and its recovery."""

    kind: str
    outcome: Label
    fault: Stretch
    correction: Stretch | None
    recovery: Stretch | None


class Summary(Stored):
    """A bounded account of one episode, for a person or a model to review. It holds no coordinates.

    The lists are cut to a fixed length, so an event that is not listed may still have happened: see `left_out`.

    Examples:
        ```python
        from refscene.taskgraph import analyze, summarise

        summary = summarise(analyze("outputs/recordings").episodes[0])
        for incident in summary.faults:
            print(incident.kind, incident.outcome, incident.fault.time_s)
        ```
    """

    source: str
    """The SHA-256 of the `record.h5` that the summary's actions and times refer to."""
    task: str
    """The name of the episode's task."""
    plugin: str
    """The name and the version of the plugin that read the episode."""
    split: Split | None
    """The split that the episode was recorded for, if it has one."""
    eligible_for_improvement: bool
    """Whether the summary may shape a harness. Its phases come from true poses, so only a development episode's may."""
    success: bool | None
    """Whether the episode succeeded, or None if its recording is damaged."""
    score: float | None
    """The episode's score, or None if its recording is damaged."""
    end_reason: str | None
    """Why the episode ended, or None if its recording is damaged."""
    label: Label
    """The screening's label, as in `EpisodeAnalysis.label`."""
    faults: list[Incident]
    """The first 8 faults, each with its correction and its recovery if it had them."""
    cycles: list[Loop]
    """Up to 8 kinds of cycle: those with a fault first, and then by how often they occurred."""
    last_phases: list[Phase]
    """The last 12 segments of the episode."""
    left_out: dict[str, int]
    """How many `faults`, kinds of `cycles` and `phases` did not fit into the summary."""


def _phase_label(segment: Segment) -> str:
    state = segment.state
    return (f"{state.phase} ({state.adverse})" if state.adverse else state.phase)[:_MOST_CHARACTERS]


def summarise(episode: EpisodeAnalysis) -> Summary:
    """Condense an episode's analysis into a summary of bounded size.

    Args:
        episode: One of the episodes that `analyze` returned.

    Examples:
        ```python
        from refscene.taskgraph import analyze, summarise

        for episode in analyze("outputs/recordings").episodes:
            print(summarise(episode).model_dump_json())
        ```
    """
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
        alike[tuple(map(_phase_label, segments[cycle.first : cycle.last + 1]))].append(cycle)
    ranked = sorted(alike.items(), key=lambda item: (not any("(" in label for label in item[0]), -len(item[1])))
    loops = [
        Loop(
            path=list(path[:MOST_PHASES]),
            repeats=len(cycles),
            events=[stretch(cycle.first, cycle.last) for cycle in cycles[:MOST_EVENTS]],
            phases_left_out=len(path[MOST_PHASES:]),
            events_left_out=len(cycles[MOST_EVENTS:]),
        )
        for path, cycles in ranked[:MOST_CYCLES]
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
        last_phases=[Phase(phase=_phase_label(segments[index]), **dict(stretch(index, index))) for index in last],
        left_out={
            "faults": len(episode.faults) - len(incidents),
            "cycles": len(ranked) - len(loops),
            "phases": len(segments) - len(last),
        },
    )
