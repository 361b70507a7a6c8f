"""`refscene validate RUN`: check a copy of a stored scene again, as its files are now. The run is not touched."""

import argparse
import json
from pathlib import Path

from refscene.checks.record import require
from refscene.config.compose import adopt_folder
from refscene.config.run_config import RunConfig
from refscene.engines.registry import ISAAC, PACKAGES
from refscene.pipeline.formats import all_pass
from refscene.pipeline.revalidate import check_copy
from refscene.pipeline.run import load_run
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
    groups = check_copy(run, config)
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
