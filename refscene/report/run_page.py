"""A run's `report.html`. It shows θ, so it is for the run's owner alone."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from refscene.checks.record import Check
from refscene.report import plot
from refscene.report.pages import templates
from refscene.scene.theta import Parameter


@dataclass(frozen=True)
class RunPage:
    """The contents of a run's report."""

    record: dict[str, Any]
    parameters: dict[str, Parameter]
    derived: dict[str, float]
    views: list[Path]
    """The rendered images, relative to the run's folder. Each image's parent folder names the scene's state in it."""
    checks: dict[str, dict[str, list[Check]]]
    """The checks, by stage and then by group."""
    plots: list[plot.Plot]
    observations: dict[str, str]
    """The text of each observation package, by its name."""
    notes: tuple[str, ...] = ()

    def html(self) -> str:
        tables = {stage: _side_by_side(groups) for stage, groups in self.checks.items()}
        size = {"width": plot.WIDTH, "height": plot.HEIGHT}
        return templates().get_template("run.html").render(**vars(self), tables=tables, **size)


def _side_by_side(groups: dict[str, list[Check]]) -> list[dict[str, list[Check]]]:
    """Arrange groups of checks in tables. Groups that ran the same checks share a table, with a column each."""
    tables: dict[tuple[str, ...], dict[str, list[Check]]] = {}
    for name, checks in groups.items():
        tables.setdefault(tuple(check.id for check in checks), {})[name] = checks
    return list(tables.values())
