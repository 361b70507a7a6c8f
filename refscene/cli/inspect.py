"""`refscene inspect USD`: list a stage's bodies, joints and contact materials, in SI units and radians."""

import argparse
import json
import math
from collections import Counter
from pathlib import Path
from typing import Any

from refscene.pipeline.run import USD
from refscene.report.tables import Table
from refscene.usd.read_physics import SavedPhysics, read_physics


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="refscene inspect", description=__doc__)
    parser.add_argument("usd", type=Path, help="a USD file, or a run's folder")
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args(arguments)
    saved = read_physics(options.usd / USD if options.usd.is_dir() else options.usd)
    inventory = _inventory(saved)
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


def _inventory(saved: SavedPhysics) -> dict[str, Any]:
    def number(value: float) -> float | None:
        return float(f"{value:.6g}") + 0.0 if math.isfinite(value) else None

    colliders = Counter(collider.body for collider in saved.colliders.values())
    materials = Counter(collider.material for collider in saved.colliders.values())
    quantities = ("stiffness", "damping", "static_friction", "dynamic_friction")
    return {
        "gravity": list(map(number, saved.gravity)),
        "steps_per_second": round(1 / saved.dt),
        "articulation_roots": saved.articulation_roots,
        "bodies": {
            name: {
                "mass": number(body.mass.mass),
                "position": [number(round(value, 9)) for value in body.to_world[:3, 3]],
                "colliders": colliders[name],
                "gravity": body.has_gravity,
            }
            for name, body in saved.bodies.items()
        },
        "joints": {
            name: {
                **{key: getattr(joint, key) for key in ("kind", "parent", "child")},
                "limits": None if joint.kind == "fixed" else list(map(number, joint.limits)),
                **{key: None if joint.kind == "fixed" else number(getattr(joint, key)) for key in quantities},
            }
            for name, joint in saved.joints.items()
        },
        "materials": {
            material.name: {
                **{key: number(getattr(material, key)) for key in (*quantities[2:], "restitution")},
                "combine": material.combine_modes,
                "colliders": count,
            }
            for material, count in materials.items()
        },
    }


def _cell(value: Any) -> str:
    if isinstance(value, list | tuple):
        return " ".join(map(_cell, value))
    return "-" if value is None else f"{value:g}" if isinstance(value, float) else str(value)
