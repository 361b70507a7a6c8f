"""`refscene inspect USD`: list a stage's bodies, joints and contact materials, in SI units and radians."""

import argparse
import json
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from refscene.errors import plural
from refscene.pipeline.run import USD, Run
from refscene.report.tables import Table
from refscene.usd.inventory import list_physics
from refscene.usd.read_physics import read_any_physics

_HEADINGS = {
    "broken": "Broken",
    "assumed": "Left to defaults",
    "implausible": "Unset or implausible",
    "unread": "Not read",
}
_ALIKE_SHOWN = 3


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="refscene inspect", description=__doc__)
    parser.add_argument("usd", type=Path, help="a USD file, or a run's folder")
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args(arguments)
    Run(options.usd).require_scene()
    saved = read_any_physics(options.usd / USD if options.usd.is_dir() else options.usd)
    inventory = list_physics(saved)
    if options.json:
        print(json.dumps(inventory, indent=1))
        return 0
    static = sum(collider.body is None for collider in saved.colliders.values())
    print(
        f"Gravity {_cell(inventory['gravity'])}, {inventory['steps_per_second']} steps a second, "
        f"{plural(len(saved.articulation_roots), 'articulation')}, {plural(static, 'static collider')}."
    )
    for kind in ("bodies", "joints", "materials"):
        if parts := inventory[kind]:
            rows = [(name, *map(_cell, facts.values())) for name, facts in parts.items()]
            print("\n" + Table(kind.title(), ("name", *next(iter(parts.values()))), rows).text())
    for kind, heading in _HEADINGS.items():
        if remarks := inventory["remarks"][kind]:
            print(f"\n{heading}", *(remarks if kind == "unread" else _folded(remarks)), sep="\n  ")
    return 0


def _folded(remarks: list[str]) -> Iterator[str]:
    """Yield the first few of the remarks that differ only in the part that they name, and a count of the rest."""
    alike = defaultdict(list)
    for remark in remarks:
        alike[remark.split(" ", 3)[-1]].append(remark)
    for group in alike.values():
        yield from group[:_ALIKE_SHOWN]
        if len(group) > _ALIKE_SHOWN:
            yield f"The same holds for {len(group) - _ALIKE_SHOWN} more, which --json lists."


def _cell(value: Any) -> str:
    if isinstance(value, list | tuple):
        return " ".join(map(_cell, value))
    return "-" if value is None else f"{value:g}" if isinstance(value, float) else str(value)
