"""`refscene identify PACKAGE --to ESTIMATE`: estimate θ from a package's video, measured motion or lab."""

import argparse
import shlex
import sys
from pathlib import Path

from refscene import lab
from refscene.cli.console import short
from refscene.engines.registry import PACKAGES
from refscene.errors import ConfigError, plural
from refscene.observe.conditions import Condition
from refscene.observe.package import TASK
from refscene.report.tables import Table
from refscene.scoring.identify import Identified
from refscene.sets import task
from refscene.sets.answer_key import SHEET, ExportSheet
from refscene.sets.identify import identify
from refscene.storage.files import user_path, write_json


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="refscene identify", description=__doc__)
    parser.add_argument("package", type=user_path, help="a -video or -probes package, or a whole export")
    parser.add_argument("--to", required=True, type=user_path, help="a .json file; for an export, a folder")
    parser.add_argument("--engine", choices=list(PACKAGES), help="by default the package's, or else mujoco")
    parser.add_argument("--priors", default="", metavar="OVERRIDES", help="quoted overrides of the family's ranges")
    parser.add_argument("--config-dir", help="where a family of your own is")
    parser.add_argument("--answer-key", metavar="FILE", help="for a -lab export whose answer key is not near it")
    options = parser.parse_args(arguments)
    jobs = {options.package: options.to}
    is_lab = False
    if is_export := (options.package / SHEET).is_file():
        sheet = ExportSheet.read(options.package / SHEET)
        ids, is_lab = sheet.packages, Condition.parse(sheet.condition).lab
        jobs = {options.package / task.PACKAGES / id: options.to / f"{id}.json" for id in ids}
    elif options.to.suffix != ".json":
        raise ConfigError(f"--to {options.to} must end in .json.")
    is_working_copy = not is_export and (options.package / TASK).is_file()
    if options.to.resolve().is_relative_to(options.package.resolve()) and not is_working_copy:
        raise ConfigError(f"--to {options.to} lies in {options.package}, which must stay as it was published.")
    overrides, refusals = split_overrides(options.priors), 0
    for number, (package, target) in enumerate(jobs.items(), start=1):
        if is_lab:
            session = lab.Lab(options.package, package.name, session="identify", answer_key=options.answer_key)
            found = lab.identify(session, *overrides, config_dir=options.config_dir)
        else:
            found = identify(package, *overrides, engine=options.engine, config_dir=options.config_dir)
        write_json(target, found.document())
        print(f"{number} of {len(jobs)}: {short(target)}" if is_export else _table(found, target), flush=True)
        if found.refused:
            refusals += 1
            print(f"No estimate is given for {', '.join(found.refused)}.", file=sys.stderr)
    return 1 if refusals else 0


def split_overrides(text: str) -> list[str]:
    """Split the argument of `--priors` as a shell would."""
    try:
        return shlex.split(text)
    except ValueError as error:
        raise ConfigError(f"--priors cannot be read: {error}.") from error


def _table(found: Identified, target: Path) -> str:
    rows = [
        (key, f"{value:.4g}", found.unrevealed.get(key) or f"± {found.standard_errors[key]:g}")
        for key, value in found.theta.items()
    ]
    revealed = len(rows) - len(found.unrevealed)
    rows += [(key, "none", reason) for key, reason in found.refused.items()]
    title = f"{short(target)}: the evidence reveals {revealed} of {plural(len(rows), 'parameter')}"
    return Table(title, ("parameter", "estimate", "standard error, or why it is not revealed"), rows).text()
