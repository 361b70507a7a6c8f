"""Scores as text and as an HTML page. Both show θ, so they are for the scenes' owner alone."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from statistics import fmean

from refscene.errors import plural
from refscene.report.pages import templates
from refscene.report.scatter import SIZE, Scatter, calibration_plot, scatter
from refscene.report.tables import Table, as_text
from refscene.scoring.results import Comparison, RebuiltScore, SceneScore, Scores
from refscene.scoring.skill import verdict
from refscene.scoring.summary import paired

NO_SKILL = (
    "There is no skill, since no withheld parameter is known to be revealable. An answer key of refscene 0.1.0 needs "
    "its runs for that, where they were when it was made."
)
_LISTED = 10
_MISSING = (
    "A parameter with no estimate gets the worst skill, −1, but the baseline's error: so compare agents by skill. A "
    "missing or failed answer counts with 1, the worst, in measures from 0 to 1."
)


@dataclass(frozen=True)
class ScorePage:
    """The report of one set of answers' scores, and optionally of their comparison with a second set."""

    scores: Scores
    comparison: Comparison | None
    names: tuple[str, str | None]
    """The name of the answers, and the name of those that they are compared with."""

    @property
    def _labels(self) -> tuple[str, str]:
        """The names of the two sets of answers, each with its condition if the two conditions differ."""
        assert self.comparison
        first, second = self.scores.condition, self.comparison.second.condition
        if first == second:
            return self.names[0], str(self.names[1])
        return f"{self.names[0]} ({first})", f"{self.names[1]} ({second})"

    def parts(self, listed: int) -> Iterator[str | Table]:
        """Yield the report's paragraphs and tables. At most `listed` of the scenes that were not scored are listed."""
        if self.comparison:
            yield from _comparison(self.comparison, self._labels)
        yield from _scores(self.scores, self.names[0], listed)
        if self.comparison:
            yield from _scores(self.comparison.second, str(self.names[1]), listed)

    def text(self) -> str:
        """Render the report for a terminal."""
        return as_text(self.parts(_LISTED))

    def html(self) -> str:
        plots = {"Estimates against the truth": _estimates(self.scores)}
        scorings = {self.names[0]: self.scores}
        if self.comparison:
            first, second = self._labels
            scorings = {first: self.scores, second: self.comparison.second}
            plots[f"The estimates of {second} against the truth"] = _estimates(self.comparison.second)
            plots[f"Errors, scene by scene: above the diagonal, {first} is better"] = _pairs(
                self.comparison, first, second
            )
        plots["Calibration: honest intervals lie on the diagonal"] = [
            calibration_plot(name, scores.calibration) for name, scores in scorings.items() if scores.calibration
        ]
        parts = list(self.parts(len(self.scores.scenes)))
        return templates().get_template("scores.html").render(name=self.names[0], parts=parts, plots=plots, size=SIZE)


def _cell(value: object) -> str:
    """Format a value for a table: a float to four decimals, and None as an empty cell."""
    return f"{value:.4f}" if isinstance(value, float) else str(value or "")


def _scores(scores: Scores, name: str, listed: int) -> Iterator[str | Table]:
    total = len(scores.scenes)
    simulated = f", simulated on {scores.engine}" if scores.engine else ""
    counts = ", ".join(f"{count} {status}" for status, count in Counter(map(_status, scores.scenes.values())).items())
    kind = "held-out" if scores.held_out else "development"
    yield f"{name}: {plural(total, f'{kind} scene')} under {scores.condition}{simulated}. Answers: {counts}."
    yield from _headline(scores)
    if scores.strays:
        more = f" and {len(scores.strays) - _LISTED} more" if len(scores.strays) > _LISTED else ""
        yield f"Not read, since no scene has such an id: {', '.join(scores.strays[:_LISTED])}{more}."
    if total == 1:
        yield from _scene(next(iter(scores.scenes.values())))
        return
    some_unanswered = any(line.answered < line.scenes for line in scores.summary.values())
    headings: tuple[str, ...] = ("measure", "scale", "answered", "error", "baseline", "error − baseline")
    if some_unanswered:
        headings += ("if answered",)
    headings += ("left out of skill",)
    rows = []
    for measure, line in scores.summary.items():
        errors = map(_cell, (line.error, line.baseline, line.difference))
        row: tuple[str, ...] = (measure, line.unit, f"{line.answered}/{line.scenes}", *errors)
        if some_unanswered:
            row += (_cell(line.answered_error and line.answered_error.mean),)
        each = [scene.theta[measure] for scene in scores.scenes.values() if measure in scene.theta]
        reasons = Counter("inert" if score.inert else "not revealable" for score in each if score.skill is None)
        rows.append((*row, ", ".join(f"{reason} in {count}" for reason, count in reasons.items() if scores.skill)))
    yield Table("Mean errors, with 95% intervals", headings, rows)
    if some_unanswered:
        yield _MISSING
    failed = [
        (id, _status(s), " ".join((s.message or "").split())) for id, s in scores.scenes.items() if s.status != "scored"
    ]
    if failed:
        failed.sort(key=lambda row: row[1] == "missing")
        title = f"Not scored, the first {listed}" if len(failed) > listed else "Not scored"
        yield Table(title, ("id", "status", "why"), failed[:listed])
    if notes := [(id, " ".join(note.split())) for id, scene in scores.scenes.items() for note in scene.notes]:
        title = (
            f"Left out of answers, the first {listed} of {len(notes)}" if len(notes) > listed else "Left out of answers"
        )
        yield Table(title, ("id", "note"), notes[:listed])


