"""Scores as text and as an HTML page. Both show θ, so they are for the scenes' owner alone."""

from collections.abc import Iterator
from dataclasses import dataclass

from refscene.errors import plural
from refscene.report.pages import templates
from refscene.report.scatter import SIZE, Scatter, scatter
from refscene.report.tables import Table
from refscene.scoring.results import Comparison, RebuiltScore, SceneScore, Scores
from refscene.scoring.summary import paired

_LISTED = 10
_MISSING = (
    "A parameter with no estimate counts with the baseline's error. A missing or failed answer counts with 1, the "
    "worst, in measures from 0 to 1."
)


@dataclass(frozen=True)
class ScorePage:
    """The report of one set of answers' scores, and optionally of their comparison with a second set."""

    scores: Scores
    comparison: Comparison | None
    names: tuple[str, str | None]
    """The name of the answers, and the name of those that they are compared with."""

    def parts(self, listed: int) -> Iterator[str | Table]:
        """Yield the report's paragraphs and tables. At most `listed` of the scenes that were not scored are listed."""
        if self.comparison:
            yield from _comparison(self.comparison, self.names)
        yield from _scores(self.scores, self.names[0], listed)
        if self.comparison:
            yield from _scores(self.comparison.second, str(self.names[1]), listed)

    def text(self) -> str:
        """Render the report for a terminal, with a question mark for each character that is not printable."""
        text = "\n\n".join(part if isinstance(part, str) else part.text() for part in self.parts(_LISTED))
        return "".join(letter if letter == "\n" or letter.isprintable() else "?" for letter in text)

    def html(self) -> str:
        plots = {"Estimates against the truth": _estimates(self.scores)}
        if self.comparison:
            plots["The second answers' estimates against the truth"] = _estimates(self.comparison.second)
            plots["Errors, scene by scene: above the diagonal, the first is better"] = _pairs(self.comparison)
        parts = list(self.parts(len(self.scores.scenes)))
        return templates().get_template("scores.html").render(name=self.names[0], parts=parts, plots=plots, size=SIZE)


def _cell(value: object) -> str:
    """Format a value for a table: a float to four decimals, and None as an empty cell."""
    return f"{value:.4f}" if isinstance(value, float) else str(value or "")


def _scores(scores: Scores, name: str, listed: int) -> Iterator[str | Table]:
    total = len(scores.scenes)
    simulated = f", simulated on {scores.engine}" if scores.engine else ""
    counts = ", ".join(f"{count} {status}" for status, count in scores.counts.items())
    kind = "held-out" if scores.held_out else "development"
    yield f"{name}: {plural(total, f'{kind} scene')} under {scores.condition}{simulated}. Answers: {counts}."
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
    rows = []
    for measure, line in scores.summary.items():
        errors = map(_cell, (line.error, line.baseline, line.difference))
        row: tuple[str, ...] = (measure, line.unit, f"{line.answered}/{line.scenes}", *errors)
        if some_unanswered:
            row += (_cell(line.answered_error and line.answered_error.mean),)
        rows.append(row)
    yield Table("Mean errors, with 95% intervals", headings, rows)
    if some_unanswered:
        yield _MISSING
    failed = [
        (id, s.status, " ".join((s.message or "").split())) for id, s in scores.scenes.items() if s.status != "scored"
    ]
    if failed:
        failed.sort(key=lambda row: row[1] == "missing")
        title = f"Not scored, the first {listed}" if len(failed) > listed else "Not scored"
        yield Table(title, ("id", "status", "why"), failed[:listed])


def _scene(scene: SceneScore) -> Iterator[str | Table]:
    if scene.message:
        yield scene.message
    rows = [
        (
            key,
            f"{score.truth:g}",
            "none" if score.estimate is None else f"{score.estimate:g}",
            *map(_cell, (score.error, score.baseline_error)),
            f"{score.scale}, acts on nothing in this scene" if score.inert else score.scale,
        )
        for key, score in scene.theta.items()
    ]
    if behaviour := scene.behaviour:
        rows.append(("behaviour", "", "", _cell(behaviour.error), _cell(behaviour.baseline_error), "0 to 1"))
    if rows:
        yield Table("Errors", ("measure", "truth", "estimate", "error", "baseline", "scale"), rows)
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


def _comparison(comparison: Comparison, names: tuple[str, str | None]) -> Iterator[str | Table]:
    left_out = f" {comparison.unpaired} that only one of them has are left out." if comparison.unpaired else ""
    yield (
        f"First: {names[0]}, under {comparison.first.condition}. Second: {names[1]}, under "
        f"{comparison.second.condition}. Paired on {comparison.paired} scenes, on the parameters that both withhold."
        + left_out
    )
    rows = [
        (
            name,
            pair.unit,
            str(pair.scenes),
            *map(_cell, (pair.first.mean, pair.second.mean, pair.difference)),
            f"{pair.first_better}:{pair.second_better}",
        )
        for name, pair in comparison.measures.items()
    ]
    yield Table(
        "Paired errors, with 95% intervals",
        ("measure", "scale", "scenes", "first", "second", "first − second", "wins"),
        rows,
    )


def _estimates(scores: Scores) -> list[Scatter]:
    plots = []
    for key in (name for name in scores.summary if "." in name):
        found = {id: scene.theta[key] for id, scene in scores.scenes.items() if key in scene.theta}
        series = {
            "baseline": [(id, score.truth, score.baseline) for id, score in found.items()],
            "estimate": [
                (id, score.truth, score.estimate) for id, score in found.items() if score.estimate is not None
            ],
        }
        plots.append(scatter(key, ("truth", "estimate"), series, log=scores.summary[key].unit == "log"))
    return plots


def _pairs(comparison: Comparison) -> list[Scatter]:
    return [
        scatter(
            name, ("first", "second"), {"estimate": [("", one.error, other.error) for one, other in column]}, log=False
        )
        for name, column in paired(comparison.first, comparison.second).items()
    ]
