"""Generators of furniture: small pieces with joints, and the table and counter that objects stand on.

Each draws its dimensions, in metres, stands on z = 0, and has its front towards −y.
"""

import numpy as np

from refscene.objects.shaping import Workshop
from refscene.objects.thing import OWN, Thing
from refscene.scene.parts import Span, around, box
from refscene.scene.pose import Pose
from refscene.scene.schema import Appearance, Joint, Texture
from refscene.scene.theta import pick
from refscene.scene.values import Color

Random = np.random.Generator
_BOARD_M = 0.008
_PLAY_M = 0.0015
"""The gap between a moving part and the part that holds it."""
_PAINTS: tuple[Color, ...] = ((0.7, 0.69, 0.65), (0.1, 0.17, 0.2), (0.25, 0.33, 0.27))


def _tray(shop: Workshop, x: Span, y: Span, z: Span, board: float = _BOARD_M) -> None:
    """Add a box that is open at the top."""
    inside_x, inside_y = (x[0] + board, x[1] - board), (y[0] + board, y[1] - board)
    shop.box("bottom", inside_x, inside_y, (z[0], z[0] + board))
    for name, span in (("front", (y[0], inside_y[0])), ("back", (inside_y[1], y[1]))):
        shop.box(name, x, span, z)
    for name, span in (("left", (x[0], inside_x[0])), ("right", (inside_x[1], x[1]))):
        shop.box(name, span, inside_y, z)


def _carcass(shop: Workshop, x: Span, y: Span, height: float) -> Span:
    """Add a case that is open at the front, with a plinth and a top that overhang. Return the opening's heights."""
    wide, deep, z = (x[0] - 0.006, x[1] + 0.006), (y[0] - 0.012, y[1]), (0.012, height - 0.01)
    shop.box("plinth", wide, deep, (0, z[0]), bevel_m=0.002)
    shop.box("top", wide, deep, (z[1], height), bevel_m=0.002)
    shop.box("left", (x[0], x[0] + _BOARD_M), y, z)
    shop.box("right", (x[1] - _BOARD_M, x[1]), y, z)
    shop.box("back", (x[0] + _BOARD_M, x[1] - _BOARD_M), (y[1] - _BOARD_M, y[1]), z)
    return z


def lidded_box(random: Random, material: str) -> Thing:
    length, width, height = random.uniform((0.14, 0.1, 0.055), (0.21, 0.14, 0.085))
    base, lid, x, y = Workshop("base"), Workshop("lid"), around(0, length), around(0, width)
    _tray(base, x, y, (0, height))
    low, top = height + _PLAY_M, height + random.uniform(0.012, 0.018)
    lid.box("lid", around(0, length + 0.004), (y[0] - 0.002, y[1]), (low, top), bevel_m=0.003)
    lid.trim("latch", box("_", around(0, 0.02), (y[0] - 0.004, y[0] + 0.012), (low - 0.018, top + 0.001)), "steel")
    for name, at in (("left_hinge", -0.3 * length), ("right_hinge", 0.3 * length)):
        lid.trim(name, box("_", around(at, 0.016), (y[1] - 0.035, y[1] + 0.001), (low, top + 0.001)), "steel")
    frame = Pose.at((0, y[1], low), 180)
    hinge = Joint(name="hinge", kind="revolute", parent="base", child="lid", frame=frame, limits=(0, 1.4))
    return Thing(parts=(base.part(), lid.part()), joints=(hinge,))


