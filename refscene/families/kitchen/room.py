"""The island's surroundings: the tiled floor, and furniture that has no physics."""

import math
from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from refscene.families.kitchen import cabinets
from refscene.families.kitchen.config import Cabinet, Drawer, Floor, Furniture, Handle
from refscene.scene.parts import around, box
from refscene.scene.pose import Pose, transform
from refscene.scene.schema import Body, Shape

_GROUT_TOP_M = {"x": 0.0002, "y": 0.0003}
"""The height of the grout lines across each axis. Lines that cross in one plane would shadow each other."""


@lru_cache
def floor(config: Floor) -> tuple[Body, Body]:
    """Build the floor's slab, which collides, and its grout lines, which do not."""
    across, pitch = around(0, config.size), config.tile_pitch
    slab = box("slab", across, across, (-config.thickness, 0), material="floor", appearance="tile")
    lines: list[Shape] = []
    if not config.grout:
        return Body(name="floor", shapes=(slab,)), Body(name="grout")
    for (axis, top), offset in zip(_GROUT_TOP_M.items(), config.tile_offset, strict=True):
        first = math.ceil((across[0] + config.grout - offset) / pitch)
        for index, center in enumerate(np.arange(offset + first * pitch, across[1] - config.grout, pitch)):
            line = around(center, config.grout)
            x, y = (line, across) if axis == "x" else (across, line)
            lines.append(box(f"{axis}{index}", x, y, (-top, top), appearance="grout"))
    return Body(name="floor", shapes=(slab,)), Body(name="grout", shapes=tuple(lines))


@lru_cache
def furniture(name: str, piece: Furniture, style: Cabinet, drawer: Drawer, handle: Handle) -> Body:
    """Build a piece of background furniture in the island's style."""
    width = piece.width / piece.units
    unit = style.model_copy(update={"width": width, "depth": piece.depth, "height": piece.height, "countertop": 0})
    build = {"base_units": _base_unit, "wall_units": _wall_unit, "dishwasher": _dishwasher, "fridge": _fridge}[
        piece.kind
    ]
    shapes = []
    for index in range(piece.units):
        place = transform((piece.depth / 2, (index + 0.5) * width - piece.width / 2, 0))
        for shape in build(unit, drawer, handle):
            pose = Pose.from_matrix(place @ shape.pose.matrix())
            look = piece.finish if shape.appearance == "cabinet" else shape.appearance
            shapes.append(
                shape.model_copy(update={"name": f"unit{index}_{shape.name}", "pose": pose, "appearance": look})
            )
    if piece.kind in ("base_units", "dishwasher") and style.countertop:
        x, z = (
            (-piece.depth / 2, piece.depth / 2 + style.overhang),
            (piece.height, piece.height + style.countertop),
        )
        shapes.append(box("countertop", x, around(0, piece.width), z, appearance="countertop", bevel_m=style.bevel))
    return Body(name=name, pose=Pose.at(piece.position, piece.yaw_deg), shapes=tuple(shapes))


def _base_unit(unit: Cabinet, drawer: Drawer, handle: Handle) -> Iterator[Shape]:
    z = sum(unit.opening_z) / 2
    yield from cabinets.shell(unit, None)
    yield from cabinets.drawer_bay(unit, None)
    yield from cabinets.doors(unit, unit.doors_z, unit.doors_z[1] - 2 * unit.door_frame, None)
    yield cabinets.drawer_front(unit, drawer, z, None)
    yield from cabinets.bar_handle(handle, z, None)


def _wall_unit(unit: Cabinet, drawer: Drawer, handle: Handle) -> Iterator[Shape]:
    top = (unit.height - unit.panel, unit.height)
    yield from cabinets.shell(unit, None)
    yield box("top", (unit.panel - unit.depth, -unit.panel), around(0, unit.inner_width), top, appearance="cabinet")
    yield from cabinets.doors(unit, (0, unit.height), 2 * unit.door_frame, None)


def _dishwasher(unit: Cabinet, drawer: Drawer, handle: Handle) -> Iterator[Shape]:
    y, kick, controls = around(0, unit.width - 2 * unit.gap), 0.1 * unit.height, 0.88 * unit.height
    x, bevel = (-2 * unit.panel, 0.0), 2 * unit.bevel
    yield box("tub", (-unit.depth, x[0]), y, (0, unit.height), appearance="appliance_trim")
    yield box("door", x, y, (kick, controls - unit.gap), appearance="appliance", bevel_m=bevel)
    yield box("controls", x, y, (controls, unit.height - unit.gap), appearance="appliance_trim", bevel_m=bevel)
    yield from cabinets.bar_handle(handle.model_copy(update={"length": 0.75 * unit.width}), 0.92 * controls, None)


def _fridge(unit: Cabinet, drawer: Drawer, handle: Handle) -> Iterator[Shape]:
    y, split, x = around(0, unit.width - 4 * unit.gap), 0.36 * unit.height, (-3 * unit.panel, 0.0)
    yield box("case", (-unit.depth, x[0] - unit.gap), y, (0, unit.height), appearance="appliance")
    for name, z in (("freezer", (unit.door_frame, split - unit.gap)), ("door", (split + unit.gap, unit.height))):
        yield box(name, x, y, z, appearance="appliance", bevel_m=4 * unit.bevel)
    for name, height in (("lower", split - unit.door_frame), ("upper", split + unit.door_frame)):
        for shape in cabinets.bar_handle(handle.model_copy(update={"length": 0.7 * unit.width}), height, None):
            yield shape.model_copy(update={"name": f"{name}_{shape.name}"})
