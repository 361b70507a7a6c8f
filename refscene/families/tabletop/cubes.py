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
"""The friction coefficient at which a pushed cube tips instead of sliding: half its width over half its height."""


@dataclass(frozen=True)
class Cube:
    """One drawn cube: its material, size, place on the table and physical values."""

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
        """Return how far the cube reaches from its centre along a horizontal direction."""
        turn = math.radians(self.yaw_deg - direction_deg)
        return self.edge / 2 * (abs(math.cos(turn)) + abs(math.sin(turn)))

    def to_table_edge(self, xy: Array, table: Table) -> float:
        """Return the gap between the cube and the table's nearest edge, were its centre at `xy`."""
        return float(np.min(np.divide(table.top[:2], 2) - np.abs(xy)) - self.half_extent())


def restitution_range(material: Material, ranges: CubeRanges) -> tuple[float, float]:
    """Return a material's range of restitution, capped at `max_restitution`."""
    low, high = (min(end, ranges.max_restitution) for end in material.restitution)
    return low, high


def draw_cube(random: np.random.Generator, ranges: CubeRanges, materials: dict[str, Material]) -> Cube:
    """Draw a cube. Changing the order of these eight draws would change the scene of every seed."""
    name = ranges.classes[random.integers(len(ranges.classes))]
    material = materials[name]
    edge, density = uniform(random, ranges.edge), uniform(random, material.density)
    x, y, yaw_deg = (uniform(random, bounds) for bounds in (ranges.x, ranges.y, ranges.yaw_deg))
    friction, restitution = uniform(random, material.friction), uniform(random, restitution_range(material, ranges))
    return Cube(name, edge, significant(density * edge**3), (x, y), yaw_deg, friction, restitution)


def gate_cube(
    cube: Cube, material: Material, table: Table, table_friction: float, others: Sequence[Cube], gates: Gates
) -> None:
    """Raise a `Refusal` that names the first gate which a cube fails."""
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
    """Return the priors, by quantity, of a cube of known material and size that has passed its gates."""
    lightest, heaviest = np.clip(np.multiply(material.density, edge**3), *gates.mass)
    frictions = np.linspace(*material.friction, 2001)
    passing = frictions[np.abs(frictions / _TIPPING_FRICTION - 1) >= gates.topple_margin]
    low, median, high = (significant(v, 4) for v in np.quantile(passing if passing.size else frictions, [0, 0.5, 1]))
    return {
        "mass": Prior.uniform(lightest, heaviest),
        "contact_friction": Prior(low=low, median=median, high=high),
        "restitution": Prior.uniform(*restitution_range(material, ranges)),
    }
