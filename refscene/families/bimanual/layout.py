"""Draw a task's objects, and build the bodies."""

import math
from dataclasses import dataclass
from itertools import product
from typing import Literal

import numpy as np

from refscene.families.bimanual.config import Cubes, Drawn, Holder, Marks, Pens, Table
from refscene.families.rejection import Refusal, Tally, restarting
from refscene.scene.parts import around, box, solid_mass
from refscene.scene.pose import Pose
from refscene.scene.schema import Body, Shape
from refscene.scene.theta import uniform
from refscene.scene.values import Size

COLORS = ("red", "green", "blue", "yellow")
HOLDER_COLOR = "purple"
SPAWN_GAP_M = 0.0005
_ATTEMPTS, _LEG_M, _PAINT_M = 200, 0.06, 0.0004
_MEND = "Widen the ranges under family.cubes or family.pens, or lower their spacing."


@dataclass(frozen=True)
class Item:
    """One drawn object: its kind, colour, size and place on the table."""

    kind: Literal["cube", "pen", "holder"]
    color: str
    size: Size
    xy: tuple[float, float]
    yaw_deg: float


def _place(random: np.random.Generator, ranges: Drawn, side: int = 1) -> tuple[tuple[float, float], float]:
    x, y, yaw_deg = (uniform(random, bounds) for bounds in (ranges.x, ranges.y, ranges.yaw_deg))
    return (x, side * y), yaw_deg


def draw_cubes(random: np.random.Generator, count: int, ranges: Cubes, marks: Marks | None, tally: Tally) -> list[Item]:
    """Draw cubes of different colours, apart from each other and clear of the marks."""
    colors = [COLORS[index] for index in random.permutation(len(COLORS))[:count]]

    def arrange() -> list[Item]:
        cubes: list[Item] = []

        def attempt() -> Item:
            edge, (xy, yaw_deg) = uniform(random, ranges.edge), _place(random, ranges)
            if any(math.dist(xy, other.xy) < ranges.spacing for other in cubes):
                raise Refusal("spacing")
            if marks and (np.abs(np.subtract(xy, marks.center)) - np.divide(marks.mat, 2)).max() < marks.clear:
                raise Refusal("on_the_mark")
            return Item("cube", colors[len(cubes)], (edge, edge, edge), xy, yaw_deg)

        for _ in colors:
            cubes.append(tally.draw(attempt, _ATTEMPTS, "A cube found no place", _MEND))
        return cubes

    return restarting(arrange)


def draw_pens(random: np.random.Generator, pens: Pens, holder: Holder) -> list[Item]:
    """Draw the pens in a row on one arm's side, and then the holder on the other's."""
    side, colors = int(random.choice([-1, 1])), random.permutation(len(COLORS))
    slack = pens.x[1] - pens.x[0] - (len(COLORS) - 1) * pens.spacing
    if slack < 0:
        raise Refusal("spacing", f"The pens do not fit into family.pens.x. {_MEND}")
    items = []
    for index, spare in enumerate(sorted(uniform(random, (0.0, slack)) for _ in COLORS)):
        (_, y), yaw_deg = _place(random, pens, -side)
        x = round(pens.x[0] + index * pens.spacing + spare, 6)
        items.append(Item("pen", COLORS[colors[index]], (pens.length, pens.thickness, pens.thickness), (x, y), yaw_deg))
    xy, yaw_deg = _place(random, holder, side)
    return [*items, Item("holder", HOLDER_COLOR, (holder.width, holder.width, holder.height), xy, side * yaw_deg)]


def body_of(name: str, item: Item, mass: float, holder: Holder, table: Table) -> Body:
    """Build an object's body, whose frame is at the centre of its bounding box."""
    if item.kind == "holder":
        outer, inner, up = holder.width / 2, holder.width / 2 - holder.wall, holder.height / 2
        spans = {"floor": (around(0, 2 * outer), around(0, 2 * outer), (-up, holder.floor - up))}
        for index, sign in enumerate((-1, 1)):
            wall, z = (sign * inner, sign * outer), (holder.floor - up, up)
            spans |= {f"end_{index}": (wall, (-outer, outer), z), f"side_{index}": ((-inner, inner), wall, z)}
        shapes = [box(part, *span, material=name, appearance=item.color) for part, span in spans.items()]
    else:
        bevel_m = item.size[1] / 4 if item.kind == "pen" else 0.001
        shapes = [Shape(name=item.kind, size=item.size, material=name, appearance=item.color, bevel_m=bevel_m)]
    pose = Pose.at((*item.xy, table.height + item.size[2] / 2 + SPAWN_GAP_M), item.yaw_deg)
    return Body(name=name, pose=pose, shapes=tuple(shapes), mass=solid_mass(shapes, mass))


def furniture(table: Table) -> list[Body]:
    """Build the floor, the table and the wall behind the arms."""
    underside = table.height - table.thickness
    shapes = [
        box("top", table.x, table.y, (underside, table.height), material="table", appearance="table", bevel_m=0.003)
    ]
    for index, corner in enumerate(product(*((low + _LEG_M, high - _LEG_M) for low, high in (table.x, table.y)))):
        x, y = (around(middle, _LEG_M) for middle in corner)
        shapes.append(box(f"leg_{index}", x, y, (0, underside), appearance="legs", bevel_m=0.003))
    slab = box("slab", (-8, 8), (-8, 8), (-0.1, 0), material="table", appearance="floor")
    wall = box("wall", (-1.25, -1.2), (-8, 8), (0, 2.6), appearance="wall")
    return [
        Body(name="floor", shapes=(slab,)),
        Body(name="table", shapes=tuple(shapes)),
        Body(name="room", shapes=(wall,)),
    ]


def mark(name: str, center: tuple[float, float], size: tuple[float, float], table: Table) -> Body:
    """Build a painted rectangle on the table, which is seen and does not collide."""
    x, y = (around(middle, side) for middle, side in zip(center, size, strict=True))
    return Body(name=name, shapes=(box("paint", x, y, (table.height, table.height + _PAINT_M), appearance="mark"),))
