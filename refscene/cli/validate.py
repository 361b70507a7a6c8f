"""`refscene validate RUN`: check a copy of a stored scene again, as its files are now. The run is not touched."""

import argparse
import json
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

from refscene.checks.record import Check, require
from refscene.checks.static import check_files
from refscene.cli.compose import adopt_folder
from refscene.engines.registry import ISAAC, PACKAGES
from refscene.errors import GateError
from refscene.pipeline.config import RunConfig
from refscene.pipeline.formats import ValidationRecord, all_pass
from refscene.pipeline.run import RENDERS, VALIDATION, Run, load_run
from refscene.pipeline.stage import Job
from refscene.pipeline.stages.validate import validate
from refscene.report.tables import Table


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="refscene validate", description=__doc__)
    parser.add_argument("run", type=Path)
    parser.add_argument("--engine", choices=[*PACKAGES, ISAAC, "both", "auto"], default="auto")
    parser.add_argument("--isaac-python", metavar="PATH", help="for --engine isaac")
    parser.add_argument("--config-dir", help="where the code of a family of your own is")
    parser.add_argument("--json", action="store_true", help="print every check as JSON")
    options = parser.parse_args(arguments)
    if options.config_dir:
        adopt_folder(options.config_dir)
    run, every = load_run(options.run), list(PACKAGES)
    engine = {"auto": {"names": every, "optional": every}, "both": {"names": every}}.get(options.engine)
    config = RunConfig.for_simulating(run.config_data, engine or {"names": [options.engine]}, options.isaac_python)
    groups = _check_copy(run, config)
    if options.json:
        checks = {name: [check.model_dump() for check in found] for name, found in groups.items()}
        print(json.dumps({"passed": all_pass(groups), "groups": checks}, indent=1))
    else:
        for name, found in groups.items():
            rows = [
                (c.id, c.status.replace("_", " "), f"{c.tightest.margin:.0%}" if c.tightest else "", c.title)
                for c in found
            ]
            print(Table(name, ("check", "status", "margin", ""), rows).text())
    require(groups)
    return 0


def _check_copy(run: Run, config: RunConfig) -> dict[str, list[Check]]:
    scene = run.scene
    with tempfile.TemporaryDirectory() as name:
        copy, out = Run(Path(name, "copy")), Path(name, "out")
        shutil.copytree(run.usd.parent, copy.usd.parent, ignore=shutil.ignore_patterns(Path(RENDERS).name))
        Run(out).usd.parent.mkdir(parents=True)
        with suppress(GateError):
            validate(Job(config, copy, out, lambda text: None))
        static = check_files(copy.usd.parent, scene, config.robot, config.validation.static_tolerance)
        return ValidationRecord.read(out / VALIDATION).groups | static