def cupboard(random: Random, material: str) -> Thing:
    width, depth, height = random.uniform((0.12, 0.09, 0.17), (0.16, 0.12, 0.23))
    base, door, x, y = Workshop("base"), Workshop("door"), around(0, width), around(0, depth)
    low, high = np.add(_carcass(base, x, y, height), (_PLAY_M, -_PLAY_M))
    base.box("shelf", (x[0] + _BOARD_M, x[1] - _BOARD_M), (y[0], y[1] - _BOARD_M), around(height / 2, 0.006))
    back, front, rail = y[0] - _PLAY_M, y[0] - 0.011, 0.02
    between = (x[0] + rail, x[1] - rail)
    door.box("panel", between, (back - 0.004, back), (low + rail, high - rail))
    for name, span in (("left", (x[0], between[0])), ("right", (between[1], x[1]))):
        door.box(name, span, (front, back), (low, high))
    for name, span in (("bottom", (low, low + rail)), ("top", (high - rail, high))):
        door.box(name, between, (front, back), span)
        middle = around(np.mean([*span, *span, height / 2]), 0.018)
        door.trim(f"{name}_hinge", box("_", (x[1] - 0.016, x[1] + 0.001), (front - 0.001, back), middle), "steel")
    door.ball("knob", (x[0] + rail / 2, front - 0.006, height / 2), 0.012, "steel")
    frame = Pose.at((x[1], front, height / 2))
    hinge = Joint(name="hinge", kind="revolute", parent="base", child="door", frame=frame, axis="Z", limits=(0, 1.6))
    return Thing(parts=(base.part(), door.part()), joints=(hinge,), springs=("hinge",))


def chest(random: Random, material: str) -> Thing:
    (width, depth, each), count = random.uniform((0.14, 0.12, 0.045), (0.2, 0.16, 0.06)), int(random.integers(2, 4))
    base, x, y = Workshop("base"), around(0, width), around(0, depth)
    levels = np.linspace(*_carcass(base, x, y, count * each + 0.022), count + 1)[::-1]
    parts, joints, inside = [base.part()], [], around(0, width - 2 * (_BOARD_M + _PLAY_M))
    for number in range(1, count + 1):
        drawer, z = Workshop(f"drawer_{number}"), (levels[number] + _PLAY_M, levels[number - 1] - _PLAY_M)
        _tray(drawer, inside, (y[0] - 0.007, y[1] - _BOARD_M - _PLAY_M), z, 0.006)
        drawer.ball("knob", (0, y[0] - 0.013, np.mean(z)), 0.012, "steel")
        parts.append(drawer.part())
        frame, limits = Pose.at((0, 0, np.mean(z)), -90), (0, round(0.75 * depth, 3))
        joints.append(
            Joint(
                name=f"slide_{number}",
                kind="prismatic",
                parent="base",
                child=parts[-1].name,
                frame=frame,
                limits=limits,
            )
        )
    return Thing(parts=tuple(parts), joints=tuple(joints))


def table(random: Random, material: str) -> Thing:
    shop, height = Workshop("table"), round(random.uniform(0.72, 0.76), 3)
    shop.box("top", (-1.0, 1.0), (-0.45, 0.45), (height - 0.035, height), bevel_m=0.004)
    for number, (x, y) in enumerate([(-0.9, -0.36), (-0.9, 0.36), (0.9, -0.36), (0.9, 0.36)], start=1):
        shop.box(f"leg_{number}", around(x, 0.06), around(y, 0.06), (0, height - 0.035), bevel_m=0.004)
    return Thing(parts=(shop.part(),))


def counter(random: Random, material: str) -> Thing:
    shop, height, x = Workshop("counter"), round(random.uniform(0.88, 0.92), 3), (-1.0, 1.0)
    shop.box("top", x, (-0.38, 0.38), (height - 0.035, height), OWN, bevel_m=0.004)
    shop.box("cabinets", x, (-0.34, 0.38), (0, height - 0.035), "paint")
    for number, middle in enumerate(np.linspace(-0.75, 0.75, 4), start=1):
        front = box("_", around(middle, 0.492), (-0.358, -0.34), (0.1, height - 0.045), bevel_m=0.003)
        shop.trim(f"door_{number}", front, "paint")
        handle = box("_", around(middle, 0.16), (-0.385, -0.358), around(height - 0.11, 0.012), bevel_m=0.003)
        shop.trim(f"handle_{number}", handle, "steel")
    shop.trim("splashback", box("_", x, (0.38, 0.39), (height - 0.035, height + 0.6)), "tiles")
    grout = Texture(pattern=pick(random, ("tiles", "bricks")), size_m=0.55, accent=(0.3, 0.3, 0.29))
    tiles = Appearance(color=pick(random, ((0.75, 0.75, 0.72), (0.4, 0.55, 0.56))), roughness=0.25, texture=grout)
    return Thing(parts=(shop.part(),), appearances={"paint": Appearance(color=pick(random, _PAINTS)), "tiles": tiles})