def _status(scene: SceneScore) -> str:
    """Name a scene's status, or its answer's outcome where that says more."""
    return scene.status if scene.outcome in (None, "answered") else str(scene.outcome).replace("_", " ")


def _headline(scores: Scores) -> Iterator[str]:
    if not (skill := scores.skill):
        if any(scene.theta for scene in scores.scenes.values()):
            yield NO_SKILL
        return
    interval = "" if skill.low is None else f" (95% interval {skill.low:.3f} to {skill.high:.3f})"
    yield (
        f"Skill {skill.mean:.3f}{interval}, with {scores.answered:.0%} of the values answered. "
        "The truth has 1, the prior's median 0, and no answer −1."
    )
    if found := scores.calibration:
        yield (
            f"The 90% intervals hold the truth for {found.coverage.mean:.0%} of values, and are {found.width.mean:.2f} "
            f"times as wide as the prior's. Interval score {found.interval_score.mean:.2f}. "
            f"{found.given:.0%} of the values have an interval."
        )


def _scene(scene: SceneScore) -> Iterator[str | Table]:
    if scene.message:
        yield scene.message
    if scene.notes:
        yield "\n".join(f"Note: {note}" for note in scene.notes)
    rows = [
        (
            key,
            f"{score.truth:g}",
            "none" if score.estimate is None else f"{score.estimate:g}",
            *map(_cell, (score.error, score.baseline_error)),
            score.scale,
            "inert" if score.inert else "not revealable" if score.skill is None else f"{score.skill:.3f}",
        )
        for key, score in scene.theta.items()
    ]
    if behaviour := scene.behaviour:
        rows.append(("behaviour", "", "", _cell(behaviour.error), _cell(behaviour.baseline_error), "0 to 1", ""))
    if rows:
        yield Table("Errors", ("measure", "truth", "estimate", "error", "baseline", "scale", "skill"), rows)
    if any(score.estimate is None for score in scene.theta.values()):
        yield _MISSING
    if scene.rebuilt:
        yield from _rebuilt(scene.rebuilt)


def _rebuilt(rebuilt: RebuiltScore) -> Iterator[str | Table]:
    moved = "its simulation diverges" if rebuilt.moved_m is None else f"no body moves more than {rebuilt.moved_m:.4f} m"
    yield f"The scene loads, and {'settles' if rebuilt.settles else 'does not settle'}: {moved}."
    rows = [
        (
            label,
            *(map(_cell, dict(errors).values()) if errors else ("missing", "", "")),
            _cell(rebuilt.masks.get(label)),
        )
        for label, errors in rebuilt.bodies.items()
    ]
    yield Table("Bodies", ("label", "centre (m)", "size (m)", "surface (m)", "mask (1 − IoU)"), rows)
    if rebuilt.joints:
        rows = [
            (label, *(map(_cell, dict(errors).values()) if errors else ("missing, or of another kind", "", "")))
            for label, errors in rebuilt.joints.items()
        ]
        yield Table("Joints", ("label", "axis (degrees)", "travel (relative)", "offset (m)"), rows)
    if rebuilt.notes:
        yield "\n".join(rebuilt.notes)


def _comparison(comparison: Comparison, names: tuple[str, str]) -> Iterator[str | Table]:
    first, second = names
    if comparison.paired_skill:
        yield verdict(first, second, comparison.paired_skill)
    left_out = f" {comparison.unpaired} that only one of them has are left out." if comparison.unpaired else ""
    yield f"Paired on {plural(comparison.paired, 'scene')}, on the parameters that both withhold.{left_out}"
    columns = paired(comparison.first, comparison.second)
    rows = [
        (
            name,
            pair.unit,
            str(pair.scenes),
            *map(_cell, (pair.first.mean, pair.second.mean, pair.difference)),
            f"{pair.first_better}:{pair.second_better}",
            ":".join(f"{fmean(measure.answered for measure in side):.0%}" for side in zip(*columns[name], strict=True)),
        )
        for name, pair in comparison.measures.items()
    ]
    headings = ("measure", "scale", "scenes", first, second, "difference", "wins", "answered")
    yield Table(f"Errors of {first} minus those of {second}, with 95% intervals", headings, rows)


def _estimates(scores: Scores) -> list[Scatter]:
    plots = []
    for key in (name for name in scores.summary if "." in name):
        found = {id: scene.theta[key] for id, scene in scores.scenes.items() if key in scene.theta}
        given = [(id, score.truth, score.estimate) for id, score in found.items() if score.estimate is not None]
        series = {
            "baseline": [(id, score.truth, score.baseline) for id, score in found.items()],
            "uncounted": [point for point in given if found[point[0]].skill is None],
            "estimate": [point for point in given if found[point[0]].skill is not None],
        }
        plots.append(scatter(key, ("truth", "estimate"), series, log=scores.summary[key].unit == "log"))
    return plots


def _pairs(comparison: Comparison, first: str, second: str) -> list[Scatter]:
    return [
        scatter(name, (first, second), {"estimate": [("", one.error, other.error) for one, other in column]}, log=False)
        for name, column in paired(comparison.first, comparison.second).items()
    ]
