"""Draw a cube, and the gates that it must pass."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from refscene.families.rejection import Refusal
from refscene.families.tabletop.config import CubeRanges, Gates, Material, Table
from refscene.scene.theta import Prior, draw, uniform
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
    edge, density = uniform(random, ranges.edge), draw(random, material.density, "kg/m³").value
    x, y, yaw_deg = (uniform(random, bounds) for bounds in (ranges.x, ranges.y, ranges.yaw_deg))
    friction, restitution = (
        draw(random, bounds, "1").value for bounds in (material.friction, restitution_range(material, ranges))
    )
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


def cube_priors(material: Material, edge: float, rounding: float, ranges: CubeRanges, gates: Gates) -> dict[str, Prior]:
    """Return the priors, by quantity, of a cube of known material that has passed its gates.

    `edge` is the edge that the text states. The true edge may differ from it by `rounding`.
    """
    edges = np.clip([edge - rounding, edge + rounding], *ranges.edge)
    lightest, heaviest = (significant(mass) for mass in np.clip(material.density * edges**3, *gates.mass))
    median = Prior.uniform(*np.clip(np.multiply(material.density, edge**3), *gates.mass)).median
    return {
        "mass": Prior(low=lightest, median=min(max(median, lightest), heaviest), high=heaviest),
        "contact_friction": _friction_prior(material, gates),
        "restitution": Prior.uniform(*restitution_range(material, ranges)),
    }


def _friction_prior(material: Material, gates: Gates) -> Prior:
    """Return the prior of a material's friction, without the band round the tipping friction that is refused."""
    (low, high), frictions = material.friction, np.linspace(*material.friction, 2001)
    passing = frictions[np.abs(frictions / _TIPPING_FRICTION - 1) >= gates.topple_margin]
    if not passing.size:
        return Prior.uniform(low, high)
    below, above = (_TIPPING_FRICTION * (1 + sign * gates.topple_margin) for sign in (-1, 1))
    low, high = above if below < low < above else low, below if below < high < above else high
    median = min(max(significant(np.median(passing), 4), low), high)
    return Prior(low=significant(low), median=significant(median), high=significant(high))
