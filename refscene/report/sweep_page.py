"""A sweep's CSV file and HTML page. Both show θ, so they are for the sweep's owner alone."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

import numpy as np

from refscene.checks.record import Check, Criterion
from refscene.report.pages import data_uri, templates
from refscene.report.tables import csv_text

_BINS = 20
_THUMBNAIL_PX = 400


class Picture(NamedTuple):
    """An image in the sweep's gallery, and the file that it links to."""

    caption: str
    image: Path
    link: Path


@dataclass
class CheckRate:
    """How often one check passed over a sweep's runs, and its criterion with the smallest margin in any run."""

    id: str
    title: str
    group: str
    ran: int = 0
    passed: int = 0
    tightest: Criterion | None = None
    tightest_run: str = ""

    def add(self, check: Check, run: str) -> None:
        """Count one run's outcome of the check."""
        if check.status != "not_applicable":
            self.ran += 1
        if check.status == "passed":
            self.passed += 1
        found = check.tightest
        if found and (not self.tightest or (found.margin or 0) < (self.tightest.margin or 0)):
            self.tightest, self.tightest_run = found, run


@dataclass(frozen=True)
class SweepPage:
    """The contents of a sweep's report."""

    name: str
    counts: dict[str, int]
    failures: list[str]
    rows: list[dict[str, Any]]
    theta: dict[str, list[float]]
    seconds: dict[str, list[float]]
    rates: list[CheckRate]
    gallery: list[Picture]
    overrides: list[str]
    pages: list[Path | None]
    """The report of each row's run, or else its folder, or None for a run that has not begun."""

    def csv(self) -> str:
        """Render one row for each run, with the columns of θ, times and margins last."""
        columns = sorted(dict.fromkeys(key for row in self.rows for key in row), key=_column_group)
        return csv_text(self.rows, columns)

    def html(self, folder: Path) -> str:
        """Render the page. Its links are relative to `folder`, where the page will be saved."""

        def link(path: Path | None) -> str | None:
            return quote(Path(os.path.relpath(path, folder.resolve())).as_posix()) if path else None

        pictures = [(p.caption, data_uri(p.image, _THUMBNAIL_PX), link(p.link)) for p in self.gallery]
        runs = [_listed(row) | {"link": link(path)} for row, path in zip(self.rows, self.pages, strict=True)]
        runs.sort(key=lambda run: run["outcome"] == "passed")
        measured = [rate for rate in self.rates if rate.tightest]
        worst = min(measured, key=lambda rate: (rate.tightest and rate.tightest.margin) or 0.0, default=None)
        histograms = {key: (min(v), max(v), np.histogram(v, _BINS)[0].tolist()) for key, v in self.theta.items()}
        times = {stage: (np.median(v), max(v), sum(v)) for stage, v in self.seconds.items()}
        page = templates().get_template("sweep.html")
        return page.render(**vars(self), pictures=pictures, histograms=histograms, times=times, runs=runs, worst=worst)


def _listed(row: dict[str, Any]) -> dict[str, Any]:
    """Return the cells of a run in the page's table, given its row of the CSV file."""
    margins = {name.removeprefix("margin."): value for name, value in row.items() if name.startswith("margin.")}
    tightest = min(margins, key=margins.__getitem__, default="")
    check, _, group = tightest.partition(".")
    return {
        "name": row["variant"] or row["folder"],
        "seed": row["seed"],
        "outcome": ", ".join(filter(None, (row["cause"], row["ended"]))) or "passed",
        "failed_checks": row.get("failed_checks", ""),
        "margin": margins.get(tightest),
        "check": f"{check} ({group})" if tightest else "",
    }


def _column_group(name: str) -> int:
    return {"theta": 1, "seconds": 2, "margin": 3}.get(name.partition(".")[0], 0)
