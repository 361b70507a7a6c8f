"""Gather what a run's report shows."""

from contextlib import suppress
from pathlib import Path

import numpy as np

from refscene.errors import RunError
from refscene.pipeline.formats import RunRecord
from refscene.pipeline.run import DEMO, RENDERS, REPORT, Run
from refscene.report.plot import Plot, plot_tracks
from refscene.report.run_page import RunPage
from refscene.storage.files import write_text


def write_report(run: Run, record: RunRecord) -> None:
    """Write a run's `report.html`. The record is passed in, because it is saved only afterwards."""
    truth = None
    with suppress(RunError):  # a run that failed in sampling has none
        truth = run.ground_truth
    page = RunPage(
        record=record.model_dump(),
        parameters=truth.parameters if truth else {},
        derived=truth.derived if truth else {},
        views=[path.relative_to(run.folder) for path in sorted((run.folder / RENDERS).glob("*/*.png"))],
        notes=truth.notes if truth else (),
        checks=run.checks,
        plots=_plots(run.folder / DEMO),
        observations={name: (path / "base_text.md").read_text("utf-8") for name, path in run.observations.items()},
    )
    write_text(run.folder / REPORT, page.html())


def _plots(folder: Path) -> list[Plot]:
    rollouts = {}
    for path in sorted(folder.glob("rollout_*.npz"), reverse=True):
        with np.load(path) as stored:
            names = ["time", "phase", *stored["track_names"].tolist()]
            rollouts[path.stem.removeprefix("rollout_")] = {name: stored[name] for name in names}
    return plot_tracks(rollouts)
