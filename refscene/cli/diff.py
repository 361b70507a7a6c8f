"""`refscene diff A B`: what differs between two runs, or two quoted lists of overrides.

The exit status is 0 if nothing does, 1 if something does, and 2 on trouble.
"""

import argparse
import json
import shlex
import sys
from pathlib import Path
from typing import Any

from refscene.config.compose import load_config
from refscene.config.run_config import MACHINE_KEYS
from refscene.errors import RefsceneError
from refscene.pipeline.compare import Changes, Difference, compare_configs, compare_runs
from refscene.pipeline.run import RENDERS, Run, load_run
from refscene.report.pages import data_uri, templates
from refscene.report.tables import Table, literal
from refscene.storage.files import write_text

_SUFFIXES = {
    ".txt": "text",
    ".md": "markdown",
    ".markdown": "markdown",
    ".json": "json",
    ".html": "html",
    ".htm": "html",
}
_VIEW_PX = 1000


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="refscene diff", description=__doc__)
    for name in ("a", "b"):
        parser.add_argument(name, help="a run's folder, or overrides in one pair of quotes ('' for none)")
    parser.add_argument(
        "--format", choices=[*dict.fromkeys(_SUFFIXES.values())], help="by default text, or what --to ends in"
    )
    parser.add_argument("--to", type=Path, help="a file to write, instead of printing")
    parser.add_argument("--config-dir")
    options = parser.parse_args(arguments)
    try:
        operands = [_load_operand(text, options.config_dir) for text in (options.a, options.b)]
        difference = _compare(*operands)
        form = options.format or _SUFFIXES.get(options.to.suffix.lower() if options.to else "", "text")
        text = _formatted(form, options.a or "the defaults", options.b or "the defaults", difference, operands)
        if options.to:
            write_text(options.to, text + "\n")
        else:
            print(text)
    except (RefsceneError, OSError, ValueError) as error:
        print(f"Error: {error}", file=sys.stderr)
        return 2
    return 1 if difference else 0


def _load_operand(text: str, config_dir: str | None) -> Run | dict[str, Any]:
    """Read an argument as a run's folder, or else as overrides, whose config is returned as plain data."""
    if text.strip() and (Path(text).is_dir() or not ("=" in text or (text.startswith("~") and "/" not in text))):
        return load_run(text)
    return load_config(*shlex.split(text), config_dir=config_dir).data


def _compare(a: Run | dict[str, Any], b: Run | dict[str, Any]) -> Difference:
    if isinstance(a, Run) and isinstance(b, Run):
        return compare_runs(a, b)
    if isinstance(a, Run) or isinstance(b, Run):
        configs = (operand.config_data if isinstance(operand, Run) else operand for operand in (a, b))
        return compare_configs(*({k: v for k, v in data.items() if k not in MACHINE_KEYS} for data in configs))
    return compare_configs(a, b)


def _formatted(form: str, a: str, b: str, difference: Difference, operands: list[Any]) -> str:
    if form == "json":
        kinds = {kind: changes for kind, changes in vars(difference).items() if kind != "affects"}
        data = {kind: {k: {"a": x, "b": y} for k, (x, y) in changes.items()} for kind, changes in kinds.items()}
        for key, stages in difference.affects.items():
            data["config"][key]["stages"] = stages
        return json.dumps({"format_version": 1, "a": a, "b": b, "stages": difference.stages, **data}, indent=1)
    tables, verdict = _tables(difference), "They differ." if difference else "Nothing differs."
    if difference.config:
        verdict = f"Stages that the config's changes affect: {', '.join(difference.stages) or 'none'}."
    failures = [_failure(side, run) for side, run in zip("AB", operands, strict=True) if _has_failed(run)]
    if form == "html":
        page = templates().get_template("diff.html")
        return page.render(a=a, b=b, failures=failures, verdict=verdict, tables=tables, views=_views(operands))
    if form == "markdown":
        return "\n\n".join(
            [
                f"- A: {literal(a)}\n- B: {literal(b)}",
                *map(literal, failures),
                verdict,
                *(table.markdown() for table in tables),
            ]
        )
    heading = "\n".join([f"A: {a}", f"B: {b}", *failures, verdict])
    return "\n\n".join([heading, *(table.text() for table in tables)])


def _has_failed(operand: Run | dict[str, Any]) -> bool:
    return isinstance(operand, Run) and operand.record.status == "failed"


def _failure(side: str, run: Run) -> str:
    record = run.record
    return f"{side} failed in its {record.reached} stage. {record.message or 'It did not finish.'}"


def _tables(difference: Difference) -> list[Table]:
    def cell(value: Any) -> str:
        return "-" if value is None else value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)

    def rows(changes: Changes, width: int | None = None) -> list[list[str]]:
        return [[name, cell(a)[:width], cell(b)[:width]] for name, (a, b) in changes.items()]

    def outcome(result: dict[str, Any] | None) -> str:
        if not result:
            return "-"
        margin = "" if result["margin"] is None else f", margin {result['margin']:.1%}"
        return f"{result['status']}{margin}" + (f": {result['measured']}" if result["measured"] else "")

    flipped, others = list[list[str]](), list[list[str]]()
    for name, (a, b) in difference.checks.items():
        statuses = {result["status"] for result in (a, b) if result}
        row = [f"{name} {(a or b)['title']}", outcome(a), outcome(b)]
        (flipped if len(statuses) > 1 or "failed" in statuses else others).append(row)
    config = [[*row, ", ".join(difference.affects[row[0]]) or "none"] for row in rows(difference.config)]
    files = [
        (name, "changed" if a and b else "only in A" if a else "only in B") for name, (a, b) in difference.files.items()
    ]
    tables = [
        Table("Checks that failed or changed their status", ("check", "A", "B"), flipped),
        Table("Config", ("key", "A", "B", "stages"), config),
        Table("Code and libraries", ("name", "A", "B"), rows(difference.environment, 24)),
        Table("θ", ("parameter", "A", "B"), rows(difference.theta)),
        Table("Checks", ("check", "A", "B"), others),
        Table("Files", ("file", "change"), files),
    ]
    return [table for table in tables if table.rows]


def _views(operands: list[Any]) -> dict[str, list[str | None]]:
    """Pair the views of two runs as data URIs, with None where a run lacks one. A bare config has no views."""
    folders = [operand.folder / RENDERS for operand in operands if isinstance(operand, Run)]
    if len(folders) != 2:
        return {}
    names = sorted({path.relative_to(folder) for folder in folders for path in folder.glob("*/*.png")})
    return {
        name.with_suffix("").as_posix(): [
            data_uri(f / name, _VIEW_PX) if (f / name).exists() else None for f in folders
        ]
        for name in names
    }
