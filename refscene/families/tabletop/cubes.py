"""Draw a cube, and the gates that it must pass."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from refscene.families.rejection import Refusal
from refscene.families.tabletop.config import CubeRanges, Gates, Material, Table
from refscene.scene.theta import Prior, uniform
from refscene.scene.values import Array, significant

_TIPPING_FRICTION = 1.0
"""Half a cube's width over half its height."""


@dataclass(frozen=True)
class Cube:
    material: str
    edge: float
    mass: float
    xy: tuple[float, float]
    yaw_deg: float
    friction: float
    restitution: float

    @property
    def density(self) -> float:
        return significant(self.mass / self.edge**3)

    def half_extent(self, direction_deg: float = 0.0) -> float:
        """From its centre to its furthest corner, along a direction."""
        turn = math.radians(self.yaw_deg - direction_deg)
        return self.edge / 2 * (abs(math.cos(turn)) + abs(math.sin(turn)))

    def to_table_edge(self, xy: Array, table: Table) -> float:
        """The room that it would have left on the table with its centre at `xy`."""
        return float(np.min(np.divide(table.top[:2], 2) - np.abs(xy)) - self.half_extent())


def restitution_range(material: Material, ranges: CubeRanges) -> tuple[float, float]:
    low, high = (min(end, ranges.max_restitution) for end in material.restitution)
    return low, high


def draw_cube(random: np.random.Generator, ranges: CubeRanges, materials: dict[str, Material]) -> Cube:
    """Eight draws, whose order is part of what a seed means."""
    name = ranges.classes[random.integers(len(ranges.classes))]
    material = materials[name]
    edge, density = uniform(random, ranges.edge), uniform(random, material.density)
    x, y, yaw_deg = (uniform(random, bounds) for bounds in (ranges.x, ranges.y, ranges.yaw_deg))
    friction, restitution = uniform(random, material.friction), uniform(random, restitution_range(material, ranges))
    return Cube(name, edge, significant(density * edge**3), (x, y), yaw_deg, friction, restitution)


def gate_cube(
    cube: Cube, material: Material, table: Table, table_friction: float, others: Sequence[Cube], gates: Gates
) -> None:
    frictions = (cube.friction, max(cube.friction, table_friction))
    passed = {
        "mass": gates.mass[0] <= cube.mass <= gates.mass[1],
        "slip_topple": min(abs(friction / _TIPPING_FRICTION - 1) for friction in frictions) >= gates.topple_margin,
        "density": material.density[0] <= cube.density <= material.density[1],
        "edge_margin": cube.to_table_edge(np.array(cube.xy), table) >= gates.edge_margin,
        "spacing": all(math.dist(cube.xy, other.xy) >= gates.spacing for other in others),
    }
    for gate, passes in passed.items():
        if not passes:
            raise Refusal(gate)


def cube_priors(material: Material, edge: float, ranges: CubeRanges, gates: Gates) -> dict[str, Prior]:
    """By quantity, for a cube of known material and size that has passed the gates on its mass and friction."""
    lightest, heaviest = np.clip(np.multiply(material.density, edge**3), *gates.mass)
    frictions = np.linspace(*material.friction, 2001)
    passing = frictions[np.abs(frictions / _TIPPING_FRICTION - 1) >= gates.topple_margin]
    low, median, high = (significant(v, 4) for v in np.quantile(passing if passing.size else frictions, [0, 0.5, 1]))
    return {
        "mass": Prior.uniform(lightest, heaviest),
        "contact_friction": Prior(low=low, median=median, high=high),
        "restitution": Prior.uniform(*restitution_range(material, ranges)),
    }
