"""Summarise scores as means over scenes, and compare two scorings scene by scene."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable
from statistics import fmean
from typing import NamedTuple

from refscene.errors import ProtocolError, SetError
from refscene.scoring.means import mean_of
from refscene.scoring.results import WORST, Comparison, Line, Pair, SceneScore, Scores
from refscene.scoring.skill import Skills, skill_difference


class Measure(NamedTuple):
    """One measure's error in one scene, with the baseline's error if the measure has one."""

    unit: str
    error: float
    baseline: float | None = None
    answered: bool = True


def measures(scene: SceneScore, keys: Collection[str], *, rebuilding: bool) -> dict[str, Measure]:
    """Return a scene's measures by name, counting only the parameters in `keys`.

    With `rebuilding`, the measures of a rebuilt scene are added, and a scene that was not rebuilt counts as failed.
    """
    by_key = {
        key: Measure(score.scale, score.error, score.baseline_error, score.estimate is not None)
        for key, score in scene.theta.items()
        if key in keys
    }
    found = {}
    for scale in ("log", "absolute"):
        if alike := [measure for measure in by_key.values() if measure.unit == scale]:
            error, baseline = fmean(m.error for m in alike), fmean(m.baseline or 0 for m in alike)
            found[f"theta_{scale}"] = Measure(scale, error, baseline, all(m.answered for m in alike))
    if behaviour := scene.behaviour:
        found["behaviour"] = Measure("0 to 1", behaviour.error, behaviour.baseline_error, scene.status == "scored")
    return found | by_key | (_rebuilding(scene) if rebuilding else {})


def _rebuilding(scene: SceneScore) -> dict[str, Measure]:
    rebuilt = scene.rebuilt
    if not rebuilt:
        names = ("not_loaded", "not_settled", "parts_missing", "masks")
        return dict.fromkeys(names, Measure("0 to 1", WORST, answered=False))
    parts = [*rebuilt.bodies.values(), *rebuilt.joints.values()]
    bodies = [errors for errors in rebuilt.bodies.values() if errors]
    values = {
        ("not_loaded", "0 to 1"): [0.0],
        ("not_settled", "0 to 1"): [float(not rebuilt.settles)],
        ("parts_missing", "0 to 1"): [float(part is None) for part in parts],
        ("masks", "0 to 1"): list(rebuilt.masks.values()),
        **{(f"body_{name}", "m"): [getattr(b, f"{name}_m") for b in bodies] for name in ("center", "size", "surface")},
        ("joint_axis", "degrees"): [errors.axis_deg for errors in rebuilt.joints.values() if errors],
        ("joint_travel", "relative"): [errors.travel for errors in rebuilt.joints.values() if errors],
        ("joint_offset", "m"): [e.offset_m for e in rebuilt.joints.values() if e and e.offset_m is not None],
    }
    return {name: Measure(unit, fmean(found)) for (name, unit), found in values.items() if found}


def summarise(scenes: Collection[SceneScore]) -> dict[str, Line]:
    """Average each measure over the scenes that have it."""
    columns, rebuilding = defaultdict(list), _any_rebuilt(scenes)
    for scene in scenes:
        for name, measure in measures(scene, scene.theta, rebuilding=rebuilding).items():
            columns[name].append(measure)
    return {name: _line(columns[name]) for name in _ordered(columns)}


def _any_rebuilt(scenes: Iterable[SceneScore]) -> bool:
    return any(scene.is_rebuilt for scene in scenes)


def _ordered(names: Iterable[str]) -> list[str]:
    """Sort measures so that the overall ones come before those of single parameters."""
    return sorted(names, key=lambda name: (1, name) if "." in name else (0, ""))


def largest_value(measure: Measure) -> float:
    """Return the largest value that a measure can have."""
    return {"0 to 1": WORST, "degrees": 180.0}.get(measure.unit, math.inf)


def _line(column: list[Measure]) -> Line:
    answered = [measure.error for measure in column if measure.answered]
    pairs = [(measure.error, measure.baseline) for measure in column if measure.baseline is not None]
    most = largest_value(column[0])
    return Line(
        unit=column[0].unit,
        scenes=len(column),
        answered=len(answered),
        error=mean_of([measure.error for measure in column], 0, most),
        answered_error=mean_of(answered, 0, most) if answered else None,
        baseline=mean_of([baseline for _, baseline in pairs], 0, most) if pairs else None,
        difference=mean_of([error - baseline for error, baseline in pairs], -most, most) if pairs else None,
    )


def paired(first: Scores, second: Scores) -> dict[str, list[tuple[Measure, Measure]]]:
    """Pair each measure over the scenes that both scorings have, on the parameters that both withhold."""
    others, columns = {scene.scene_id: scene for scene in second.scenes.values()}, defaultdict(list)
    rebuilding = _any_rebuilt(first.scenes.values()) and _any_rebuilt(second.scenes.values())
    both = [(scene, others[scene.scene_id]) for scene in first.scenes.values() if scene.scene_id in others]
    # Behaviour is simulated with the disclosed values put in, so it compares only where those are the same.
    same_task = first.engine == second.engine and all(one.theta.keys() == other.theta.keys() for one, other in both)
    for one, other in both:
        keys = one.theta.keys() & other.theta.keys()
        of_first, of_second = (measures(scene, keys, rebuilding=rebuilding) for scene in (one, other))
        for name in of_first:
            if name in of_second and (same_task or name != "behaviour"):
                columns[name].append((of_first[name], of_second[name]))
    return {name: columns[name] for name in _ordered(columns)}


def compare_scores(first: Scores, second: Scores) -> Comparison:
    """Compare two scorings scene by scene: two agents, or one agent under two conditions.

    Each scene that both have is compared on the parameters that both withhold. Behaviour is compared only if both
    withhold the same parameters and were simulated on the same engine.

    Args:
        first: One result of `score`.
        second: The result to compare it with. Differences are the first's errors minus the second's.

    Raises:
        SetError: The two have no scene in common, or no parameter that both withhold.
        ProtocolError: The two sets of scenes were made under different protocols.

    Examples:
        ```python
        agent = refscene.score("for_agent", "answers")
        fitted = refscene.score("for_agent", "fitted")
        print(refscene.compare_scores(agent, fitted).paired_skill.difference)
        ```
    """
    first_ids, second_ids = ({scene.scene_id for scene in scores.scenes.values()} for scores in (first, second))
    if not first_ids & second_ids:
        raise SetError("The two sets have no scene in common, so they cannot be paired.")
    if any(second.protocols.get(family, lock) != lock for family, lock in first.protocols.items()):
        raise ProtocolError("The two sets were made under different protocols, so their scores do not compare.")
    if not (columns := paired(first, second)):
        raise SetError(f"No parameter is withheld by both {first.condition} and {second.condition}.")
    pairs = {}
    for name, column in columns.items():
        differences = [one.error - other.error for one, other in column]
        most = largest_value(column[0][0])
        pairs[name] = Pair(
            unit=column[0][0].unit,
            scenes=len(column),
            first=mean_of([one.error for one, _ in column], 0, most),
            second=mean_of([other.error for _, other in column], 0, most),
            difference=mean_of(differences, -most, most),
            first_better=sum(difference < 0 for difference in differences),
            second_better=sum(difference > 0 for difference in differences),
        )
    return Comparison(
        paired=len(first_ids & second_ids),
        unpaired=len(first_ids ^ second_ids),
        measures=pairs,
        first=first,
        second=second,
        skill=first.skill,
        paired_skill=skill_difference(
            _skills(first), _skills(second), {s.scene_id: s.twin_of for s in first.scenes.values()}
        ),
    )


def _skills(scores: Scores) -> Skills:
    return {
        scene.scene_id: {key: score.skill for key, score in scene.theta.items() if score.skill is not None}
        for scene in scores.scenes.values()
    }
