"""`refscene table STUDY...`: score studies, with a row for each model and condition."""

import argparse
import sys

from refscene.cli.console import short
from refscene.engines.registry import PACKAGES
from refscene.errors import ConfigError
from refscene.storage.files import json_text, user_path, write_text
from refscene.studies import output
from refscene.studies.gather import gather
from refscene.studies.page import study_page
from refscene.studies.table import tabulate

_SUFFIXES = {"json": (".json",), "csv": (".csv",), "latex": (".tex",), "html": (".html", ".htm")}


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="refscene table", description=__doc__)
    parser.add_argument("studies", nargs="+", metavar="STUDY", help="a folder that `refscene evaluate` wrote")
    for form, what in (("json", "every figure"), ("csv", "every figure of each row"), ("latex", "a booktabs table")):
        parser.add_argument(f"--{form}", nargs="?", const="-", metavar="FILE", help=f"write {what}, or else print it")
    parser.add_argument("--html", metavar="FILE", help="write a page with plots, prompts and replies")
    parser.add_argument(
        "--answer-key",
        action="append",
        default=[],
        metavar="PATH",
        help="an export's answer key, or a folder of them, if it is not near the study or the export",
    )
    parser.add_argument("--engine", choices=list(PACKAGES), default="mujoco", help="for rebuilt scenes")
    options = parser.parse_args(arguments)
    targets = {form: target for form in _SUFFIXES if (target := getattr(options, form))}
    for form, target in targets.items():
        if target != "-" and not target.lower().endswith(_SUFFIXES[form]):
            raise ConfigError(f"--{form} {target} must end in {_SUFFIXES[form][0]}.")
    if len(printed := [form for form, target in targets.items() if target == "-"]) > 1:
        raise ConfigError(f"Only one of --{' and --'.join(printed)} can be printed. Give the others a file.")
    results, groups = tabulate(gather(options.studies, options.answer_key, options.engine))
    writers = {
        "json": lambda: json_text(results.model_dump(mode="json")),
        "csv": lambda: output.csv(results),
        "latex": lambda: output.latex(results),
        "html": lambda: study_page(
            ", ".join(user_path(study).resolve().name for study in options.studies), results, groups
        ),
    }
    print(writers[printed[0]]() if printed else output.text(results) + "\n", end="")
    for form, target in targets.items():
        if target != "-":
            write_text(user_path(target), writers[form]())
            print(f"Wrote {short(user_path(target))}", file=sys.stderr if printed else sys.stdout)
    if printed == ["csv"]:  # the other forms hold their warnings
        print(*(f"Warning: {warning}\n" for warning in results.warnings), sep="", end="", file=sys.stderr)
    return 0
