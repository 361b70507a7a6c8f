"""Check a stored scene again, as its files are now, without touching the run."""

import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

from refscene.checks.record import Check
from refscene.checks.static import check_files
from refscene.config.run_config import RunConfig
from refscene.errors import GateError
from refscene.pipeline.formats import ValidationRecord
from refscene.pipeline.run import RENDERS, VALIDATION, Run
from refscene.pipeline.stage import Job
from refscene.pipeline.stages.validate import validate


def check_copy(run: Run, config: RunConfig) -> dict[str, list[Check]]:
    """Run the physics checks and the static checks on a temporary copy of a run, and return them by group."""
    scene = run.scene
    with tempfile.TemporaryDirectory() as name:
        copy, out = Run(Path(name, "copy")), Path(name, "out")
        shutil.copytree(run.usd.parent, copy.usd.parent, ignore=shutil.ignore_patterns(Path(RENDERS).name))
        Run(out).usd.parent.mkdir(parents=True)
        with suppress(GateError):
            validate(Job(config, copy, out, lambda text: None))
        static = check_files(copy.usd.parent, scene, config.robot, config.validation.static_tolerance)
        return ValidationRecord.read(out / VALIDATION).groups | static
