"""Gather a sweep's runs into a table and a page."""

from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from refscene.errors import RunError
from refscene.pipeline.run import RENDERS, REPORT, Run
from refscene.render.gates import REST
from refscene.report.sweep_page import CheckRate, Picture, SweepPage
from refscene.sweeps.record import RunOutcome, Sweep

_GALLERY = 48


@dataclass
class _Gathered:
    theta: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    seconds: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    rates: dict[tuple[str, str], CheckRate] = field(default_factory=dict)
    gallery: dict[str, Picture] = field(default_factory=dict)
    """The gallery's pictures by their hashes, so that seeds that look alike appear once."""

    def add(self, run: Run, name: str) -> dict[str, Any]:
        """Add a run's figures to the totals, and return its columns of the table."""
        record = run.record
        row: dict[str, Any] = {"reached": record.reached, "scene_id": record.scene_id}
        for stage, done in record.stages.items():
            if done.status == "passed":
                row[f"seconds.{stage}"] = done.seconds
                self.seconds[stage].append(done.seconds)
        images = [file for file in record.files if file.startswith(f"{RENDERS}/{REST}/") and file.endswith(".png")]
        if images and len(self.gallery) < _GALLERY and (run.folder / images[0]).exists():
            self.gallery.setdefault(record.files[images[0]], Picture(name, run.folder / images[0], run.folder / REPORT))
        with suppress(RunError):  # a run that failed in sampling has no ground truth
            truth = run.ground_truth
            row |= {"attempts": truth.sampling.attempts, **{f"theta.{key}": v for key, v in truth.theta.items()}}
            for key, value in truth.theta.items():
                self.theta[f"{record.family}: {key}"].append(value)
        checks = [
            (group, check) for groups in run.checks.values() for group, found in groups.items() for check in found
        ]
        for group, check in checks:
            self.rates.setdefault((check.id, group), CheckRate(check.id, check.title, group)).add(check, name)
            if check.tightest:
                row[f"margin.{check.id}.{group}"] = round(check.tightest.margin or 0.0, 4)
        return row | {"failed_checks": " ".join(f"{check.id}({group})" for group, check in checks if check.failed)}


def summarise(sweep: Sweep, outcomes: list[RunOutcome]) -> SweepPage:
    """Gather a sweep's outcomes, θ, timings, check margins and pictures for its report."""
    record, gathered, rows, pages = sweep.record, _Gathered(), [], []
    for entry, outcome, run in zip(record.runs, outcomes, sweep.runs, strict=True):
        variant = record.variants[entry.variant]
        row = {"family": variant.config["family"]["name"], "variant": variant.label, "seed": entry.seed}
        row |= {**outcome.model_dump(), "folder": Path(entry.folder).relative_to("../..").as_posix()}
        source = run.attempt if outcome.cause and run.attempt.folder.exists() else run
        pages.append(next((path for path in (source.folder / REPORT, source.folder) if path.exists()), None))
        if outcome.cause in (None, "gate"):  # any other run may hold figures of other code, or be changing
            with suppress(RunError):
                row |= gathered.add(source, f"{variant.label} seed {entry.seed}".strip())
        rows.append(row)
    return SweepPage(
        name=sweep.folder.name,
        counts=Counter(outcome.cause or "passed" for outcome in outcomes),
        failures=sweep.failures(outcomes),
        rows=rows,
        theta=gathered.theta,
        seconds=gathered.seconds,
        rates=sorted(
            gathered.rates.values(), key=lambda rate: (rate.id[0].islower(), rate.id[0], len(rate.id), rate.id)
        ),
        gallery=list(gathered.gallery.values()),
        overrides=record.overrides,
        pages=pages,
    )
