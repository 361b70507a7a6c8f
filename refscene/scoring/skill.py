"""Skill and calibration: how much better than the prior an agent's estimates are, and how honest its intervals.

A parameter's skill is (b − e) / (b + e), where e is the estimate's error and b is that of the prior's median. It is 1
for the truth and 0 for the median, and it falls towards −1 as the error grows. A missing value gets −1, so no answer
does worse. Every figure is averaged within a scene first, over parameters and repeats, and then over scenes. A
scene and its twins are not independent, so together they count as one.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Protocol

import numpy as np

from refscene.errors import plural
from refscene.scene.quantities import quantity_of
from refscene.scene.theta import Prior
from refscene.scene.values import Array
from refscene.scoring.means import bounded_mean, mean_of
from refscene.scoring.question import Question, scale_of
from refscene.scoring.results import Calibration, Mean, SkillDifference

WORST_SKILL = -1.0
MISS = 0.1
"""The share of truths that an answer's interval is meant to miss, half on each side."""
Skills = Mapping[str, Mapping[str, float]]
"""The skill on each parameter that counts, by scene id and then by key."""
_NO_INTERVAL = (np.nan, np.nan)


class Estimate(Protocol):
    """Anything that holds one answer's values and intervals, by key."""

    @property
    def estimate(self) -> Mapping[str, float]: ...

    @property
    def intervals(self) -> Mapping[str, Sequence[float]]: ...


def prior_interval(prior: Prior) -> tuple[float, float]:
    """Return a prior's central 90%, taking it to be uniform on each side of its median."""
    return prior.low + MISS * (prior.median - prior.low), prior.high - MISS * (prior.high - prior.median)


class Marks:
    """One agent's answers beside the truth, as arrays with a row for each answer and a column for each key.

    Values are on their parameter's error scale. A cell is NaN where there is no value, or the parameter does not count.

    Args:
        questions: The scenes.
        answers: Each answer, with the index of its scene. A scene may have several answers, which are its repeats.
    """

    def __init__(self, questions: Sequence[Question], answers: Sequence[tuple[int, Estimate]]) -> None:
        self._questions, self._answers = questions, [answer for _, answer in answers]
        self._scenes = np.array([index for index, _ in answers], int)
        twinned = {q.record.twin_of for q in questions}
        names = [q.record.layout_id if q.record.layout_id in twinned else n for n, q in enumerate(questions)]
        numbers = {name: number for number, name in enumerate(dict.fromkeys(names))}
        self._layouts = np.array([numbers[name] for name in names], int)
        self._keys = keys = list(dict.fromkeys(key for question in questions for key in question.counted))
        self._is_log = np.array([scale_of(key) == "log" for key in keys], bool)
        truths = [[q.record.theta[key] if key in q.counted else np.nan for key in keys] for q in questions]
        medians = [[q.baseline.get(key, np.nan) for key in keys] for q in questions]
        self._truth, median = (self._scaled(table)[self._scenes] for table in (truths, medians))
        self._value = self._scaled([[answer.estimate.get(key, np.nan) for key in keys] for answer in self._answers])
        self._error, baseline = np.abs(self._value - self._truth), np.abs(median - self._truth)
        self._counts = ~np.isnan(self._truth)
        skill = np.nan_to_num((baseline - self._error) / (baseline + self._error), nan=WORST_SKILL)
        self.cells = np.where(self._counts, skill, np.nan)
        """The skill of each answer on each parameter."""

    def _scaled(self, table: Sequence[Sequence[float]] | Array) -> Array:
        values = np.array(table, float).reshape(len(table), len(self._keys))
        with np.errstate(divide="ignore"):  # a zero on the log scale is never a parameter that counts
            values[:, self._is_log] = np.log(values[:, self._is_log])
        return values

    def _sums(self, cells: Array) -> tuple[Array, Array]:
        """Return the sum and the number of the cells that are not NaN, for each scene and key."""
        sums, numbers = np.zeros((2, len(self._questions), cells.shape[1]))
        np.add.at(sums, self._scenes, np.nan_to_num(cells))
        np.add.at(numbers, self._scenes, ~np.isnan(cells))
        return sums, numbers

    def _by_scene(self, cells: Array) -> Array:
        """Average the cells that are not NaN within each scene, and leave out the scenes that have none."""
        sums, numbers = (total.sum(axis=1) for total in self._sums(cells))
        layouts = self._layouts[numbers > 0]
        totals, counts = np.bincount(layouts, sums[numbers > 0] / numbers[numbers > 0]), np.bincount(layouts)
        return totals[counts > 0] / counts[counts > 0]

    @property
    def tracking(self) -> Mean | None:
        """How far the answers move with θ between twins, or None if the scenes have no twins.

        For each parameter and each two twins, the answers score 1 if they are in the order of the truths, −1 if they
        are in the other order, and 0 if they are equal or missing. The mean of that is Kendall's tau.
        """
        means, layouts = [], self._layouts[self._scenes]
        for layout in np.flatnonzero(np.bincount(self._layouts) > 1):
            truth, value = (table[layouts == layout] for table in (self._truth, self._value))
            order, answered = (np.nan_to_num(np.sign(table[:, None] - table)) for table in (truth, value))
            if order.any():
                means.append(float((order * answered).sum() / np.abs(order).sum()))
        return bounded_mean(means, -1, 1) if means else None

    @cached_property
    def skills(self) -> Skills:
        """The skill on each parameter of each scene, averaged over the repeats."""
        sums, numbers = self._sums(self.cells)
        means = (sums / numbers.clip(1)).tolist()
        return {
            question.record.scene_id: {key: mean for key, mean, number in zip(self._keys, *row, strict=True) if number}
            for question, *row in zip(self._questions, means, numbers.tolist(), strict=True)
        }

    def of_answer(self, index: int) -> dict[str, float]:
        """Return one answer's skill on each parameter that counts."""
        return {key: skill for key, skill in zip(self._keys, self.cells[index].tolist(), strict=True) if skill == skill}

    @property
    def skill(self) -> Mean | None:
        """The mean skill over scenes, or None if no parameter counts."""
        scenes = self._by_scene(self.cells)
        return bounded_mean(scenes, WORST_SKILL, 1) if len(scenes) else None

    @property
    def answered(self) -> float | None:
        """The share of the values that count for which the answers give an estimate."""
        return float(np.mean(~np.isnan(self._value[self._counts]))) if self._counts.any() else None

    @property
    def errors(self) -> dict[str, Mean]:
        """The mean error of the estimates that were given, by kind of parameter."""
        columns = defaultdict(list)
        for column, key in enumerate(self._keys):
            columns[quantity_of(key).name].append(column)
        scenes = {kind: self._by_scene(self._error[:, found]) for kind, found in columns.items()}
        return {kind: bounded_mean(found, 0) for kind, found in scenes.items() if len(found)}

    @property
    def calibration(self) -> Calibration | None:
        """How well the answers' 90% intervals hold the truth, or None if they give no interval."""
        if not (self._keys and any(answer.intervals for answer in self._answers)):
            return None
        low, high = self._ends([answer.intervals for answer in self._answers])
        if not (given := self._counts & ~np.isnan(low)).any():
            return None
        priors = [{key: prior_interval(q.record.priors[key]) for key in q.counted} for q in self._questions]
        prior_low, prior_high = self._ends(priors)
        unit, truth = (prior_high - prior_low)[self._scenes], self._truth
        outside = (low - truth).clip(0) + (truth - high).clip(0)

        def by_scene(cells: Array) -> Array:
            return self._by_scene(np.where(given, cells, np.nan))

        return Calibration(
            given=float(given.sum() / self._counts.sum()),
            coverage=bounded_mean(by_scene(outside == 0), 0, 1),
            width=bounded_mean(by_scene((high - low) / unit), 0),
            interval_score=bounded_mean(by_scene((high - low + 2 / MISS * outside) / unit), 0),
            below=tuple(float(by_scene(truth < end).mean()) for end in (low, self._value, high)),
        )

    def _ends(self, intervals: Sequence[Mapping[str, Sequence[float]]]) -> tuple[Array, Array]:
        table = np.array([[row.get(key, _NO_INTERVAL) for key in self._keys] for row in intervals], float)
        return self._scaled(table[..., 0]), self._scaled(table[..., 1])


