"""`refscene inspect USD`: list a stage's bodies, joints and contact materials, in SI units and radians."""

import argparse
import json
from pathlib import Path
from typing import Any

from refscene.pipeline.run import USD
from refscene.report.tables import Table
from refscene.usd.inventory import list_physics
from refscene.usd.read_physics import read_physics


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="refscene inspect", description=__doc__)
    parser.add_argument("usd", type=Path, help="a USD file, or a run's folder")
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args(arguments)
    saved = read_physics(options.usd / USD if options.usd.is_dir() else options.usd)
    inventory = list_physics(saved)
    if options.json:
        print(json.dumps(inventory, indent=1))
        return 0
    static = sum(collider.body is None for collider in saved.colliders.values())
    print(
        f"Gravity {_cell(inventory['gravity'])}, {inventory['steps_per_second']} steps a second, "
        f"{len(saved.articulation_roots)} articulations, {static} static colliders."
    )
    for kind in ("bodies", "joints", "materials"):
        if parts := inventory[kind]:
            rows = [(name, *map(_cell, facts.values())) for name, facts in parts.items()]
            print("\n" + Table(kind.title(), ("name", *next(iter(parts.values()))), rows).text())
    return 0


def _cell(value: Any) -> str:
    if isinstance(value, list | tuple):
        return " ".join(map(_cell, value))
    return "-" if value is None else f"{value:g}" if isinstance(value, float) else str(value)
