"""Turn studies into a table with a row for each model and condition, and compare its rows scene by scene."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations
from pathlib import Path
from statistics import fmean

from refscene.errors import plural
from refscene.report.scores import NO_SKILL
from refscene.scoring.judge import score_theta
from refscene.scoring.means import bounded_mean
from refscene.scoring.results import WORST, Mean
from refscene.scoring.skill import skill_difference, verdict
from refscene.scoring.summary import largest_value, measures
from refscene.studies.gather import Group, gather
from refscene.studies.results import Row, RowComparison, StudyTable

_FEW_SCENES = 30


def table(*studies: str | Path, answer_keys: Sequence[str | Path] = (), engine: str = "mujoco") -> StudyTable:
    """Score the replies in some studies, with a row for each model and condition.

    Args:
        *studies: The folders that `evaluate` wrote.
        answer_keys: The exports' answer keys, or folders that hold them. Keys near a study, its exports or the
            working folder are found without this.
        engine: The engine that simulates any rebuilt scenes.

    Raises:
        SetError: A folder is not a study or has no reply, or an answer key is not found or does not fit.
        RunError: A file of a study is damaged, or a rebuilt scene's run is gone.
        ProtocolError: The scenes of one family were made under different protocols.

    Examples:
        ```python
        for row in refscene.table("study").rows:
            print(f"{row.model} under {row.condition}: skill {row.skill}")
        ```
    """
    return tabulate(gather(studies, answer_keys, engine))[0]


def tabulate(groups: Sequence[Group]) -> tuple[StudyTable, list[Group]]:
    """Return the table of some groups of answers, and those groups in the order of its rows."""
    agents = {group.agent.sha256: group.agent.name for group in groups}
    shared = Counter(agents.values())
    names = {sha256: f"{name} #{sha256[:6]}" if shared[name] > 1 else name for sha256, name in agents.items()}
    conditions = list(dict.fromkeys(group.condition for group in groups))
    pairs = [(_row(group, names[group.agent.sha256]), group) for group in groups]
    pairs.sort(key=lambda pair: (conditions.index(pair[0].condition), -pair[0].skill.mean if pair[0].skill else 2))
    rows, ordered = [row for row, _ in pairs], [group for _, group in pairs]
    comparisons, warnings = list(_comparisons(rows, ordered)), list(_warnings(rows, ordered))
    for name in (name for name, count in shared.items() if count > 1):
        versions = ", ".join(f"#{sha256[:6]}" for sha256 in agents if agents[sha256] == name)
        warnings.append(
            f"{name} was run with different prompts, settings or scripts. Oldest first, they are {versions}."
        )
    return StudyTable(rows=rows, comparisons=comparisons, left_out=_left_out(groups), warnings=warnings), ordered


def _row(group: Group, name: str) -> Row:
    replies, marks = group.replies, group.marks
    costs = [reply.cost_usd for reply in replies if reply.cost_usd is not None]
    sent, received = (
        [n for r in replies if (n := getattr(r, f"{way}_tokens")) is not None] for way in ("input", "output")
    )
    return Row.model_validate(
        {
            "model": name,
            "condition": group.condition,
            "kind": group.agent.kind,
            "settings": group.agent.settings,
            "held_out": group.held_out,
            "scenes": len(group.questions),
            "answers": len(group.entries),
            "skill": marks.skill,
            "answered": marks.answered,
            "tracking": marks.tracking,
            "errors": marks.errors,
            "calibration": marks.calibration,
            "rebuilt": _rebuilt(group),
            "outcomes": group.outcomes,
            "input_tokens": sum(sent) if sent else None,
            "output_tokens": sum(received) if received else None,
            "cost_usd": sum(costs) if costs and len(costs) == len(replies) else None,
        }
    )


def _rebuilt(group: Group) -> dict[str, Mean]:
    """Average the measures of rebuilt scenes. An answer that is no scene counts as one that did not load."""
    if not any(entry.simulated or not entry.question.withheld for entry in group.entries):
        return {}
    found: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    largest = {"behaviour": WORST}
    for entry in group.entries:
        scene = entry.simulated or score_theta(entry.question, None)
        if not entry.simulated and entry.question.record.scored_probes:
            found["behaviour"][scene.scene_id].append(WORST)
        for name, measure in measures(scene, (), rebuilding=True).items():
            found[name][scene.scene_id].append(measure.error)
            largest[name] = largest_value(measure)
    return {name: bounded_mean(list(map(fmean, each.values())), 0, largest[name]) for name, each in found.items()}


def _comparisons(rows: Sequence[Row], groups: Sequence[Group]) -> Iterator[RowComparison]:
    twin_of = {id: question.record.twin_of for group in groups for id, question in group.questions.items()}
    for (first, one), (second, other) in combinations(enumerate(rows), 2):
        same_agent = one.model == other.model and one.kind != "baseline"
        if not (one.condition == other.condition or same_agent):
            continue
        if paired := skill_difference(groups[first].marks.skills, groups[second].marks.skills, twin_of):
            names = [f"{row.model} under {row.condition}" if same_agent else row.model for row in (one, other)]
            sentence = verdict(names[0], names[1], paired)
            yield RowComparison(**dict(paired), first=first, second=second, sentence=sentence)


def _left_out(groups: Sequence[Group]) -> dict[str, dict[str, int]]:
    left_out = {
        (key, scene_id): "inert" if key in question.record.inert else "not revealable"
        for group in groups
        for scene_id, question in group.questions.items()
        for key in question.withheld
        if question.revealable is not None and key not in question.revealable
    }
    reasons: dict[str, Counter[str]] = defaultdict(Counter)
    for (key, _), reason in left_out.items():
        reasons[key][reason] += 1
    return {key: dict(counts) for key, counts in sorted(reasons.items())}


def _warnings(rows: Sequence[Row], groups: Sequence[Group]) -> Iterator[str]:
    if not all(row.held_out for row in rows):
        yield "Some scenes are for development only: they have no secret key, or are not in a held-out split."
    if any(question.revealable is None for group in groups for question in group.questions.values()):
        yield NO_SKILL
    if fewest := min((row.scenes for row in rows if 1 < row.scenes < _FEW_SCENES), default=0):
        yield f"With {plural(fewest, 'scene')} the intervals are rough. They hold their 95% from about {_FEW_SCENES}."
    answered: dict[str, set[str]] = defaultdict(set)
    for group in groups:
        answered[group.condition] |= group.questions.keys()
    for row, group in zip(rows, groups, strict=True):
        subject = f"{row.model} under {row.condition}"
        if group.failed:
            yield f"{subject} is incomplete: {plural(group.failed, 'call')} failed. Run `refscene evaluate` again."
        if 0 < row.scenes < (total := len(answered[row.condition])):
            yield f"{subject} has only {row.scenes} of the {total} scenes, so compare it by the paired differences."
        if len(served := {reply.served_by for reply in group.replies if reply.served_by}) > 1:
            yield f"The replies of {subject} came from several models: {', '.join(sorted(served))}."