def skill_difference(first: Skills, second: Skills, twin_of: Mapping[str, str | None] = {}) -> SkillDifference | None:
    """Pair two agents' skills by scene, on the parameters that count for both. Return None if there are none.

    `twin_of` has the id of the scene that each twin looks the same as. The two then count as one.
    """
    by_layout = defaultdict(list)
    for scene, own in first.items():
        other = second.get(scene, {})
        if both := [skill - other[key] for key, skill in own.items() if key in other]:
            by_layout[twin_of.get(scene) or scene].append(sum(both) / len(both))
    if not (gaps := [sum(each) / len(each) for each in by_layout.values()]):
        return None
    return SkillDifference(
        scenes=len(gaps),
        difference=mean_of(gaps, -2, 2),
        first_better=sum(gap > 1e-12 for gap in gaps),
        second_better=sum(gap < -1e-12 for gap in gaps),
    )


def verdict(first: str, second: str, paired: SkillDifference) -> str:
    """Write the sentence that says which of two named agents is ahead in skill, or that the data cannot tell."""
    gap, scenes = paired.difference, plural(paired.scenes, "scene")
    if gap.low is None or gap.high is None:
        return f"One scene cannot tell {first} from {second}. Their skills on it differ by {gap.mean:+.2f}."
    if not (paired.first_better or paired.second_better):
        return f"The data cannot tell {first} from {second}: their skill is the same on each of {scenes}."
    if gap.low <= 0 <= gap.high:
        return (
            f"The data cannot tell {first} from {second}: their skills differ by {gap.mean:+.2f} "
            f"(95% interval {gap.low:+.2f} to {gap.high:+.2f}, {scenes})."
        )
    ahead, behind = (first, second) if gap.mean > 0 else (second, first)
    low, high = sorted((abs(gap.low), abs(gap.high)))
    digits = 2 if low >= 0.005 else 4
    return (
        f"{ahead} is ahead of {behind} by {abs(gap.mean):.{digits}f} in skill "
        f"(95% interval {low:.{digits}f} to {high:.{digits}f}, {scenes})."
    )
